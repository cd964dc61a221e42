"""The arrays in which a squared-error tree is grown."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.tree.growth import row_sizes
from ordinate.algorithms.tree.predictor import Uint32s
from ordinate.algorithms.tree.sorting import ROW_BITS, SortedColumns
from ordinate.arrays import Floats, Mask
from ordinate.compiled import kernel


class Nodes(NamedTuple):
    """A node's rows are `row_count` positions from `start`. Its threshold lies between two rows' values."""

    start: Uint32s
    row_count: Uint32s
    weight: Floats
    size: Floats
    depth: Uint32s
    value: Floats
    left: Uint32s
    term: Uint32s
    gain: Floats
    left_count: Uint32s
    row_below: Uint32s
    row_above: Uint32s

    @classmethod
    def allocate(cls, count: int, targets: int) -> Self:
        start, row_count, depth, left, term, left_count, below, above = np.zeros((8, count), np.uint32)
        weight, size, gain = np.zeros((3, count))
        value = np.empty((count, targets))
        return cls(start, row_count, weight, size, depth, value, left, term, gain, left_count, below, above)


class Indicators(NamedTuple):
    """Columns of two values, such as levels, which need a sum and a count but no order.

    `marks` lists for each row the indicators that have their higher value in it, padded with term 0.
    That term is never one of them, so that one column always holds each node's rows.
    """

    includes: Mask
    marks: Uint32s
    sums: Floats
    counts: Uint32s
    weights: Floats
    sizes: Floats

    @classmethod
    def find(cls, entries: SortedColumns, targets: int) -> Self:
        terms, rows = entries.shape
        includes = entries[:, -1] >> ROW_BITS == 1
        includes[0] = False
        lengths = np.zeros(rows, np.uint32)
        _list_marks(entries, includes, lengths, np.zeros((rows, 0), np.uint32))
        marks = np.zeros((rows, lengths.max()), np.uint32)
        _list_marks(entries, includes, np.zeros_like(lengths), marks)
        sums, counts = np.empty((targets, terms)), np.empty(terms, np.uint32)
        return cls(includes, marks, sums, counts, np.empty(terms), np.empty(terms))


class Workspace(NamedTuple):
    """`y` and `centred` are `(targets, rows)`, and `factors` standardise the targets.

    `weights` and `sizes` are empty where all rows count alike. `gains` holds the best column so far, and the
    one in hand.
    """

    entries: SortedColumns
    indicators: Indicators
    y: Floats
    factors: Floats
    weights: Floats
    sizes: Floats
    centred: Floats
    balance: Floats
    gains: Floats
    goes_left: NDArray[np.uint8]
    spare: SortedColumns

    @classmethod
    def allocate(cls, entries: SortedColumns, y: Floats, factors: Floats, weights: Floats | None) -> Self:
        row_count, target_count = y.shape
        weights = np.empty(0) if weights is None else weights.copy()
        return cls(
            entries=entries,
            indicators=Indicators.find(entries, target_count),
            y=np.array(y.T, order="C"),
            factors=factors,
            weights=weights,
            sizes=row_sizes(weights),
            centred=np.empty((target_count, row_count)),
            balance=np.empty(row_count),
            gains=np.empty((2, row_count)),
            goes_left=np.empty(row_count, np.uint8),
            spare=np.empty(row_count, np.uint64),
        )


@kernel("void(u8[:, ::1], b1[::1], u4[::1], u4[:, ::1])")
def _list_marks(entries: SortedColumns, includes: Mask, lengths: Uint32s, marks: Uint32s) -> None:
    """Count each row's marks, and store those that there is room for."""
    for term in range(len(entries)):
        position = entries.shape[1] - 1
        while includes[term] and entries[term, position] >> ROW_BITS:
            row = np.uint32(entries[term, position])
            if lengths[row] < marks.shape[1]:
                marks[row, lengths[row]] = term
            lengths[row] += 1
            position -= 1
