"""The R factor of a QR factorisation, by Householder reflections on blocks of rows that fit in cache."""

import numpy as np
from scipy.linalg.lapack import dgeqrt

from ordinate.algorithms.linear.basis import Basis
from ordinate.arrays import Floats
from ordinate.compiled import kernel

_BLOCK_ROWS = 2048
_TILE_ROWS = 256
# Below this width LAPACK's blocking has nothing to work on, and plain loops are twice as fast.
_NARROW = 64
_CACHE_LINE = 8
_NEGLIGIBLE = 1e-200


def triangle(basis: Basis, X: Floats, y: Floats, fit_intercept: bool) -> Floats:
    """R of `[1, columns, targets]`, without the ones if there is no intercept."""
    width = fit_intercept + len(basis) + y.shape[1]
    if width <= min(_NARROW, len(X)):
        R, block = np.zeros((width, width)), _aligned(width, min(_BLOCK_ROWS, len(X)))
        for start in range(0, len(X), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            _fill(block, 0, basis, X[rows], y[rows])
            _absorb(R, block, len(y[rows]))
        return R
    R, step = np.empty((0, width)), max(_BLOCK_ROWS, 8 * width)
    for start in range(0, len(X), step):
        rows = slice(start, start + step)
        stack = np.empty((width, len(R) + len(y[rows])))
        stack[:, : len(R)] = R.T
        _fill(stack, len(R), basis, X[rows], y[rows])
        R = np.triu(dgeqrt(min(32, *stack.shape), stack.T, overwrite_a=True)[0][:width])
    return R


def _fill(block: Floats, first_row: int, basis: Basis, X: Floats, y: Floats) -> None:
    """`block` holds each column as a row."""
    ones, rows = len(block) - len(basis) - y.shape[1], slice(first_row, first_row + len(X))
    block[:ones, rows] = 1
    basis.expand_into(X, block, ones, first_row)
    block[ones + len(basis) :, rows] = y.T


def _aligned(count: int, length: int) -> Floats:
    """Rows of an odd number of whole cache lines, which neither straddle lines nor evict each other."""
    length = (-(-length // _CACHE_LINE) | 1) * _CACHE_LINE
    memory = np.empty(count * length + _CACHE_LINE)
    start = -memory.ctypes.data // memory.itemsize % _CACHE_LINE
    return memory[start : start + count * length].reshape(count, length)


@kernel("void(f8[:, ::1], f8[:, ::1], i8)", reorder=True)
def _absorb(R: Floats, block: Floats, row_count: int) -> None:
    """Reflect the block's rows into `R`, a column at a time."""
    for tile in range(0, row_count, _TILE_ROWS):
        first, end = np.uint64(tile), np.uint64(min(tile + _TILE_ROWS, row_count))
        for j in range(len(R)):
            squares = 0.0
            for i in range(first, end):
                squares += block[j, i] * block[j, i]
            if squares < _NEGLIGIBLE:
                continue
            diagonal = -np.copysign(np.sqrt(R[j, j] * R[j, j] + squares), R[j, j])
            head, R[j, j] = R[j, j] - diagonal, diagonal
            scale = 1 / (diagonal * head)
            for k in range(np.uint64(j + 1), np.uint64(len(R))):
                step = head * R[j, k]
                for i in range(first, end):
                    step += block[j, i] * block[k, i]
                step *= scale
                R[j, k] += step * head
                for i in range(first, end):
                    block[k, i] += step * block[j, i]
