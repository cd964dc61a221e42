"""The kernel matrix of the training rows: cached where that is faster, otherwise computed as needed.

Lists of rows are ascending and free of repeats. Work is in rough nanoseconds, counted by formula.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.svr.kernels import (
    LINEAR,
    POLY,
    as_panels,
    fill_values,
    kernel_sums,
    packed,
    value_cost,
)
from ordinate.algorithms.svr.simd import WIDTH, aligned, load, padded, store
from ordinate.algorithms.svr.smo import BLOCK_ROWS
from ordinate.arrays import Floats, Indices
from ordinate.compiled import kernel

Float32s = NDArray[np.float32]

# 420 MB at most.
_MAX_CACHED_ROWS = 10_240
_READ_COST = 0.1
_GATHER_COST = 0.7


@dataclass
class WorkCounter:
    work: float = 0.0
    limit: float = 0.0

    @property
    def is_spent(self) -> bool:
        return self.work > self.limit


class ComputedKernel:
    """The values between `rows` and any others, computed each time."""

    rounding = 1e-16

    def __init__(self, spec: Floats, X: Floats, rows: Indices, counter: WorkCounter) -> None:
        self.rows, self.counter, self._spec, self._X = rows, counter, spec, X
        self._points = self._take(rows)
        self._value_cost = value_cost(X.shape[1])

    def block(self, rows: Indices) -> Floats:
        """`K[rows, rows]`, with padded columns."""
        self.counter.work += len(rows) ** 2 * self._value_cost
        points = self._take(rows)
        return kernel_values(self._spec, points, as_panels(points))

    def product(self, columns: Indices, beta: Floats) -> Floats:
        """`K[self.rows, columns] @ beta`."""
        panels, beta = packed(self._spec, self._take(columns), beta[np.newaxis])
        self.counter.work += len(self.rows) * beta.size * self._value_cost
        return kernel_sums(self._spec, self._points, panels, beta)[:, 0]

    def _take(self, rows: Indices) -> Floats:
        return self._X if len(rows) == len(self._X) else self._X.take(rows, axis=0)


class CachedKernel(ComputedKernel):
    """The values among `rows` alone. Each row of them is computed when first needed, and kept as float32."""

    rounding = 2e-8

    def __init__(self, spec: Floats, X: Floats, rows: Indices, counter: WorkCounter) -> None:
        super().__init__(spec, X, rows, counter)
        self._panels = as_panels(self._points)
        self._values = np.empty((len(rows), padded(len(rows))), dtype=np.float32)
        self._slots, self._used = np.full(len(X), -1), 0

    def block(self, rows: Indices) -> Floats:
        self.counter.work += len(rows) ** 2 * _GATHER_COST
        return _gather(self._values, self._fetch(rows), self.rows.searchsorted(rows))

    def product(self, columns: Indices, beta: Floats) -> Floats:
        self.counter.work += len(self.rows) * len(columns) * _READ_COST
        return _combine_rows(self._values, self._fetch(columns), beta)[: len(self.rows)]

    def _fetch(self, rows: Indices) -> Indices:
        if len(absent := rows[self._slots[rows] < 0]):
            _fill_float32(self._spec, self._take(absent), self._panels, self._values[self._used :])
            self._slots[absent] = np.arange(self._used, self._used + len(absent))
            self._used += len(absent)
            self.counter.work += len(absent) * len(self.rows) * (self._value_cost + 2 * _READ_COST)
        return self._slots[rows]


class Gram:
    """Picks the source of the values. The targets and candidates of one kernel share it."""

    def __init__(self, spec: Floats, X: Floats) -> None:
        self._spec, self._X, self.counter = spec, X, WorkCounter()
        self._value_cost = value_cost(X.shape[1])
        # Narrow rows are nearly as quick to compute as to read from fresh memory, so they get less.
        self._capacity = _MAX_CACHED_ROWS * min(0.45 + self._value_cost / 10, 1)
        self._lengths = _lengths(spec, X)
        self._longest = float(self._lengths.max())
        self._whole: CachedKernel | None = None
        self._part: CachedKernel | None = None

    def error(self, rounding: float, columns: Indices | slice, beta: Floats) -> float:
        """The likely error of `K[:, columns] @ beta`, where each value is rounded by this share."""
        return rounding * self._longest * float(np.sqrt(np.square(self._lengths[columns] * beta).sum()))

    def exact(self, rows: Indices) -> ComputedKernel:
        return ComputedKernel(self._spec, self._X, rows, self.counter)

    def covering(self, rows: Indices, precision: float) -> ComputedKernel:
        """The fastest source of values among `rows` that is precise enough. It may cover other rows too."""
        if self._is_cheap(rows) or not CachedKernel.rounding * self._longest * self._longest < precision:
            return self.exact(rows)
        if self._is_worth_reading(len(self._X), rows):
            if self._whole is None:
                self._whole = CachedKernel(self._spec, self._X, np.arange(len(self._X)), self.counter)
            return self._whole
        if not BLOCK_ROWS < len(rows) <= self._capacity:
            return self.exact(rows)
        if self._part is None or not self._serves(self._part, rows):
            self._part = CachedKernel(self._spec, self._X, rows, self.counter)
        return self._part

    def _is_cheap(self, rows: Indices) -> bool:
        # Under the linear kernel, a product is one pass over the rows.
        is_all_blocks = len(rows) <= BLOCK_ROWS or self._spec[0] == LINEAR
        return is_all_blocks and self._value_cost < 2 * _GATHER_COST

    def _is_worth_reading(self, cached_count: int, rows: Indices) -> bool:
        return cached_count <= min(self._capacity, len(rows) * self._value_cost / (3 * _READ_COST))

    def _serves(self, cache: CachedKernel, rows: Indices) -> bool:
        return self._is_worth_reading(len(cache.rows), rows) and bool(np.isin(rows, cache.rows).all())


def _lengths(spec: Floats, X: Floats) -> Floats:
    """No kernel value is larger than the product of its two rows' lengths."""
    kind, gamma, coef0, degree = spec
    if kind not in (LINEAR, POLY):
        return np.ones(len(X))
    squares = np.einsum("ij,ij->i", X, X)
    lengths: Floats = np.sqrt(squares if kind == LINEAR else (gamma * squares + abs(coef0)) ** degree)
    return lengths


