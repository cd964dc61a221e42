"""Kernel values and their weighted sums, for prediction and for the solvers alike.

A kernel is the array `[index in KERNELS, gamma, coef0, degree]`. Vectors are held as panels,
`(panels, terms, WIDTH)`, so that one load gives one term of sixteen vectors.
"""

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.svr.simd import (
    WIDTH,
    Lanes,
    aligned,
    exp,
    filled,
    load,
    padded,
    smaller,
    store,
    total,
)
from ordinate.arrays import Floats
from ordinate.compiled import helper, kernel

KERNELS = ("rbf", "linear", "poly", "sigmoid")
RBF, LINEAR, POLY, SIGMOID = range(len(KERNELS))

# A tile of this many rows and panels stays in registers, then in the first-level cache.
_TILE_ROWS = 4
_TILE_PANELS = 16
_TILE_WIDTH = _TILE_PANELS * WIDTH
_TANH_IS_ONE = 20.0


def describe_kernel(name: str, gamma: float, coef0: float, degree: int) -> Floats:
    return np.array([KERNELS.index(name), gamma, coef0, degree], dtype=np.float64)


def value_cost(term_count: int) -> float:
    """Roughly the nanoseconds that one kernel value takes, in a batch."""
    return 0.3 + 0.02 * term_count


@helper(inline=True)
def accumulate(radial: bool, so_far: Lanes, x: float, vectors: Lanes) -> Lanes:
    """Add one term to squared distances, or else to dot products.

    Distances come from differences: the usual expansion into norms cancels, and overflows into NaN.
    """
    if radial:
        difference = vectors - x
        return so_far + difference * difference
    return so_far + vectors * x


@helper()
def finish(spec: Floats, values: Floats, start: int, stop: int) -> None:
    """Turn squared distances or dot products into kernel values, in place."""
    kind, gamma, coef0, degree = spec[0], spec[1], spec[2], int(spec[3])
    if kind == RBF:
        for at in range(start, stop, WIDTH):
            store(values, at, exp(load(values, at) * -gamma))
    elif kind == SIGMOID:
        for at in range(start, stop, WIDTH):
            x = smaller(_TANH_IS_ONE, load(values, at) * gamma + coef0)
            store(values, at, 1.0 - 2.0 / (exp(x * 2.0) + 1.0))
    elif kind == POLY:
        for at in range(start, stop, WIDTH):
            base, power = load(values, at) * gamma + coef0, filled(1.0)
            for _ in range(degree):
                power = power * base
            store(values, at, power)


@helper(inline=True)
def _compare_four(
    radial: bool, X: Floats, row: int, panels: Floats, panel: int, out: Floats, at: int
) -> None:
    a = b = c = d = filled(0.0)
    for term in range(X.shape[1]):
        vectors = load(panels, (panel * X.shape[1] + term) * WIDTH)
        a = accumulate(radial, a, X[np.uintp(row), term], vectors)
        b = accumulate(radial, b, X[np.uintp(row + 1), term], vectors)
        c = accumulate(radial, c, X[np.uintp(row + 2), term], vectors)
        d = accumulate(radial, d, X[np.uintp(row + 3), term], vectors)
    store(out, at, a)
    store(out, at + _TILE_WIDTH, b)
    store(out, at + 2 * _TILE_WIDTH, c)
    store(out, at + 3 * _TILE_WIDTH, d)


@helper(inline=True)
def compare_one(radial: bool, X: Floats, row: int, panels: Floats, panel: int) -> Lanes:
    so_far = filled(0.0)
    for term in range(X.shape[1]):
        vectors = load(panels, (panel * X.shape[1] + term) * WIDTH)
        so_far = accumulate(radial, so_far, X[np.uintp(row), term], vectors)
    return so_far


