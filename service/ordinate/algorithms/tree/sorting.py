"""Each column's row order, found once for a whole tree."""

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Floats
from ordinate.compiled import READ_MATRIX, kernel

# An entry holds a row in its low half, and the rank of that row's value in its high half.
SortedColumns = NDArray[np.uint64]
ROW_BITS = np.uint64(32)

_SIGN = np.uint64(1 << 63)


def sort_columns(X: Floats) -> SortedColumns:
    """`(terms, rows)` entries in order of value, then of row. Equal values have equal ranks."""
    if X.shape[1] == 0:
        # The growers read a node's rows from a column, so they get a constant one.
        X = np.zeros((len(X), 1))
    columns = np.empty(X.shape[::-1])
    entries = np.empty(columns.shape, np.uint64)
    row_mask = np.uint64((1 << len(X).bit_length()) - 1)
    _pack(X, columns, entries, row_mask)
    # Sorting keys that carry their row is several times faster than an argsort.
    entries.sort(axis=1)
    values = np.empty(len(X))
    for keys, column in zip(entries, columns, strict=True):
        if not _finish_sorting(keys, column, row_mask, values):
            keys[:] = np.argsort(column, kind="stable")
            values[:] = column[keys]
        _rank(keys, values)
    return entries


def ranks_of(entries: SortedColumns) -> NDArray[np.float32]:
    """`(rows, terms)`: each value's rank within its column."""
    ranks = np.empty(entries.shape, np.float32)
    np.put_along_axis(ranks, entries.astype(np.uint32), entries >> ROW_BITS, axis=1)
    return ranks.T


@kernel(f"void({READ_MATRIX}, f8[:, ::1], u8[:, ::1], u8)")
def _pack(X: Floats, columns: Floats, keys: SortedColumns, row_mask: np.uint64) -> None:
    """Transpose, and make integers that sort as the values do, with the row in their lowest bits."""
    for first in range(0, len(X), 256):
        for term in range(X.shape[1]):
            for row in range(first, min(first + 256, len(X))):
                value = X[row, term] + 0.0  # Minus zero becomes zero.
                bits = np.float64(value).view(np.uint64)
                columns[term, row] = value
                keys[term, row] = (~bits if value < 0 else bits | _SIGN) & ~row_mask | np.uint64(row)


@kernel("b1(u8[::1], f8[::1], u8, f8[::1])")
def _finish_sorting(keys: SortedColumns, column: Floats, row_mask: np.uint64, values: Floats) -> bool:
    """Leave the rows in `keys` and their `values`, in order, or give up if that takes many moves.

    Values that differ only in the bits that the row took are still out of order, and move by insertion.
    """
    for position in range(len(keys)):
        keys[position] &= row_mask
        values[position] = column[keys[position]]
    moves = 0
    for position in range(1, len(keys)):
        place = position
        while place and values[place] < values[place - 1]:
            values[place], values[place - 1] = values[place - 1], values[place]
            keys[place], keys[place - 1] = keys[place - 1], keys[place]
            place -= 1
        moves += position - place
        if moves > 8 * len(keys):
            return False
    return True


@kernel("void(u8[::1], f8[::1])")
def _rank(rows: SortedColumns, values: Floats) -> None:
    rank = np.uint64(0)
    for position in range(1, len(rows)):
        rank += np.uint64(values[position] != values[position - 1])
        rows[position] |= rank << ROW_BITS
