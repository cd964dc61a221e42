"""Grows symmetric trees on the gradient of a loss (Friedman 2001), from histograms of binned columns.

A histogram cell packs a gradient and a weight, as whole numbers, into the halves of one integer. A row then
costs one addition, and the sums do not depend on the order of the rows. Random choices are hashes, so a fit
has no state that threads or the order of the rows could change.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint8, uint64
from numpy.typing import NDArray

from ordinate.algorithms.boosted.trees import MAX_BINS, Bytes, Trees, descend
from ordinate.arrays import Counts, Floats, Indices
from ordinate.compiled import bare_helper, helper, kernel, kernel_for

Hashes = NDArray[np.uint64]

# What the packed gradients, and the packed weights, add up to. It leaves room for rounding.
_PACKED_TOTAL = 2.0**30
_HALF = int64(32)


class BinnedRows(NamedTuple):
    """`keys` has a hash of each row's contents."""

    bins: Bytes
    bin_counts: Indices
    keys: Hashes
    weights: Floats


class GrowthSettings(NamedTuple):
    """`quantile` is NaN for the squared loss. Each level of a tree tries `column_count` columns."""

    quantile: float
    learning_rate: float
    l2: float
    subsample: float
    column_count: int


class _Scratch(NamedTuple):
    """`rows` and `packed` list a tree's sample. A row of `cells` is a `(leaves, bins)` histogram."""

    rows: NDArray[np.uint32]
    packed: Counts
    leaves: Bytes
    columns: Indices
    cells: Counts
    scores: NDArray[np.float32]


@bare_helper()
def _mix(value: uint64) -> uint64:
    """SplitMix64."""
    value += uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> uint64(27))) * uint64(0x94D049BB133111EB)
    return value ^ (value >> uint64(31))


@kernel("u8[::1](u1[:, ::1], intp[::1], intp)")
def row_keys(bins: Bytes, target_ranks: Indices, seed: int) -> Hashes:
    """Copies of a row get one key, so they are sampled together, as one row of their total weight is."""
    keys = np.empty(len(target_ranks), np.uint64)
    for row in range(len(keys)):
        keys[row] = _mix(_mix(uint64(seed)) + uint64(target_ranks[row]))
    for column in range(len(bins)):
        for row in range(len(keys)):
            keys[row] = _mix(keys[row] + bins[column, row])
    return keys


@bare_helper()
def _gradient(residual: float, quantile: float) -> float:
    if np.isnan(quantile):
        return residual
    return quantile if residual > 0 else quantile - 1 if residual < 0 else 0.0


@bare_helper()
def _sample(
    data: BinnedRows, residuals: Floats, settings: GrowthSettings, seed: uint64, scratch: _Scratch
) -> tuple[uint64, float]:
    """Draw rows and pack their gradients. Gives their count, and the packed size of a weight of 1."""
    rows, count, multiplier = scratch.rows, uint64(0), seed | uint64(1)
    limit = uint64(settings.subsample * 2.0**32)
    for row in range(uint64(len(residuals))):
        rows[count] = row
        count += uint64((data.keys[row] * multiplier) >> uint64(32) < limit)
    weight = size = 1e-200
    for at in range(count):
        weight += data.weights[rows[at]]
        size += data.weights[rows[at]] * abs(_gradient(residuals[rows[at]], settings.quantile))
    per_gradient, per_weight = _PACKED_TOTAL / size, _PACKED_TOTAL / weight
    for at in range(count):
        gradient, own = _gradient(residuals[rows[at]], settings.quantile), data.weights[rows[at]]
        scratch.packed[at] = (int64(own * gradient * per_gradient) << _HALF) + int64(own * per_weight)
    return count, per_weight


@bare_helper()
def _draw_columns(columns: Indices, count: int, seed: uint64) -> None:
    """Bring a random choice of the columns to the front."""
    for place in range(len(columns)):
        columns[place] = place
    for place in range(count):
        other = place + int64(_mix(seed + uint64(place)) % uint64(len(columns) - place))
        columns[place], columns[other] = columns[other], columns[place]


@bare_helper()
def _fill_histograms(data: BinnedRows, first: int, second: int, count: uint64, scratch: _Scratch) -> None:
    """Two columns at once, which share the reading of each row."""
    first_bins, second_bins = data.bins[first], data.bins[second]
    first_cells, second_cells = scratch.cells[0], scratch.cells[1]
    first_width, second_width = uint64(data.bin_counts[first]), uint64(data.bin_counts[second])
    for at in range(count):
        row, amount = scratch.rows[at], scratch.packed[at]
        leaf = uint64(scratch.leaves[row])
        first_cells[leaf * first_width + first_bins[row]] += amount
        second_cells[leaf * second_width + second_bins[row]] += amount


