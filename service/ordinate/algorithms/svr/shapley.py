"""Shapley values by sampled orders (Strumbelj and Kononenko 2014), worked out inside the kernel.

The source columns go from a start row to their own values one at a time, and each is credited with
the change in the prediction. Those changes add up exactly. Every order is also walked backwards,
which makes the average exact wherever no more than two columns interact.
"""

from functools import lru_cache
from itertools import permutations
from math import factorial

import numpy as np

from ordinate.algorithms.svr.kernels import RBF, accumulate, compare_one, finish
from ordinate.algorithms.svr.simd import WIDTH, Lanes, aligned, filled, larger, load, store, total
from ordinate.arrays import Floats, Indices
from ordinate.compiled import helper, kernel

_MAX_ORDERS = 24
# Wide tables get fewer orders, so that a row's cost stays in proportion to that of its prediction.
_MAX_MOVES = 256


def shapley_parts(
    spec: Floats,
    start: Floats,
    X: Floats,
    panels: Floats,
    weights: Floats,
    sources: Indices,
    source_count: int,
) -> Floats:
    """`(rows, targets, sources)`, from the one row of `start`. `sources` gives each term's source."""
    # Numbering sources by their first term keeps the result free of the order of the posted columns.
    _, first_terms, groups = np.unique(sources, return_index=True, return_inverse=True)
    leaders = first_terms[groups]
    terms = np.argsort(leaders, kind="stable")
    bounds = np.append(np.flatnonzero(np.diff(leaders[terms], prepend=-1)), len(terms))
    parts = np.zeros((len(X), len(weights), source_count))
    walked = _walk(spec, start, X, panels, weights, terms, bounds, _orders(len(first_terms)))
    parts[:, :, sources[terms[bounds[:-1]]]] = walked
    return parts


def order_count(source_count: int) -> int:
    return len(_orders(source_count))


@lru_cache(maxsize=64)
def _orders(count: int) -> Indices:
    """All the orders of a few sources; otherwise fixed random ones and their reverses."""
    if count < _MAX_ORDERS and factorial(count) <= _MAX_ORDERS:
        return np.array(list(permutations(range(count))), dtype=np.int64)
    pair_count = max(2, min(_MAX_ORDERS, _MAX_MOVES // count) // 2)
    # RandomState's stream is frozen, so an upgrade of numpy cannot change an explanation.
    forwards = np.random.RandomState(0).random_sample((pair_count, count)).argsort(axis=1)
    return np.concatenate([forwards, forwards[:, ::-1]])


@helper()
def _find_moves(
    radial: bool, start: Floats, row: Floats, panel: Floats, terms: Indices, bounds: Indices, moves: Floats
) -> None:
    """How far each source moves the squared distances, or dot products, with one panel's vectors."""
    for source in range(len(bounds) - 1):
        before = after = filled(0.0)
        for at in range(bounds[source], bounds[source + 1]):
            vectors = load(panel, terms[at] * WIDTH)
            before = accumulate(radial, before, start[terms[at]], vectors)
            after = accumulate(radial, after, row[terms[at]], vectors)
        store(moves, source * WIDTH, after - before)


@helper()
def _sum_changes(
    spec: Floats, ends: tuple[Lanes, Lanes], moves: Floats, orders: Indices, path: Floats, changes: Floats
) -> None:
    """Each source's change to the kernel values, summed over the orders."""
    count = orders.shape[1]
    # Rounding along the way must neither make a distance negative nor miss the row's own value.
    floor = 0.0 if spec[0] == RBF else -np.inf
    for source in range(count):
        store(changes, source * WIDTH, filled(0.0))
    for order in range(len(orders)):
        position = ends[0]
        for step in range(count):
            store(path, step * WIDTH, larger(floor, position))
            position = position + load(moves, orders[order, step] * WIDTH)
        store(path, count * WIDTH, ends[1])
        finish(spec, path, 0, len(path))
        for step in range(count):
            at = orders[order, step] * WIDTH
            change = load(path, (step + 1) * WIDTH) - load(path, step * WIDTH)
            store(changes, at, load(changes, at) + change)


@kernel(
    "f8[:, :, ::1](f8[::1], f8[:, ::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1], i8[::1], i8[::1], i8[:, ::1])"
)
def _walk(
    spec: Floats,
    start: Floats,
    X: Floats,
    panels: Floats,
    weights: Floats,
    terms: Indices,
    bounds: Indices,
    orders: Indices,
) -> Floats:
    radial, count = spec[0] == RBF, orders.shape[1]
    parts = np.zeros((len(X), len(weights), count))
    moves, path, changes = aligned(count * WIDTH), aligned((count + 1) * WIDTH), aligned(count * WIDTH)
    for panel in range(len(panels)):
        origin = compare_one(radial, start, 0, panels, panel)
        for row in range(len(X)):
            _find_moves(radial, start[0], X[row], panels[panel], terms, bounds, moves)
            ends = origin, compare_one(radial, X, row, panels, panel)
            _sum_changes(spec, ends, moves, orders, path, changes)
            for target in range(len(weights)):
                shares = load(weights, target * weights.shape[1] + panel * WIDTH) / float(len(orders))
                for source in range(count):
                    parts[row, target, source] += total(load(changes, source * WIDTH) * shares)
    return parts
