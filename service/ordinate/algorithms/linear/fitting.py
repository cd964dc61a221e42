"""Multiple linear regression, for every loss and penalty."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.algorithms.base import Fit, FitFailed, Problem
from ordinate.algorithms.linear.design import choose_basis
from ordinate.algorithms.linear.elastic_net import elastic_net
from ordinate.algorithms.linear.inference import Inference
from ordinate.algorithms.linear.predictor import LinearPredictor
from ordinate.algorithms.linear.qr import Factorisation, relative_weights
from ordinate.algorithms.linear.robust_losses import least_absolute, minimax
from ordinate.algorithms.linear.shapley import factor_means
from ordinate.arrays import Floats, Mask
from ordinate.formatting import quote_all
from ordinate.schemas.common import Note
from ordinate.schemas.params import Params


@dataclass(frozen=True)
class Settings:
    """One value of each of `LinearParams`. The penalty is `ElasticNet`'s, on standardised data."""

    loss: str
    fit_intercept: bool
    alpha: float
    l1_ratio: float
    degree: int
    knots: int

    @classmethod
    def of(cls, params: Params) -> Self:
        return cls(**params)  # type: ignore[arg-type]


@np.errstate(over="ignore", invalid="ignore")
def fit_linear(problem: Problem, settings: Settings) -> Fit:
    qr = factorise(problem, settings)
    offset, coefficients = solve(problem, qr, settings)
    residuals = problem.y - qr.basis.predict(problem.X, offset, coefficients, qr.basis.slopes(coefficients))
    is_plain = settings.loss == "squared" and settings.alpha == 0
    predictor = LinearPredictor(
        basis=qr.basis,
        fit_intercept=settings.fit_intercept,
        offset=offset,
        coefficients=coefficients,
        mean=qr.mean,
        factor_means=factor_means(problem, qr.basis, qr.mean, settings.fit_intercept),
        max_residual=np.abs(residuals).max(axis=0),
        inference=_inference(problem, qr, residuals) if is_plain else None,
    )
    if not predictor.is_finite():
        raise FitFailed("A coefficient is too large for a float. Give the columns in other units.")
    return Fit(predictor, _notes(problem, qr) if settings.alpha == 0 else [])


def factorise(problem: Problem, settings: Settings) -> Factorisation:
    """The costly part, which does not depend on the loss or the penalty."""
    basis = choose_basis(
        problem, fit_intercept=settings.fit_intercept, degree=settings.degree, knots=settings.knots
    )
    return Factorisation.of(problem, basis, settings.fit_intercept)


def solve(problem: Problem, qr: Factorisation, settings: Settings) -> tuple[Floats, Floats]:
    """The offsets `(targets,)` and the coefficients `(targets, columns)` of the factorisation's basis."""
    if settings.loss != "squared":
        return _solve_robust(problem, qr, settings)
    if settings.alpha == 0 or settings.l1_ratio == 0 or not qr.varies.any():
        return qr.equation(qr.ridge(settings.alpha))
    return qr.equation(elastic_net(qr.A, qr.B, settings.alpha, settings.l1_ratio))


def _solve_robust(problem: Problem, qr: Factorisation, settings: Settings) -> tuple[Floats, Floats]:
    if settings.alpha > 0:
        raise FitFailed(f"A penalty needs loss=squared, not loss={settings.loss}. Leave out alpha or loss.")
    row_count, weights = len(problem.y), relative_weights(problem)
    whitener = qr.whitener / qr.norm * np.sqrt(row_count)
    ones = np.ones((row_count, int(qr.fit_intercept)))
    U = np.hstack([(qr.basis.expand(problem.X) - qr.mean) @ whitener.T, ones])

    def fit_target(y: Floats) -> Floats:
        if not U.size:
            return np.empty(0)
        if settings.loss == "max":
            return minimax(U, y)
        return least_absolute(U, y, np.ones(row_count) if weights is None else weights)

    centre, unit = np.median(problem.y, axis=0) * qr.fit_intercept, qr.target_norm
    solutions = np.array([fit_target(y) for y in ((problem.y - centre) / unit).T])
    coefficients = solutions[:, : qr.rank] @ whitener * unit[:, None]
    return centre + solutions[:, qr.rank :].sum(axis=1) * unit - coefficients @ qr.mean, coefficients


def _inference(problem: Problem, qr: Factorisation, residuals: Floats) -> Inference | None:
    row_count = len(residuals)
    residual_df = row_count - qr.rank - qr.fit_intercept
    if residual_df < 1:
        return None
    unexplained = np.average((residuals / qr.target_norm) ** 2, axis=0, weights=problem.weights) * row_count
    return Inference(
        whitener=np.ascontiguousarray(qr.whitener / qr.norm),
        estimable=(qr.varies & ~qr.collinear).astype(np.uint8),
        residual_std=np.sqrt(unexplained / residual_df) * qr.target_norm,
        total_norm=qr.target_norm * qr.B.any(axis=0),
        counts=np.array([row_count, residual_df], dtype=np.int64),
    )


def _notes(problem: Problem, qr: Factorisation) -> list[Note]:
    def named(chosen: Mask) -> str:
        names = qr.basis.names(problem.terms)
        return quote_all([names[column] for column in qr.basis.user_order(problem.terms) if chosen[column]])

    notes = []
    if not qr.varies.all():
        message = f"These never vary, so count for nothing: {named(~qr.varies)}."
        notes.append(Note(code="constant_terms", message=message))
    if qr.collinear.any():
        too_few = np.count_nonzero(qr.varies) + qr.fit_intercept > len(problem.y)
        cause = "There are more terms than rows, so these" if too_few else "These"
        message = (
            f"{cause} are collinear: {named(qr.collinear)}. They share their effect, and their "
            "coefficients mean nothing one by one. Leave some out, or set alpha for ridge."
        )
        notes.append(Note(code="collinear", message=message))
    return notes
