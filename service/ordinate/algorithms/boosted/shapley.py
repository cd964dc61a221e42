"""Exact Shapley values of symmetric trees, with every training row as the background.

A coalition's worth is the mean prediction when its source columns keep the row's values and the others take
those of a training row. A symmetric tree sees a row only as the answers to its questions, and the leaves'
covers are the joint distribution of those answers, so no training row is needed.
"""

from math import gamma

import numpy as np
from numpy import uint64

from ordinate.algorithms.boosted.trees import Bytes
from ordinate.arrays import Floats, Indices
from ordinate.compiled import bare_helper, helper, kernel


@helper()
def _players(sources: Indices) -> Indices:
    """For each source that a tree asks about, the bits of its levels, at the first of them; elsewhere 0."""
    masks = np.zeros(len(sources), np.intp)
    for level in range(len(sources)):
        first = 0
        while sources[first] != sources[level]:
            first += 1
        masks[first] |= 1 << level
    return masks


@helper()
def _coalition_size(masks: Indices, bits: int) -> int:
    """How many players these levels make up, or -1 if they hold a part of one."""
    size = 0
    for mask in masks:
        if mask & bits not in (0, mask):
            return -1
        size += mask & bits != 0
    return size


@helper()
def _fill_worths(values: Floats, shares: Floats, bits: int, worths: Floats) -> None:
    """By a row's leaf: the mean value when the answers in `bits` are its own and the rest are training's."""
    for leaf in range(len(values)):
        own = uint64(leaf & bits)
        if own == leaf:
            total = 0.0
            for other in range(len(values)):
                total += shares[other] * values[own | uint64(other & ~bits)]
            worths[leaf] = total
        else:
            worths[leaf] = worths[own]


@kernel("f8[:, :, ::1](intp[:, ::1], f8[:, ::1], f8[:, ::1])")
def leaf_shapley_values(sources: Indices, values: Floats, covers: Floats) -> Floats:
    """`(trees, depth, leaves)`. A source's value stands at the first level that asks about it."""
    tree_count, depth = sources.shape
    table, worths = np.zeros((tree_count, depth, values.shape[1])), np.empty(values.shape[1])
    for tree in range(tree_count):
        masks, shares = _players(sources[tree]), covers[tree] / covers[tree].sum()
        count = _coalition_size(masks, len(worths) - 1)
        for bits in range(len(worths)):
            size = _coalition_size(masks, bits)
            if size < 0:
                continue
            _fill_worths(values[tree], shares, bits, worths)
            joining = gamma(max(size, 1)) * gamma(count - size + 1) / gamma(count + 1)
            absent = gamma(size + 1) * gamma(max(count - size, 1)) / gamma(count + 1)
            for level in range(depth):
                weight = (joining if masks[level] & bits else -absent) * (masks[level] != 0)
                for leaf in range(len(worths)):
                    table[tree, level, leaf] += weight * worths[leaf]
    return table


@bare_helper()
def _leaf_of(bins: Bytes, row: int, columns: Indices, cuts: Bytes, tree: int) -> uint64:
    leaf = uint64(0)
    for level in range(uint64(cuts.shape[1])):
        leaf |= uint64(bins[uint64(columns[tree, level]), uint64(row)] > cuts[tree, level]) << level
    return leaf


@kernel("void(u1[:, ::1], intp[:, ::1], u1[:, ::1], intp[:, ::1], f8[:, :, ::1], f8[:, :])")
def add_shapley_values(
    bins: Bytes, columns: Indices, cuts: Bytes, sources: Indices, table: Floats, parts: Floats
) -> None:
    """Add to `parts`, `(rows, sources)`, the entries of `table` for each row's leaves."""
    for tree in range(len(table)):
        for row in range(len(parts)):
            leaf = _leaf_of(bins, row, columns, cuts, tree)
            for level in range(table.shape[1]):
                parts[row, uint64(sources[tree, level])] += table[tree, level, leaf]