@bare_helper()
def _leaf_score(cell: int64, l2: float32) -> float32:
    gradient = float32(int32(cell >> _HALF))
    return float32(gradient * gradient / (float32(int32(cell)) + l2))


@bare_helper()
def _score_cuts(cells: Counts, leaf_count: int, l2: float32, scores: NDArray[np.float32]) -> None:
    """The sum of G² / (W + l2) over the leaves that each cut would make. It leaves `cells` as zeros."""
    width = uint64(len(scores))
    for cut in range(width):
        scores[cut] = 0
    for leaf in range(uint64(leaf_count)):
        start, total = leaf * width, int64(0)
        for cut in range(width):
            total += cells[start + cut]
            cells[start + cut] = total
        if total:
            for cut in range(width):
                below = cells[start + cut]
                scores[cut] += _leaf_score(below, l2) + _leaf_score(total - below, l2)
                cells[start + cut] = 0


@bare_helper()
def _choose_cut(
    data: BinnedRows, columns: Indices, count: uint64, level: int, l2: float32, scratch: _Scratch
) -> tuple[int, int]:
    best, best_column, best_cut = float32(-1), 0, 0
    for place in range(0, len(columns), 2):
        pair = columns[place], columns[min(place + 1, len(columns) - 1)]
        _fill_histograms(data, pair[0], pair[1], count, scratch)
        for side in range(2):
            scores = scratch.scores[: data.bin_counts[pair[side]]]
            _score_cuts(scratch.cells[side], 1 << level, l2, scores)
            for cut in range(len(scores) - 1):
                if scores[cut] > best:
                    best, best_column, best_cut = scores[cut], pair[side], cut
    return best_column, best_cut


@helper()
def _fit_leaves(
    data: BinnedRows,
    residuals: Floats,
    settings: GrowthSettings,
    leaves: Bytes,
    values: Floats,
    covers: Floats,
) -> None:
    """Each leaf's mean or quantile of all its rows' residuals, shrunk by `l2` and the learning rate."""
    for row in range(uint64(len(leaves))):
        covers[leaves[row]] += data.weights[row]
        values[leaves[row]] += data.weights[row] * residuals[row]
    if not np.isnan(settings.quantile):
        seen = np.zeros(len(covers))
        for row in np.argsort(residuals):
            leaf = leaves[row]
            if seen[leaf] < settings.quantile * covers[leaf]:
                values[leaf] = residuals[row] * covers[leaf]
            seen[leaf] += data.weights[row]
    for leaf in range(len(values)):
        if covers[leaf]:
            values[leaf] *= settings.learning_rate / (covers[leaf] + settings.l2)


@kernel_for(
    BinnedRows(np.zeros((1, 1), np.uint8), np.zeros(1, np.intp), np.zeros(1, np.uint64), np.zeros(1)),
    np.zeros(1),
    GrowthSettings(0.0, 0.0, 0.0, 0.0, 0),
    Trees.allocate(1, 1),
    0,
)
def grow_trees(
    data: BinnedRows, residuals: Floats, settings: GrowthSettings, trees: Trees, first: int
) -> None:
    """Fill `trees`, and take what each explains from `residuals`. `first` trees came before them."""
    row_count, depth = len(residuals), trees.cuts.shape[1]
    scratch = _Scratch(
        np.empty(row_count, np.uint32),
        np.empty(row_count, np.int64),
        np.empty(row_count, np.uint8),
        np.empty(len(data.bins), np.intp),
        # The padding keeps the two histograms from competing for the same lines of the cache.
        np.zeros((2, (MAX_BINS << (depth - 1)) + 72), np.int64),
        np.empty(MAX_BINS, np.float32),
    )
    leaves, tried = scratch.leaves, scratch.columns[: settings.column_count]
    for tree in range(len(trees.cuts)):
        drawn = _mix(uint64(first + tree))
        count, per_weight = _sample(data, residuals, settings, drawn, scratch)
        l2 = float32(min(max(settings.l2 * per_weight, 1.0), 1e30))
        leaves[:] = 0
        for level in range(depth):
            drawn = _mix(~drawn)
            _draw_columns(scratch.columns, len(tried), drawn)
            column, cut = _choose_cut(data, tried, count, level, l2, scratch)
            trees.columns[tree, level], trees.cuts[tree, level] = column, cut
            descend(data.bins[column], uint8(cut), level, leaves)
        values = trees.values[tree]
        _fit_leaves(data, residuals, settings, leaves, values, trees.covers[tree])
        for row in range(uint64(row_count)):
            residuals[row] -= values[leaves[row]]
