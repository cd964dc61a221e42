"""Symmetric trees on binned columns, as in CatBoost (Prokhorenkova et al. 2018).

Every node of a level asks the same question, so a tree is a column and a cut for each level, and a value for
each leaf. Bit `level` of a row's leaf is set where its bin is above that level's cut. `bins` is
`(columns, rows)`. Indices are unsigned because numba checks signed ones for wrapping.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint8, uint64
from numpy.typing import NDArray

from ordinate.arrays import Floats, Indices
from ordinate.compiled import READ_MATRIX, bare_helper, helper, kernel

Bytes = NDArray[np.uint8]
Columns = NDArray[np.uint32]

# A bin and a leaf each fit in a byte.
_BIN_BITS = 8
MAX_BINS = 2**_BIN_BITS
MAX_DEPTH = 8

_BLOCK_ROWS = 1024
# Trees that are added in one pass over the rows.
_GROUP = 4
_FEW_ROWS = 8


class Trees(NamedTuple):
    """`columns` and `cuts` are `(trees, depth)`. `values` and `covers`, a weight of rows, are by leaf."""

    columns: Indices
    cuts: Bytes
    values: Floats
    covers: Floats

    @classmethod
    def allocate(cls, count: int, depth: int) -> "Trees":
        values, covers = np.zeros((2, count, 2**depth))
        return cls(np.zeros((count, depth), np.intp), np.zeros((count, depth), np.uint8), values, covers)


@kernel(f"u1[:, ::1]({READ_MATRIX}, intp[::1], f8[:, ::1])")
def binned(X: Floats, terms: Indices, borders: Floats) -> Bytes:
    """How many borders lie below each value of these terms. A row of `borders` is padded with infinity."""
    bins = np.zeros((len(terms), len(X)), np.uint8)
    for first in range(0, len(X), _BLOCK_ROWS):
        for column in range(len(terms)):
            values, own = X[first : first + _BLOCK_ROWS, terms[column]], borders[column]
            found = bins[column, first:]
            for row in range(uint64(len(values))):
                # A binary search without branches, so that those of several rows overlap.
                below = uint64(0)
                for bit in range(_BIN_BITS - 1, -1, -1):
                    step = uint64(1 << bit)
                    below += step * uint64(values[row] > own[below + step - uint64(1)])
                found[row] = below
    return bins


@bare_helper()
def descend(bins: Bytes, cut: uint8, level: int, leaves: Bytes) -> None:
    """Move rows down one level, given their bins in that level's column."""
    bit = uint8(1 << level)
    for row in range(uint64(len(leaves))):
        leaves[row] |= bit if bins[row] > cut else uint8(0)


def by_level(columns: Indices, cuts: Bytes) -> tuple[Columns, Bytes]:
    """`(..., trees, depth)` as `(..., depth, trees)`, in which order `add_trees` reads them fastest."""
    return np.ascontiguousarray(columns.mT, np.uint32), np.ascontiguousarray(cuts.mT)


@bare_helper()
def _find_leaves(bins: Bytes, first: int, columns: Columns, cuts: Bytes, tree: int, leaves: Bytes) -> None:
    for row in range(uint64(len(leaves))):
        leaves[row] = 0
    for level in range(len(cuts)):
        descend(bins[columns[level, tree], first:], cuts[level, tree], level, leaves)


@helper()
def _add_to_block(
    bins: Bytes, first: int, columns: Columns, cuts: Bytes, values: Floats, sums: Floats
) -> None:
    leaves = np.empty((_GROUP, len(sums)), np.uint8)
    grouped = len(values) - len(values) % _GROUP
    for start in range(0, grouped, _GROUP):
        for place in range(_GROUP):
            _find_leaves(bins, first, columns, cuts, start + place, leaves[place])
        own = values[start:]
        for row in range(uint64(len(sums))):
            total = sums[row]
            for place in range(_GROUP):
                total += own[place, leaves[place, row]]
            sums[row] = total
    for tree in range(grouped, len(values)):
        _find_leaves(bins, first, columns, cuts, tree, leaves[0])
        for row in range(uint64(len(sums))):
            sums[row] += values[tree, leaves[0, row]]


@helper()
def _add_to_row(own_bins: Bytes, columns: Columns, cuts: Bytes, values: Floats, total: float) -> float:
    """One row goes down every tree at once, as a block's rows go down one tree."""
    count = uint64(len(values))
    leaves, asked = np.zeros(count, np.uint8), np.empty(count, np.uint8)
    for level in range(len(cuts)):
        bit = uint8(1 << level)
        for tree in range(count):
            asked[tree] = own_bins[columns[level, tree]]
        for tree in range(count):
            leaves[tree] |= bit if asked[tree] > cuts[level, tree] else uint8(0)
    for tree in range(count):
        total += values[tree, leaves[tree]]
    return total


@kernel("void(u1[:, ::1], u4[:, ::1], u1[:, ::1], f8[:, ::1], f8[::1])")
def add_trees(bins: Bytes, columns: Columns, cuts: Bytes, values: Floats, sums: Floats) -> None:
    """Add each row's leaf values to `sums`, tree after tree. `columns` and `cuts` are `by_level`."""
    if len(sums) > _FEW_ROWS:
        for first in range(0, len(sums), _BLOCK_ROWS):
            _add_to_block(bins, first, columns, cuts, values, sums[first : first + _BLOCK_ROWS])
    else:
        for row in range(len(sums)):
            sums[row] = _add_to_row(bins[:, row].copy(), columns, cuts, values, sums[row])
