"""A fitted linear model: predictions, intervals, explanations and the stored form."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel, Predictor, Term
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.inference import Inference
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.schemas.summaries import Coefficient, Importance, LinearSummary, LinearTarget

_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    """Predicts `offset + columns @ weights.T`. `mean` is each column's mean, or 0 with no intercept."""

    basis: Basis
    fit_intercept: NDArray[np.uint8]
    offset: Floats
    weights: Floats
    mean: Floats
    max_residual: Floats
    inference: Inference | None

    def predict(self, X: Floats) -> Floats:
        return self.basis.weigh(X, self.offset, self.weights, self._slopes)

    @cached_property
    def _slopes(self) -> Floats:
        return self.basis.slopes(self.weights)

    @cached_property
    def row_cost(self) -> float:
        return 2 + len(self.offset) * (1.5 * len(self.basis) - self.basis.straight_count)

    @np.errstate(over="ignore", invalid="ignore")
    def is_finite(self) -> bool:
        """Whether the equation can be written in the user's units."""
        parts = *self.basis.unscaled(self.offset, self.weights), self.max_residual
        return all(np.isfinite(part).all() for part in parts)

    def arrays(self) -> Arrays:
        owners: list[Any] = [self, self.basis, *([self.inference] if self.inference else [])]
        values = {field.name: getattr(owner, field.name) for owner in owners for field in fields(owner)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        basis = Basis.from_arrays(arrays, term_count)
        predictor = cls(
            basis=basis,
            fit_intercept=stored_array(arrays, "fit_intercept", np.uint8, (1,)),
            offset=stored_array(arrays, "offset", np.float64, (target_count,)),
            weights=stored_array(arrays, "weights", np.float64, (target_count, len(basis))),
            mean=stored_array(arrays, "mean", np.float64, (len(basis),)),
            max_residual=stored_array(arrays, "max_residual", np.float64, (target_count,)),
            inference=Inference.from_arrays(arrays, len(basis), target_count) if "counts" in arrays else None,
        )
        if not predictor.is_finite():
            raise InvalidModel("a coefficient is too large for a float")
        return predictor

    def exact_half_widths(self, X: Floats, level: float) -> Floats | None:
        """Student's t, for plain least squares with rows to spare."""
        if (inference := self.inference) is None:
            return None
        variances = np.full(len(X), 1 + int(self.fit_intercept[0]) / inference.row_count)
        for start in range(0, len(X), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            whitened = (self.basis.expand(X[rows]) - self.mean) @ inference.whitener.T
            variances[rows] += np.einsum("ij,ij->i", whitened, whitened)
        return np.outer(np.sqrt(variances), inference.critical_t(level) * inference.residual_std)

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        """Each column's weight times its distance from its mean: the Shapley values of a sum."""
        parts = np.zeros((source_count, len(self.offset), len(X)))
        distances = (self.basis.expand(X) - self.mean).T
        for term, weight, distance in zip(self.basis.term.tolist(), self.weights.T, distances, strict=True):
            parts[terms[term].source] += weight[:, None] * distance
        return self.offset + self.weights @ self.mean, np.ascontiguousarray(parts.T)

    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> LinearSummary:
        names = ["intercept", *self.basis.names(terms)]
        order = [0] * bool(self.fit_intercept[0]) + [1 + column for column in self.basis.user_order(terms)]
        estimates, spreads = np.column_stack(self.basis.unscaled(self.offset, self.weights)), self._spreads()
        equations = [
            LinearTarget(
                name=name,
                coefficients=[
                    self._coefficient(names[i], estimates[target, i], spreads[i], target) for i in order
                ],
                max_residual=self.max_residual[target],
                **(self.inference.of_target(target) if self.inference else {"residual_std": None}),
            )
            for target, name in enumerate(targets)
        ]
        return LinearSummary(importances=importances, targets=equations)

    @np.errstate(over="ignore", invalid="ignore")
    def _spreads(self) -> Floats:
        """The standard errors of the intercept and the coefficients over `residual_std`; NaN for none."""
        if (inference := self.inference) is None:
            return np.full(1 + len(self.basis), np.nan)
        roots = np.column_stack(self.basis.unscaled(-inference.whitener @ self.mean, inference.whitener))
        spreads: Floats = np.hypot.reduce(roots, axis=0, initial=0)
        spreads[0] = np.hypot(spreads[0], inference.row_count**-0.5)
        spreads[1:][inference.estimable == 0] = np.nan
        return spreads

    def _coefficient(self, name: str, estimate: float, spread: float, target: int) -> Coefficient:
        if self.inference is None:
            return Coefficient(term=name, estimate=estimate)
        std_error = float(spread) * float(self.inference.residual_std[target])
        return Coefficient(term=name, estimate=estimate, **self.inference.of_coefficient(estimate, std_error))


PREDICTOR = LinearPredictor
