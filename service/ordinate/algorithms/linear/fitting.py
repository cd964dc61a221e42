"""Multiple linear regression, for every loss and penalty."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from ordinate.algorithms.base import Fit, FitFailed, FitProblem
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.covariance import errors_are_uneven
from ordinate.algorithms.linear.design import CONTINUOUS, choose_basis
from ordinate.algorithms.linear.diagnostics import infer
from ordinate.algorithms.linear.elastic_net import elastic_net
from ordinate.algorithms.linear.inference import Diagnostics
from ordinate.algorithms.linear.pairs import strongest_pairs
from ordinate.algorithms.linear.predictor import LinearPredictor
from ordinate.algorithms.linear.qr import Factorisation
from ordinate.algorithms.linear.robust_losses import least_pinball, minimax
from ordinate.algorithms.linear.shapley import factor_means
from ordinate.arrays import Floats, Mask
from ordinate.formatting import figure, quote, quote_all
from ordinate.schemas.common import Note

_HIGH_VIF = 10


@dataclass(frozen=True)
class LinearSettings:
    """One value of each of `LinearParams`. The penalty is `ElasticNet`'s, on standardised data."""

    loss: str
    quantile: float
    fit_intercept: bool
    alpha: float
    l1_ratio: float
    degree: int
    knots: int
    pairs: int

    @property
    def fitted_quantile(self) -> float | None:
        return {"absolute": 0.5, "quantile": self.quantile}.get(self.loss)


@np.errstate(over="ignore", invalid="ignore")
def fit_linear(problem: FitProblem, settings: LinearSettings) -> Fit:
    pairs = find_pairs(problem, settings)
    qr = factorise(problem, settings, pairs)
    offset, coefficients = solve(problem, qr, settings)
    fitted = qr.basis.predict(problem.X, offset, coefficients, qr.basis.slopes(coefficients))
    residuals = np.subtract(problem.y, fitted, out=fitted)
    predictor = LinearPredictor(
        basis=qr.basis,
        fit_intercept=settings.fit_intercept,
        offset=offset,
        coefficients=coefficients,
        mean=qr.mean,
        factor_means=factor_means(problem, qr.basis, qr.mean, settings.fit_intercept),
        max_residual=np.maximum(residuals.max(axis=0), -residuals.min(axis=0)),
        inference=None,
    )
    if not predictor.is_finite():
        raise FitFailed("A coefficient is too large for a float. Give the columns in other units.")
    notes = _pair_notes(problem, pairs)
    if settings.alpha > 0:
        return Fit(predictor, notes)
    notes += _rank_notes(problem, qr)
    inference = None if settings.loss == "max" else infer(problem, qr, residuals, settings.fitted_quantile)
    if inference is None or inference.diagnostics is None:
        return Fit(predictor, notes)
    notes += _vif_notes(problem, qr, inference.diagnostics)
    statistics = inference.diagnostics.targets
    uneven = any(errors_are_uneven(each.breusch_pagan_p, len(residuals)) for each in statistics)
    return Fit(replace(predictor, inference=inference), notes, uneven_errors=uneven)


def find_pairs(problem: FitProblem, settings: LinearSettings) -> list[tuple[int, int]]:
    """The strongest first, so that those for a smaller `pairs` are the start of these."""
    return strongest_pairs(problem, _basis(problem, settings), settings.pairs) if settings.pairs else []


def factorise(problem: FitProblem, settings: LinearSettings, pairs: list[tuple[int, int]]) -> Factorisation:
    """The costly part, which does not depend on the loss or the penalty."""
    problem = replace(problem, interactions=[*problem.interactions, *pairs])
    return Factorisation.of(problem, _basis(problem, settings), settings.fit_intercept)


def _basis(problem: FitProblem, settings: LinearSettings) -> Basis:
    return choose_basis(
        problem, fit_intercept=settings.fit_intercept, degree=settings.degree, knots=settings.knots
    )


def solve(problem: FitProblem, qr: Factorisation, settings: LinearSettings) -> tuple[Floats, Floats]:
    """The offsets `(targets,)` and the coefficients `(targets, columns)` of the factorisation's basis."""
    if settings.loss != "squared":
        return _solve_robust(problem, qr, settings)
    if settings.alpha == 0 or settings.l1_ratio == 0 or not qr.varies.any():
        return qr.equation(qr.ridge(settings.alpha))
    return qr.equation(elastic_net(qr.A, qr.B, settings.alpha, settings.l1_ratio))


def _solve_robust(problem: FitProblem, qr: Factorisation, settings: LinearSettings) -> tuple[Floats, Floats]:
    if settings.alpha > 0:
        raise FitFailed(f"A penalty needs loss=squared, not loss={settings.loss}. Leave out alpha or loss.")
    row_count, weights = len(problem.y), problem.row_weights / problem.row_weights.mean()
    whitener = qr.whitener / qr.norm * np.sqrt(row_count)
    ones = np.ones((row_count, int(qr.fit_intercept)))
    U = np.hstack([(qr.basis.expand(problem.X) - qr.mean) @ whitener.T, ones])

    def fit_target(y: Floats) -> Floats:
        if not U.size:
            return np.empty(0)
        if settings.fitted_quantile is None:
            return minimax(U, y)
        return least_pinball(U, y, weights, settings.fitted_quantile)

    centre, unit = np.median(problem.y, axis=0) * qr.fit_intercept, qr.target_norm
    solutions = np.array([fit_target(y) for y in ((problem.y - centre) / unit).T])
    coefficients = solutions[:, : qr.rank] @ whitener * unit[:, None]
    return centre + solutions[:, qr.rank :].sum(axis=1) * unit - coefficients @ qr.mean, coefficients


def _rank_notes(problem: FitProblem, qr: Factorisation) -> list[Note]:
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


def _vif_notes(problem: FitProblem, qr: Factorisation, diagnostics: Diagnostics) -> list[Note]:
    """Only for numbers that have one column: powers, products and levels are correlated by design."""
    high = [
        (term, vif)
        for term, vif in zip(qr.basis.term.tolist(), diagnostics.vif, strict=False)
        if vif and vif > _HIGH_VIF
    ]
    uses = Counter(term for terms in qr.basis.column_terms for term in terms) if high else {}
    vifs = {
        problem.terms[term].name: vif
        for term, vif in high
        if uses[term] == 1 and problem.terms[term].kind in CONTINUOUS
    }
    if not vifs:
        return []
    names = sorted(vifs, key=lambda name: -vifs[name])
    message = (
        f"These nearly follow from the other terms: {quote_all(names)}. {quote(names[0])} has a variance "
        f"inflation factor of {figure(vifs[names[0]], digits=3)}. Predictions do not suffer, but their "
        "coefficients are hard to tell apart."
    )
    return [Note(code="high_vif", message=message)]


def _pair_notes(problem: FitProblem, pairs: list[tuple[int, int]]) -> list[Note]:
    names = {term.source: term.source_name for term in problem.terms}
    found = quote_all([f"{names[first]}:{names[second]}" for first, second in pairs])
    message = (
        f"The rows showed these interactions: {found}. As the same rows chose them, their p is too small."
    )
    return [Note(code="interactions_found", message=message)] if pairs else []
