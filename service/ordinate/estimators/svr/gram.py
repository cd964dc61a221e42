"""The kernel matrix of the training rows: kept where that is faster, otherwise computed as needed."""

import numpy as np

from ordinate.estimators.base import Floats
from ordinate.estimators.compiled import kernel
from ordinate.estimators.svr.kernels import LINEAR, as_panels, kernel_sums, kernel_values, packed, value_cost
from ordinate.estimators.svr.lanes import WIDTH, aligned, load, padded, store
from ordinate.estimators.svr.smo import Rows

# Reading a value from main memory costs as much as computing it from a few terms.
_ROWS_KEPT_ALWAYS = 1500
_ROWS_KEPT_IF_WIDE = 8000
_WIDE = 40
_READ_COST = 0.2
_GATHER_COST = 0.6


class Gram:
    """Computes values when asked. `work` adds up roughly the nanoseconds spent, by formula."""

    def __init__(self, spec: Floats, X: Floats) -> None:
        self.spec, self.X = spec, X
        self.work = 0.0

    def block(self, rows: Rows) -> Floats:
        """The values among `rows`, `(rows, padded rows)`."""
        self.work += len(rows) ** 2 * value_cost(self.X.shape[1])
        points = self.X.take(rows, axis=0)
        return kernel_values(self.spec, points, as_panels(points))

    def product(self, rows: Rows, columns: Rows, weights: Floats) -> Floats:
        """`K[rows, columns] @ weights`."""
        panels, weights = packed(self.spec, self.X.take(columns, axis=0), weights[np.newaxis])
        self.work += len(rows) * weights.size * value_cost(self.X.shape[1])
        points = self.X if len(rows) == len(self.X) else self.X.take(rows, axis=0)
        return kernel_sums(self.spec, points, panels, weights)[:, 0]


class KeptGram(Gram):
    """Computes every value once, for all the targets and candidates that share a kernel."""

    def __init__(self, spec: Floats, X: Floats) -> None:
        super().__init__(spec, X)
        self._values = kernel_values(spec, X, as_panels(X))

    def block(self, rows: Rows) -> Floats:
        if len(rows) == len(self.X):
            return self._values
        self.work += len(rows) ** 2 * _GATHER_COST
        return _gather(self._values, rows)

    def product(self, rows: Rows, columns: Rows, weights: Floats) -> Floats:
        self.work += len(self.X) * len(columns) * _READ_COST
        return _combine_rows(self._values, columns, weights)[rows]


def gram_of(spec: Floats, X: Floats) -> Gram:
    """Row lists given to the result are in ascending order, without repeats."""
    row_count, term_count = X.shape
    is_costly = term_count >= (row_count / 8 if spec[0] == LINEAR else _WIDE)
    is_kept = row_count <= (_ROWS_KEPT_IF_WIDE if is_costly else _ROWS_KEPT_ALWAYS)
    return KeptGram(spec, X) if is_kept else Gram(spec, X)


@kernel("f8[:, ::1](f8[:, ::1], i8[::1])")
def _gather(values: Floats, rows: Rows) -> Floats:
    width = padded(len(rows))
    block = aligned(len(rows) * width).reshape(len(rows), width)
    for i in range(len(rows)):
        source = values[rows[i]]
        for j in range(len(rows)):
            block[i, j] = source[np.uintp(rows[j])]
        for j in range(len(rows), width):
            block[i, j] = 0.0
    return block


@kernel("f8[::1](f8[:, ::1], i8[::1], f8[::1])")
def _combine_rows(values: Floats, rows: Rows, weights: Floats) -> Floats:
    width = values.shape[1]
    sums = np.zeros(width)
    for i in range(len(rows)):
        start, weight = rows[i] * width, weights[i]
        for at in range(0, width, WIDTH):
            store(sums, at, load(sums, at) + load(values, start + at) * weight)
    return sums
