"""The compiled pass over each request: does any cell deserve a warning, and which bin does each fall in.

A `layout` has one row per feature and then one per target: the lowest and the highest value that need no
warning, 1 for a category, and the edges of a number's bins. Counts are one flat array: the rows, the sum
of their squared weights, then `BINS` for each row of the layout, then for each row of the layout the sum of
its numbers' positions and of their squares. Counts merge by addition.
"""

from math import isnan

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Counts, Floats
from ordinate.compiled import helper, kernel

LOW, HIGH, IS_CATEGORY, FIRST_EDGE = range(4)
EDGES = 12
ROWS, SQUARED_WEIGHTS, FIRST_BIN = range(3)
# Levels take turns among their bins, so that every bin fills however many levels there are.
_LEVEL_BINS = 16
UNSEEN_BIN, MISSING_BIN, BINS = range(_LEVEL_BINS, _LEVEL_BINS + 3)
LISTED_ROWS = 10
# A position counts steps of a column's spread. It is held to a few spreads, so that sums cannot overflow.
STEPS_PER_SPREAD = 1024
_MAX_SPREADS = 16.0


def counts_size(column_count: int) -> int:
    return FIRST_BIN + column_count * (BINS + 2)


@helper()
def _bin(value: float, layout: Floats, column: int) -> int:
    if isnan(value):
        return MISSING_BIN
    if layout[column, IS_CATEGORY]:
        return int(value) % _LEVEL_BINS if value >= 0 else UNSEEN_BIN
    below = 0
    for edge in range(FIRST_EDGE, FIRST_EDGE + EDGES):
        below += value > layout[column, edge]
    return below


@helper()
def _position(value: float, layout: Floats, column: int) -> int:
    """The spread is from the first decile to the last or, if those are one value, the whole range."""
    low, high = layout[column, FIRST_EDGE + 1], layout[column, FIRST_EDGE + EDGES - 2]
    if not high - low > 1e-9 * abs(high):
        low, high = layout[column, FIRST_EDGE], layout[column, FIRST_EDGE + EDGES - 1]
    # Halved, so that no difference overflows.
    spreads = (value / 2 - low / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 0.0
    return round(min(max(spreads, -_MAX_SPREADS), _MAX_SPREADS) * STEPS_PER_SPREAD)


@helper()
def _count(values: Floats, row: int, weight: int, layout: Floats, first: int, counts: Counts) -> None:
    for index in range(values.shape[1]):
        column, value = first + index, values[row, index]
        counts[FIRST_BIN + column * BINS + _bin(value, layout, column)] += weight
        if not (isnan(value) or layout[column, IS_CATEGORY]):
            position, at = _position(value, layout, column), FIRST_BIN + len(layout) * BINS + 2 * column
            counts[at] += weight * position
            counts[at + 1] += weight * position * position


@helper()
def _any_outside(values: Floats, layout: Floats, first: int) -> bool:
    inside = True
    for row in range(values.shape[0]):
        for index in range(values.shape[1]):
            value = values[row, index]
            inside &= (value >= layout[first + index, LOW]) & (value <= layout[first + index, HIGH])
    return not inside


@kernel("b1(f8[:, ::1], f8[:, ::1], f8[:, ::1], i8[::1], i8)")
def screen_rows(source: Floats, predictions: Floats, layout: Floats, counts: Counts, stride: int) -> bool:
    """Whether any cell deserves a warning. One row in each `stride` is counted, for all of them."""
    row_count, feature_count = source.shape
    matching = len(predictions) == row_count and feature_count + predictions.shape[1] == len(layout)
    if not matching or len(counts) != FIRST_BIN + len(layout) * (BINS + 2):
        raise ValueError("the rows or the counts are not this model's")
    draw = counts[ROWS]
    for start in range(0, row_count, stride):
        weight = min(stride, row_count - start)
        # A fixed place in each stretch could keep step with a period in the rows.
        draw = draw * 6364136223846793005 + 1442695040888963407
        row = start + (((draw >> 32) & 0xFFFFFFFF) * weight >> 32)
        _count(source, row, weight, layout, 0, counts)
        _count(predictions, row, weight, layout, feature_count, counts)
        counts[SQUARED_WEIGHTS] += weight * weight
    counts[ROWS] += row_count
    return _any_outside(source, layout, 0) or _any_outside(predictions, layout, feature_count)


@kernel("i8[:, ::1](f8[:, ::1], f8[:, ::1], f8[:, ::1], u1[::1])")
def list_warnings(source: Floats, predictions: Floats, layout: Floats, nullable: NDArray[np.uint8]) -> Counts:
    """One row per warning: twice its column, plus 1 unless it is for blanks; a count; and the first rows."""
    feature_count = source.shape[1]
    found = np.zeros((2 * len(layout), 2 + LISTED_ROWS), np.int64)
    for row in range(len(source)):
        for column in range(len(layout)):
            is_feature = column < feature_count
            value = source[row, column] if is_feature else predictions[row, column - feature_count]
            if layout[column, LOW] <= value <= layout[column, HIGH]:
                continue
            if not (isnan(value) and is_feature and nullable[column]):
                kind = 2 * column + (not isnan(value))
                if found[kind, 1] < LISTED_ROWS:
                    found[kind, 2 + found[kind, 1]] = row
                found[kind, 1] += 1
    listed = 0
    for kind in range(len(found)):
        if found[kind, 1]:
            found[listed, 0] = kind
            for place in range(1, found.shape[1]):
                found[listed, place] = found[kind, place]
            listed += 1
    return found[:listed]
