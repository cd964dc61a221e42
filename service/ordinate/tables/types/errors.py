"""The ways in which cells are refused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.errors import MAX_LISTED_ERRORS, ErrorEntry, InvalidInput
from ordinate.formatting import quote

_OPTIONS = ("decimal", "date_format", "missing", "types", "first_line", "last_line")
_LONGEST_CELL = 100


class AmbiguousValue(InvalidInput):
    """A cell has two readings, and the table does not say which is meant. `option` would."""

    code = "ambiguous_value"

    def __init__(self, column: str, row: int, cell: str, doubt: str, fix: str, option: str) -> None:
        entry = _entry(column, row, cell, doubt)
        super().__init__(
            f"Column {quote(column)}, row {row}: {entry.message} {fix}", [entry], options=[option]
        )


@dataclass(frozen=True)
class UnreadCells:
    """The cells of one column that are not what the column holds."""

    column: str
    mask: Mask
    text: pl.Series
    reason: str

    def first_entries(self) -> Iterator[ErrorEntry]:
        for row in np.flatnonzero(self.mask)[:MAX_LISTED_ERRORS].tolist():
            yield _entry(self.column, row, self.text[row], self.reason)


class InvalidCells(InvalidInput):
    """Cells that cannot be read: the first few, and a count."""

    code = "invalid_cells"

    def __init__(self, unread: Sequence[UnreadCells], fix: str) -> None:
        earliest = sorted(unread, key=lambda cells: int(cells.mask.argmax()))[:MAX_LISTED_ERRORS]
        entries = [entry for cells in earliest for entry in cells.first_entries()]
        entries.sort(key=lambda entry: entry.row or 0)
        row, count = entries[0].row or 0, sum(int(cells.mask.sum()) for cells in unread)
        cause = f"Column {quote(earliest[0].column)}, row {row}: {entries[0].message}"
        if count > 1:
            cause += f" In all, {count} cells cannot be read."
        cause += f" {fix}"
        if sum(bool(cells.mask[row]) and not str(cells.text[row])[:1].isdigit() for cells in earliest) > 1:
            cause += " If that row holds units or starts a second table, give `first_line` or `last_line`."
        options = [name for name in _OPTIONS if f"`{name}`" in cause]
        super().__init__(cause, entries, options=options)


def _entry(column: str, row: int, cell: str, reason: str) -> ErrorEntry:
    return ErrorEntry(f"{quote(cell)} {reason}.", row, column, cell=cell[:_LONGEST_CELL])
