"""Means and standard deviations of columns, right at any magnitude that float64 can hold."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.compiled import READ_MATRIX, helper, kernel

# A column that varies by no more than this share of its size holds rounding noise alone.
_ROUNDING = 4 * float(np.finfo(np.float64).eps)
_TINY = float(np.finfo(np.float64).tiny)


@dataclass(frozen=True)
class Scaling:
    """A mean and a positive scale for each column."""

    mean: Floats
    scale: Floats

    @classmethod
    def learn(cls, X: Floats, weights: Floats | None = None) -> Self:
        """The mean and population standard deviation of each column of a finite `X` that has rows.

        A constant column has exactly its value as mean and 1 as scale, so it standardises to zeros.
        """
        weights = np.ones(len(X)) if weights is None else weights / weights.mean()
        return cls(*_moments(_contiguous(X), weights))

    def only(self, columns: Mask | bool) -> Self:
        """A scaling that leaves the other columns as they are."""
        return type(self)(np.where(columns, self.mean, 0.0), np.where(columns, self.scale, 1.0))

    def apply(self, X: Floats) -> Floats:
        return standardised(_contiguous(X), self.mean, self.scale)

    def undo(self, standard: Floats) -> Floats:
        return standard * self.scale + self.mean


def power_of_two(scale: Floats) -> Floats:
    """The power of two at or just below each scale: dividing by it rounds nothing."""
    return np.ldexp(0.5, np.frexp(scale)[1])


def _contiguous(X: Floats) -> Floats:
    return np.ascontiguousarray(X, dtype=np.float64)


@helper()
def _extremes(X: Floats) -> tuple[Floats, Floats]:
    low, high = X[0].copy(), X[0].copy()
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            low[j] = min(low[j], X[i, j])
            high[j] = max(high[j], X[i, j])
    return low, high


@helper()
def _deviations(X: Floats, weights: Floats, factor: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """The mean, and the mean square, of `X * factor - centre`, for weights whose mean is 1."""
    mean, square = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            deviation = X[i, j] * factor[j] - centre[j]
            mean[j] += weights[i] * deviation
            square[j] += weights[i] * deviation * deviation
    for j in range(X.shape[1]):
        mean[j] /= X.shape[0]
        square[j] /= X.shape[0]
    return mean, square


@kernel(f"UniTuple(f8[::1], 2)({READ_MATRIX}, f8[::1])")
def _moments(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The corrected two-pass method, on columns brought near 1 by a power of two, which is exact."""
    low, high = _extremes(X)
    factor, mean, scale = np.zeros(len(low)), np.zeros(len(low)), np.zeros(len(low))
    for j in range(len(low)):
        factor[j] = math.ldexp(1.0, -math.frexp(max(-low[j], high[j], _TINY))[1])
        mean[j] = low[j] * factor[j]
    shift, _ = _deviations(X, weights, factor, mean)
    for j in range(len(low)):
        mean[j] += shift[j]
    shift, square = _deviations(X, weights, factor, mean)
    for j in range(len(low)):
        mean[j] = (mean[j] + shift[j]) / factor[j]
        scale[j] = max(math.sqrt(max(square[j] - shift[j] * shift[j], 0.0)) / factor[j], _TINY)
        if high[j] - low[j] <= _ROUNDING * abs(mean[j]):
            scale[j] = 1.0 if high[j] == low[j] else abs(mean[j])
    return mean, scale


@kernel(f"f8[:, ::1]({READ_MATRIX}, f8[::1], f8[::1])")
def standardised(X: Floats, mean: Floats, scale: Floats) -> Floats:
    standard = np.empty(X.shape)
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            # The difference of the halves cannot overflow.
            standard[i, j] = (0.5 * X[i, j] - 0.5 * mean[j]) / scale[j] * 2.0
    return standard