@kernel("f8[:, ::1](f8[::1], f8[:, ::1], f8[:, :, ::1])")
def kernel_values(spec: Floats, X: Floats, panels: Floats) -> Floats:
    """`(rows, padded vectors)`."""
    values = aligned(len(X) * len(panels) * WIDTH).reshape(len(X), len(panels) * WIDTH)
    fill_values(spec, X, panels, values)
    return values


@kernel("void(f8[::1], f8[:, ::1], f8[:, :, ::1], f4[:, ::1])")
def _fill_float32(spec: Floats, X: Floats, panels: Floats, values: Float32s) -> None:
    fill_values(spec, X, panels, values)


@kernel("f8[:, ::1](f4[:, ::1], i8[::1], i8[::1])")
def _gather(values: Float32s, rows: Indices, columns: Indices) -> Floats:
    width = padded(len(columns))
    block = aligned(len(rows) * width).reshape(len(rows), width)
    for i in range(len(rows)):
        source = values[rows[i]]
        for j in range(len(columns)):
            block[i, j] = source[np.uintp(columns[j])]
        for j in range(len(columns), width):
            block[i, j] = 0.0
    return block


@kernel("f8[::1](f4[:, ::1], i8[::1], f8[::1])")
def _combine_rows(values: Float32s, rows: Indices, beta: Floats) -> Floats:
    """Four rows at a time, which keeps several reads from memory in flight."""
    width, grouped = values.shape[1], len(rows) // 4 * 4
    sums = np.zeros(width)
    for i in range(0, grouped, 4):
        a, b, c, d = rows[i] * width, rows[i + 1] * width, rows[i + 2] * width, rows[i + 3] * width
        for at in range(0, width, WIDTH):
            pair = load(values, a + at) * beta[i] + load(values, b + at) * beta[i + 1]
            other = load(values, c + at) * beta[i + 2] + load(values, d + at) * beta[i + 3]
            store(sums, at, load(sums, at) + pair + other)
    for i in range(grouped, len(rows)):
        for at in range(0, width, WIDTH):
            store(sums, at, load(sums, at) + load(values, rows[i] * width + at) * beta[i])
    return sums
