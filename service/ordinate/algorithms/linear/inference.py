"""The uncertainty of a fitted equation, as it is stored, and the intervals that follow from it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import sqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.linear.basis import BASIS_ARRAYS, Basis, BasisArrays, product_value, single_value
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.compiled import READ_MATRIX, READ_VECTOR, kernel
from ordinate.schemas.summaries import FitStatistics

_READ_MATRICES = "Array(f8, 3, 'C', readonly=True)"


class Diagnostics(BaseModel):
    """What only the training rows could tell: a `vif` for each column, and statistics for each target."""

    vif: list[float | None]
    targets: list[FitStatistics]


@dataclass(frozen=True, eq=False)
class Inference:
    """`whitener` turns the centred columns into orthonormal ones, which follow a constant of length 1.

    In those, `root.T @ root` is the covariance of a target's coefficients. Without `roots` the covariance
    is classical: `residual_std` squared, times the identity. Only least squares has a `residual_std`, for a
    row of the mean weight, and a `total_norm`, the root of the total sum of squares. A column is not
    `estimable` if it is constant or collinear. Models of format 1 have no `diagnostics`.
    """

    whitener: Floats
    estimable: NDArray[np.uint8]
    row_count: int
    residual_df: int
    residual_std: Floats | None = None
    total_norm: Floats | None = None
    roots: Floats | None = None
    diagnostics: Diagnostics | None = None

    def arrays(self) -> Arrays:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        arrays["counts"] = np.array([self.row_count, self.residual_df], np.int64)
        if self.diagnostics:
            arrays["diagnostics"] = np.frombuffer(self.diagnostics.model_dump_json().encode(), np.uint8)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, column_count: int, target_count: int) -> Self:
        def by_target(name: str, *shape: int) -> Floats:
            return stored_array(arrays, name, np.float64, (target_count, *shape))

        whitener = stored_array(arrays, "whitener", np.float64, (None, column_count))
        row_count, residual_df = stored_array(arrays, "counts", np.int64, (2,)).tolist()
        is_least_squares = "residual_std" in arrays or "roots" not in arrays
        if min(row_count, residual_df) < 1 or (is_least_squares and by_target("residual_std").min() < 0):
            raise InvalidModel("its row count, degrees of freedom or residual deviation is out of range")
        return cls(
            whitener=whitener,
            estimable=stored_array(arrays, "estimable", np.uint8, (column_count,)),
            row_count=row_count,
            residual_df=residual_df,
            residual_std=by_target("residual_std") if is_least_squares else None,
            total_norm=by_target("total_norm") if is_least_squares else None,
            roots=by_target("roots", 1 + len(whitener), 1 + len(whitener)) if "roots" in arrays else None,
            diagnostics=_diagnostics(arrays, column_count, target_count) if "diagnostics" in arrays else None,
        )

    def test_df(self, target: int) -> int:
        """The degrees of freedom of a target's t and F tests."""
        own = self.diagnostics.targets[target].df if self.diagnostics else None
        return own or self.residual_df

    def root(self, target: int) -> Floats:
        if self.roots is not None:
            return np.asarray(self.roots[target])
        assert self.residual_std is not None
        return np.asarray(self.residual_std[target] * np.eye(1 + len(self.whitener)))


def orthonormaliser(whitener: Floats, mean: Floats, row_count: int, fit_intercept: bool) -> Floats:
    """`(1 + rank, 1 + columns)`: from `[1, columns]` to the constant, if any, and the orthonormal columns."""
    matrix = np.zeros((1 + len(whitener), 1 + len(mean)))
    matrix[0, 0] = fit_intercept / sqrt(row_count)
    matrix[1:, 0], matrix[1:, 1:] = -whitener @ mean, whitener
    return matrix


@dataclass(frozen=True, eq=False)
class Intervals:
    """Student's t intervals round an equation. `equation` is `(targets, 1 + columns)`, the offset first."""

    basis: Basis
    equation: Floats
    orthonormaliser: Floats
    inference: Inference

    def limits(self, X: Floats, level: float, of_mean: bool) -> Floats | None:
        """`(2, rows, targets)`. A new row's are always classical; the mean's follow the covariance."""
        inference = self.inference
        if of_mean and inference.roots is not None:
            matrices, scales, dfs = self._by_covariance
        elif inference.residual_std is not None:
            matrices, scales, dfs = self._classical
        else:
            return None
        limits = np.empty((2, len(X), len(dfs)))
        shape = matrices, scales, critical_t(dfs, level), float(not of_mean)
        _limits(self.basis.as_tuple, self.equation, *shape, X, limits)
        return limits

    @cached_property
    def _classical(self) -> tuple[Floats, Floats, tuple[int, ...]]:
        dfs = (self.inference.residual_df,) * len(self.equation)
        return self.orthonormaliser[None], np.asarray(self.inference.residual_std), dfs

    @cached_property
    def _by_covariance(self) -> tuple[Floats, Floats, tuple[int, ...]]:
        roots = np.asarray(self.inference.roots)
        # Taken out of the roots, so that their squares cannot overflow.
        scales = np.abs(roots).max(axis=(1, 2), initial=np.finfo(np.float64).tiny)
        dfs = tuple(map(self.inference.test_df, range(len(roots))))
        return roots / scales[:, None, None] @ self.orthonormaliser, scales, dfs


@lru_cache(maxsize=1024)
def critical_t(dfs: tuple[int, ...], level: float) -> Floats:
    # Imported late, because a server that only predicts never needs it.
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(np.array(dfs, np.float64), (1 - level) / 2))


def _diagnostics(arrays: Arrays, column_count: int, target_count: int) -> Diagnostics:
    try:
        found = Diagnostics.model_validate_json(
            stored_array(arrays, "diagnostics", np.uint8, (None,)).tobytes()
        )
    except ValidationError as error:
        raise InvalidModel("the diagnostics of its equation are not valid") from error
    if (len(found.vif), len(found.targets)) != (column_count, target_count):
        raise InvalidModel("its diagnostics do not match its equation")
    return found


@kernel(
    f"void({BASIS_ARRAYS}, {READ_MATRIX}, {_READ_MATRICES}, {READ_VECTOR}, {READ_VECTOR}, f8, {READ_MATRIX}, "
    "f8[:, :, ::1])",
    reorder=True,
)
def _limits(
    basis: BasisArrays,
    equation: Floats,
    matrices: Floats,
    scales: Floats,
    critical: Floats,
    own_variance: float,
    X: Floats,
    limits: Floats,
) -> None:
    """The half-width is `critical * scale * sqrt(own_variance + |matrix @ [1, columns]|²)`.

    There is a matrix for each target, or one for all.
    """
    origin, factor, term, power, anchor, products = basis
    columns = np.ones(equation.shape[1])
    for row in range(len(X)):
        for column in range(len(term)):
            j = term[column]
            columns[1 + column] = single_value(X[row, j], origin[j], factor[j], power[column], anchor[column])
        for index in range(len(products)):
            columns[1 + len(term) + index] = product_value(X, row, factor, products, index)
        variance = 0.0
        for target in range(len(equation)):
            if target < len(matrices):
                variance = own_variance
                for i in range(matrices.shape[1]):
                    coordinate = 0.0
                    for k in range(len(columns)):
                        coordinate += matrices[target, i, k] * columns[k]
                    variance += coordinate * coordinate
            centre = 0.0
            for k in range(len(columns)):
                centre += equation[target, k] * columns[k]
            half_width = critical[target] * scales[target] * sqrt(variance)
            limits[0, row, target], limits[1, row, target] = centre - half_width, centre + half_width
