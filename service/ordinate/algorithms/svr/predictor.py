"""A fitted SVR: a weighted sum of kernel values, plus an intercept."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel, Predictor, Term
from ordinate.algorithms.standardise import standardised
from ordinate.algorithms.stored import stored_array
from ordinate.algorithms.svr.kernels import KERNELS, kernel_sums, packed, value_cost, vectors_of
from ordinate.algorithms.svr.shapley import order_count, shapley_parts
from ordinate.arrays import Arrays, Floats
from ordinate.compiled import READ_MATRIX, kernel
from ordinate.schemas.summaries import Importance, SvrSummary, SvrTarget

# Far past any degree that training takes; it bounds the work that a stored file can ask for.
_MAX_DEGREE = 100
_STEP_COST = 0.4


@dataclass(frozen=True)
class Expansion:
    """The stored form. For a scaled row `z`, `weights @ kernel(vectors, z)` is in the scaled units."""

    spec: Floats  # As `describe_kernel` gives it.
    inputs: Floats  # (2, terms): the mean and the scale.
    vectors: Floats  # (vectors, terms), scaled.
    weights: Floats  # (targets, vectors)
    outputs: Floats  # (3, targets): the intercept in scaled units, then the mean and the scale.
    average_row: Floats  # (terms,), in the user's units.
    epsilons: Floats  # (targets,), in the user's units.
    support_counts: NDArray[np.int64]  # (targets,)


class SvrPredictor(Predictor):
    def __init__(self, expansion: Expansion) -> None:
        self._panels, weights = packed(expansion.spec, expansion.vectors, expansion.weights)
        # The panels hold the vectors, and most of the memory.
        self._parts = replace(expansion, vectors=expansion.vectors[:0].copy(), weights=weights)
        self._arguments = expansion.spec, expansion.inputs, self._panels, weights, expansion.outputs

    def predict(self, X: Floats) -> Floats:
        return _predict(X, *self._arguments)

    def arrays(self) -> Arrays:
        stored = {field.name: getattr(self._parts, field.name) for field in fields(Expansion)}
        return stored | {"vectors": vectors_of(self._panels)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        vectors = stored_array(arrays, "vectors", np.float64, (None, term_count))
        expansion = Expansion(
            spec=stored_array(arrays, "spec", np.float64, (4,)),
            inputs=stored_array(arrays, "inputs", np.float64, (2, term_count)),
            vectors=vectors,
            weights=stored_array(arrays, "weights", np.float64, (target_count, len(vectors))),
            outputs=stored_array(arrays, "outputs", np.float64, (3, target_count)),
            average_row=stored_array(arrays, "average_row", np.float64, (term_count,)),
            epsilons=stored_array(arrays, "epsilons", np.float64, (target_count,)),
            support_counts=stored_array(arrays, "support_counts", np.int64, (target_count,)),
        )
        kind, gamma, _, degree = expansion.spec
        if kind not in range(len(KERNELS)) or gamma <= 0 or degree not in range(_MAX_DEGREE + 1):
            raise InvalidModel("its kernel is unknown")
        if (expansion.inputs[1] <= 0).any():
            raise InvalidModel("a term's scale is not positive")
        return cls(expansion)

    @property
    def row_cost(self) -> float:
        target_count, vector_count = self._parts.weights.shape
        return float(30 + vector_count * (value_cost(len(self._parts.average_row)) + 0.05 * target_count))

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        """Sampled Shapley values of the source columns, from the average training row."""
        parts, average = self._parts, self._parts.average_row[np.newaxis]
        start, rows = (standardised(points, *parts.inputs) for points in (average, X))
        sources = np.array([term.source for term in terms], dtype=np.int64)
        shares = shapley_parts(parts.spec, start, rows, self._panels, parts.weights, sources, source_count)
        return self.predict(average)[0], shares * parts.outputs[2][:, np.newaxis]

    def contribution_cost(self, source_count: int) -> float:
        values = self._parts.weights.shape[1] * source_count * order_count(source_count)
        return float(4 * self.row_cost + values * _STEP_COST)

    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> SvrSummary:
        fits = zip(targets, self._parts.support_counts.tolist(), self._parts.epsilons.tolist(), strict=True)
        return SvrSummary(
            importances=importances,
            targets=[SvrTarget(name=name, support_vectors=count, epsilon=tube) for name, count, tube in fits],
        )


@kernel(f"f8[:, ::1]({READ_MATRIX}, f8[::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1])")
def _predict(
    X: Floats, spec: Floats, inputs: Floats, panels: Floats, weights: Floats, outputs: Floats
) -> Floats:
    sums = kernel_sums(spec, standardised(X, inputs[0], inputs[1]), panels, weights)
    for row in range(sums.shape[0]):
        for target in range(sums.shape[1]):
            intercept, mean, scale = outputs[0, target], outputs[1, target], outputs[2, target]
            sums[row, target] = (sums[row, target] + intercept) * scale + mean
    return sums


PREDICTOR = SvrPredictor
