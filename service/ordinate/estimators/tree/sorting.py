"""Each column's row order, found once for a whole tree."""

import numpy as np
from numpy.typing import NDArray

from ordinate.estimators.base import Floats
from ordinate.estimators.compiled import READ_MATRIX, kernel

# An entry holds a row in its low half, and the rank of that row's value in its high half.
Entries = NDArray[np.uint64]
ROW_BITS = np.uint64(32)

_SIGN = np.uint64(1 << 63)


def sort_columns(X: Floats) -> Entries:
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
    for keys, column in zip(entries, columns, strict=True):
        if not _rank(keys, column, row_mask):
            _finish_sorting(keys, column, row_mask)
    return entries


def ranks_of(entries: Entries) -> NDArray[np.float32]:
    """`(rows, terms)`: each value's rank within its column."""
    ranks = np.empty(entries.shape, np.float32)
    np.put_along_axis(ranks, entries.astype(np.uint32), entries >> ROW_BITS, axis=1)
    return ranks.T


def _finish_sorting(entries: Entries, column: Floats, row_mask: np.uint64) -> None:
    """Order the values that differ only in the bits that the row took."""
    entries[:] = entries[np.argsort(column[entries.astype(np.uint32)], kind="stable")]
    _rank(entries, column, row_mask)


@kernel(f"void({READ_MATRIX}, f8[:, ::1], u8[:, ::1], u8)")
def _pack(X: Floats, columns: Floats, keys: Entries, row_mask: np.uint64) -> None:
    """Transpose, and make integers that sort as the values do, with the row in their lowest bits."""
    for first in range(0, len(X), 256):
        for term in range(X.shape[1]):
            for row in range(first, min(first + 256, len(X))):
                value = X[row, term] + 0.0  # Minus zero becomes zero.
                bits = np.float64(value).view(np.uint64)
                columns[term, row] = value
                keys[term, row] = (~bits if value < 0 else bits | _SIGN) & ~row_mask | np.uint64(row)


@kernel("b1(u8[::1], f8[::1], u8)")
def _rank(keys: Entries, column: Floats, row_mask: np.uint64) -> bool:
    """Turn keys into entries in place, and say whether they were in order."""
    rank, previous, ordered = np.uint64(0), column[keys[0] & row_mask], True
    for position in range(len(keys)):
        row = keys[position] & row_mask
        rank += np.uint64(column[row] != previous)
        ordered &= column[row] >= previous
        previous = column[row]
        keys[position] = rank << ROW_BITS | row
    return ordered
