"""A fitted linear model: predictions, intervals, explanations and the stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ordinate.algorithms.base import InvalidModel, Predictor, Term
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.inference import Inference, Intervals, orthonormaliser
from ordinate.algorithms.linear.shapley import SUBSETS, add_shares
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.schemas.summaries import Importance, LinearSummary


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """Predicts `offset + columns @ coefficients.T`. `mean` is each column's mean, or 0 with no intercept."""

    basis: Basis
    fit_intercept: bool
    offset: Floats
    coefficients: Floats
    mean: Floats
    factor_means: Floats
    max_residual: Floats
    inference: Inference | None

    def predict(self, X: Floats) -> Floats:
        return self.basis.predict(X, self.offset, self.coefficients, self._slopes)

    @cached_property
    def _slopes(self) -> Floats:
        return self.basis.slopes(self.coefficients)

    @cached_property
    def row_cost(self) -> float:
        return 2 + len(self.offset) * (1.5 * len(self.basis) - self.basis.straight_count)

    @np.errstate(over="ignore", invalid="ignore")
    def is_finite(self) -> bool:
        """Whether the equation can be written in the user's units."""
        parts = self.basis.unscaled(self.offset, self.coefficients), self.max_residual
        return all(np.isfinite(part).all() for part in parts)

    def arrays(self) -> Arrays:
        return {
            **self.basis.arrays(),
            "fit_intercept": np.array([self.fit_intercept], np.uint8),
            "offset": self.offset,
            "weights": self.coefficients,
            "mean": self.mean,
            "max_residual": self.max_residual,
            **({"factor_means": self.factor_means} if len(self.factor_means) else {}),
            **(self.inference.arrays() if self.inference else {}),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        arrays = {"factor_means": np.empty((0, SUBSETS)), **arrays}
        basis = Basis.from_arrays(arrays, term_count)
        predictor = cls(
            basis=basis,
            fit_intercept=bool(stored_array(arrays, "fit_intercept", np.uint8, (1,))[0]),
            offset=stored_array(arrays, "offset", np.float64, (target_count,)),
            coefficients=stored_array(arrays, "weights", np.float64, (target_count, len(basis))),
            mean=stored_array(arrays, "mean", np.float64, (len(basis),)),
            factor_means=stored_array(arrays, "factor_means", np.float64, (len(basis.products), SUBSETS)),
            max_residual=stored_array(arrays, "max_residual", np.float64, (target_count,)),
            inference=Inference.from_arrays(arrays, len(basis), target_count) if "counts" in arrays else None,
        )
        if not predictor.is_finite():
            raise InvalidModel("a coefficient is too large for a float")
        return predictor

    def exact_interval(self, X: Floats, level: float, *, of_mean: bool = False) -> Floats | None:
        """Student's t: after plain least squares, and for the mean also after a quantile fit."""
        return self._intervals.limits(X, level, of_mean) if self._intervals else None

    @cached_property
    def _intervals(self) -> Intervals | None:
        if self.inference is None:
            return None
        equation = np.column_stack([self.offset, self.coefficients])
        return Intervals(self.basis, equation, self.orthonormaliser(self.inference), self.inference)

    def orthonormaliser(self, inference: Inference) -> Floats:
        return orthonormaliser(inference.whitener, self.mean, inference.row_count, self.fit_intercept)

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        sources = np.array([term.source for term in terms], np.int64)
        parts = np.zeros((len(X), len(self.offset), source_count))
        equation = self.coefficients, self.mean, self.factor_means
        add_shares(self.basis.as_tuple, *equation, sources, X, parts)
        return self.offset + self.coefficients @ self.mean, parts

    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> LinearSummary:
        # Imported late, because it needs SciPy and a server that only predicts does not.
        from ordinate.algorithms.linear.summary import summarise

        return summarise(self, terms, targets, importances)


PREDICTOR = LinearPredictor
