"""The arrays in which a squared-error tree is grown."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.tree.growth import Flags
from ordinate.algorithms.tree.predictor import Indices
from ordinate.algorithms.tree.sorting import ROW_BITS, Entries
from ordinate.arrays import Floats
from ordinate.compiled import kernel


class Nodes(NamedTuple):
    """A node's rows are `row_count` positions from `start`. Its threshold lies between two rows' values."""

    start: Indices
    row_count: Indices
    depth: Indices
    value: Floats
    left: Indices
    term: Indices
    gain: Floats
    left_count: Indices
    row_below: Indices
    row_above: Indices

    @classmethod
    def allocate(cls, count: int, targets: int) -> Self:
        start, row_count, depth, left, term, left_count, below, above = np.zeros((8, count), np.uint32)
        value, gain = np.empty((count, targets)), np.zeros(count)
        return cls(start, row_count, depth, value, left, term, gain, left_count, below, above)


class Indicators(NamedTuple):
    """Columns of two values, such as levels, which need a sum and a count but no order.

    `marks` lists for each row the indicators that have their higher value in it, padded with term 0.
    That term is never one of them, so that one column always holds each node's rows.
    """

    includes: Flags
    marks: Indices
    sums: Floats
    counts: Indices

    @classmethod
    def find(cls, entries: Entries, targets: int) -> Self:
        terms, rows = entries.shape
        includes = entries[:, -1] >> ROW_BITS == 1
        includes[0] = False
        lengths = np.zeros(rows, np.uint32)
        _list_marks(entries, includes, lengths, np.zeros((rows, 0), np.uint32))
        marks = np.zeros((rows, lengths.max()), np.uint32)
        _list_marks(entries, includes, np.zeros_like(lengths), marks)
        return cls(includes, marks, np.empty((targets, terms)), np.empty(terms, np.uint32))


class Work(NamedTuple):
    """`y` and `centred` are `(targets, rows)`. `gains` holds the best column so far, and the one in hand."""

    entries: Entries
    indicators: Indicators
    y: Floats
    weights: Floats
    centred: Floats
    balance: Floats
    gains: Floats
    goes_left: NDArray[np.uint8]
    spare: Entries

    @classmethod
    def allocate(cls, entries: Entries, y: Floats, weights: Floats) -> Self:
        rows, y = len(y), np.array(y.T, order="C")
        scratch = np.empty(rows), np.empty((2, rows)), np.empty(rows, np.uint8), np.empty(rows, np.uint64)
        return cls(entries, Indicators.find(entries, len(y)), y, weights, np.empty_like(y), *scratch)


@kernel("void(u8[:, ::1], b1[::1], u4[::1], u4[:, ::1])")
def _list_marks(entries: Entries, includes: Flags, lengths: Indices, marks: Indices) -> None:
    """Count each row's marks, and store those that there is room for."""
    for term in range(len(entries)):
        position = entries.shape[1] - 1
        while includes[term] and entries[term, position] >> ROW_BITS:
            row = np.uint32(entries[term, position])
            if lengths[row] < marks.shape[1]:
                marks[row, lengths[row]] = term
            lengths[row] += 1
            position -= 1
