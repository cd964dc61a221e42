"""Multiple linear regression, for every loss and penalty."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import Fit, FitFailed, Problem, Term
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.design import design
from ordinate.algorithms.linear.inference import Inference
from ordinate.algorithms.linear.lasso import elastic_net
from ordinate.algorithms.linear.predictor import LinearPredictor
from ordinate.algorithms.linear.reduction import Reduction
from ordinate.algorithms.linear.robust_losses import least_absolute, least_largest
from ordinate.algorithms.regressor import Regressor
from ordinate.arrays import Floats
from ordinate.schemas.common import Note

_PROGRAMMES = {"absolute": least_absolute, "max": least_largest}
_MAX_NAMED = 10


class LinearRegressor(Regressor):
    """`alpha` and `l1_ratio` are `ElasticNet`'s, on standardised columns and targets."""

    def __init__(
        self,
        *,
        loss: str = "squared",
        fit_intercept: bool = True,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        degree: int = 1,
        knots: int = 0,
    ) -> None:
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.degree = degree
        self.knots = knots

    @np.errstate(over="ignore", invalid="ignore")
    def solve(self, problem: Problem) -> Fit:
        reduced = self.reduce(problem)
        basis, (offset, weights) = reduced.basis, self.equation(problem, reduced)
        errors = np.abs(problem.y - basis.weigh(problem.X, offset, weights, basis.slopes(weights)))
        predictor = LinearPredictor(
            basis=basis,
            fit_intercept=np.array([self.fit_intercept], dtype=np.uint8),
            offset=offset,
            weights=weights,
            mean=reduced.mean,
            max_residual=errors.max(axis=0),
            inference=_inference(reduced, errors) if self.loss == "squared" and self.alpha == 0 else None,
        )
        if not predictor.is_finite():
            raise FitFailed("A coefficient is too large for a float. Give the columns in other units.")
        return Fit(predictor, _notes(reduced, problem.terms) if self.alpha == 0 else [])

    def reduce(self, problem: Problem) -> Reduction:
        """The costly part, which does not depend on the loss or the penalty."""
        basis = design(problem, fit_intercept=self.fit_intercept, degree=self.degree, knots=self.knots)
        return Reduction.of(basis, problem.X, problem.y, bool(self.fit_intercept))

    def equation(self, problem: Problem, reduced: Reduction) -> tuple[Floats, Floats]:
        """The offsets `(targets,)` and weights `(targets, columns)` of the reduction's basis."""
        if self.loss != "squared":
            return self._by_programme(problem, reduced)
        if self.alpha == 0 or self.l1_ratio == 0 or not reduced.varies.any():
            return reduced.equation(reduced.ridge(self.alpha))
        return reduced.equation(elastic_net(reduced.A, reduced.B, self.alpha, self.l1_ratio))

    def _by_programme(self, problem: Problem, reduced: Reduction) -> tuple[Floats, Floats]:
        if self.alpha > 0:
            raise FitFailed(f"A penalty needs loss=squared, not loss={self.loss}. Leave out alpha or loss.")
        whitener = reduced.whitener / reduced.norm * np.sqrt(reduced.row_count)
        ones = np.ones((reduced.row_count, int(self.fit_intercept)))
        U = np.hstack([(reduced.basis.expand(problem.X) - reduced.mean) @ whitener.T, ones])
        centre, unit = np.median(problem.y, axis=0) * self.fit_intercept, reduced.target_norm
        solve = _PROGRAMMES[self.loss]
        solutions = np.array([solve(U, y) if U.size else [] for y in ((problem.y - centre) / unit).T])
        weights = solutions[:, : reduced.rank] @ whitener * unit[:, None]
        return centre + solutions[:, reduced.rank :].sum(axis=1) * unit - weights @ reduced.mean, weights


def _inference(reduced: Reduction, errors: Floats) -> Inference | None:
    freedom = reduced.row_count - reduced.rank - reduced.fit_intercept
    if freedom < 1:
        return None
    shares = errors / reduced.target_norm
    unexplained = np.einsum("ij,ij->j", shares, shares)
    return Inference(
        whitener=np.ascontiguousarray(reduced.whitener / reduced.norm),
        estimable=(reduced.varies & ~reduced.collinear).astype(np.uint8),
        residual_std=np.sqrt(unexplained / freedom) * reduced.target_norm,
        total_norm=reduced.target_norm * reduced.B.any(axis=0),
        counts=np.array([reduced.row_count, freedom], dtype=np.int64),
    )


def _notes(reduced: Reduction, terms: Sequence[Term]) -> list[Note]:
    notes = []
    if not reduced.varies.all():
        names = _named(reduced.basis, terms, ~reduced.varies)
        notes.append(Note(code="constant_terms", message=f"These never vary, so count for nothing: {names}."))
    if reduced.collinear.any():
        too_few = np.count_nonzero(reduced.varies) + reduced.fit_intercept > reduced.row_count
        cause = "There are more terms than rows, so these" if too_few else "These"
        message = (
            f"{cause} are collinear: {_named(reduced.basis, terms, reduced.collinear)}. They share their "
            "effect, and their coefficients mean nothing one by one. Leave some out, or set alpha for ridge."
        )
        notes.append(Note(code="collinear", message=message))
    return notes


def _named(basis: Basis, terms: Sequence[Term], chosen: NDArray[np.bool_]) -> str:
    every_name = basis.names(terms)
    names = [repr(every_name[column]) for column in basis.user_order(terms) if chosen[column]]
    rest = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(names[:_MAX_NAMED]) + rest