@helper()
def _fill_tile(
    spec: Floats, X: Floats, row: int, panels: Floats, first: int, tile: Floats
) -> tuple[int, int]:
    """Kernel values from `row` and panel `first` on; returns how many rows and columns there were."""
    height, count = min(_TILE_ROWS, len(X) - row), min(_TILE_PANELS, len(panels) - first)
    radial = spec[0] == RBF
    for panel in range(count):
        if height == _TILE_ROWS:
            _compare_four(radial, X, row, panels, first + panel, tile, panel * WIDTH)
        else:
            for i in range(height):
                store(
                    tile,
                    i * _TILE_WIDTH + panel * WIDTH,
                    compare_one(radial, X, row + i, panels, first + panel),
                )
    for i in range(height):
        finish(spec, tile, i * _TILE_WIDTH, i * _TILE_WIDTH + count * WIDTH)
    return height, count * WIDTH


@helper(inline=True)
def dot(left: Floats, left_start: int, right: Floats, right_start: int, count: int) -> float:
    products = filled(0.0)
    for at in range(0, count, WIDTH):
        products = products + load(left, left_start + at) * load(right, right_start + at)
    result: float = total(products)
    return result


@kernel("f8[:, :, ::1](f8[:, ::1])")
def as_panels(vectors: Floats) -> Floats:
    """The last panel is filled up with copies of the last vector."""
    count, term_count = padded(len(vectors)), vectors.shape[1]
    panels = aligned(count * term_count).reshape(count // WIDTH, term_count, WIDTH)
    last = np.uintp(len(vectors) - 1)
    for panel in range(len(panels)):
        for term in range(term_count):
            for lane in range(WIDTH):
                panels[panel, term, lane] = vectors[min(np.uintp(panel * WIDTH + lane), last), term]
    return panels


def vectors_of(panels: Floats) -> Floats:
    return np.ascontiguousarray(panels.transpose(0, 2, 1)).reshape(len(panels) * WIDTH, panels.shape[1])


def _as_padded(weights: Floats) -> Floats:
    """`(outputs, vectors)`, filled up with zeros to match the vectors' panels."""
    result = np.zeros((len(weights), padded(weights.shape[1])))
    result[:, : weights.shape[1]] = weights
    return result


@helper()
def fill_values(spec: Floats, X: Floats, panels: Floats, values: NDArray[np.floating]) -> None:
    """Write the kernel values to `values`, `(rows, padded vectors)`."""
    stride, tile = values.shape[1], aligned(_TILE_ROWS * _TILE_WIDTH)
    for first in range(0, len(panels), _TILE_PANELS):
        for row in range(0, len(X), _TILE_ROWS):
            height, width = _fill_tile(spec, X, row, panels, first, tile)
            for i in range(height):
                for at in range(0, width, WIDTH):
                    store(values, (row + i) * stride + first * WIDTH + at, load(tile, i * _TILE_WIDTH + at))


@kernel("f8[:, ::1](f8[::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1])")
def kernel_sums(spec: Floats, X: Floats, panels: Floats, weights: Floats) -> Floats:
    """`(rows, outputs)` for padded weights. A row's sums do not depend on the other rows."""
    sums = np.zeros((len(X), len(weights)))
    tile = aligned(_TILE_ROWS * _TILE_WIDTH)
    for first in range(0, len(panels), _TILE_PANELS):
        for row in range(0, len(X), _TILE_ROWS):
            height, width = _fill_tile(spec, X, row, panels, first, tile)
            for output in range(len(weights)):
                start = output * weights.shape[1] + first * WIDTH
                for i in range(height):
                    sums[row + i, output] += dot(tile, i * _TILE_WIDTH, weights, start, width)
    return sums


def packed(spec: Floats, vectors: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The panels and weights that `kernel_sums` takes. A linear kernel needs one vector per output."""
    if spec[0] == LINEAR:
        vectors, weights = np.einsum("ov,vt->ot", weights, vectors), np.eye(len(weights))
    return as_panels(vectors), _as_padded(weights)
