"""The ways in which a table is refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ordinate.arrays import Mask as Mask
from ordinate.errors import MAX_LISTED_ERRORS, ErrorEntry, InvalidInput, OrdinateError, TooLarge
from ordinate.formatting import quote
from ordinate.settings import Limits

if TYPE_CHECKING:
    import polars as pl


class Unreadable(InvalidInput):
    """The bytes are not a table."""

    code = "unreadable_table"


class Ambiguous(InvalidInput):
    """A cell has two readings, and the table does not say which is meant."""

    code = "ambiguous_value"

    def __init__(self, column: str, row: int, cell: str, doubt: str, fix: str) -> None:
        fault = ErrorEntry(f"{quote(cell)} {doubt}.", row, column)
        super().__init__(f"Column {quote(column)}, row {row}: {fault.message} {fix}", [fault])


@dataclass(frozen=True)
class Misfits:
    """The cells of one column that are not what the column holds."""

    column: str
    mask: Mask
    text: "pl.Series"
    complaint: str

    def first_faults(self) -> Iterator[ErrorEntry]:
        for row in np.flatnonzero(self.mask)[:MAX_LISTED_ERRORS].tolist():
            yield ErrorEntry(f"{quote(self.text[row])} {self.complaint}.", row, self.column)


class BadCells(InvalidInput):
    """Cells that cannot be read: the first few, and a count."""

    code = "invalid_cells"

    def __init__(self, misfits: Sequence[Misfits], fix: str) -> None:
        earliest = sorted(misfits, key=lambda found: int(found.mask.argmax()))[:MAX_LISTED_ERRORS]
        faults = sorted((f for found in earliest for f in found.first_faults()), key=lambda f: f.row or 0)
        count = sum(int(found.mask.sum()) for found in misfits)
        total = f" In all, {count} cells cannot be read." if count > 1 else ""
        first = f"Column {quote(earliest[0].column)}, row {faults[0].row}: {faults[0].message}"
        row = faults[0].row or 0
        if sum(bool(found.mask[row]) and not str(found.text[row])[:1].isdigit() for found in earliest) > 1:
            fix += " If that row holds units or starts a second table, delete it or split the file there."
        super().__init__(f"{first}{total} {fix}", faults)


@contextmanager
def library_errors(kind: str) -> Iterator[None]:
    """Turn whatever a parsing library raises, a Rust panic included, into `Unreadable`."""
    try:
        yield
    except (OrdinateError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        cause = quote(str(error).partition("\n")[0] or type(error).__name__)
        raise Unreadable(f"The {kind} is damaged or cut short ({cause}). Export it again.") from error


def check_shape(row_count: int, column_count: int, limits: Limits) -> None:
    """Refuse a table that has too many columns or cells."""
    if column_count > limits.max_columns:
        raise TooLarge(f"The table has more than {limits.max_columns} columns (ORDINATE_MAX_COLUMNS).")
    if row_count * column_count > limits.max_cells:
        raise TooLarge(f"The table has more than {limits.max_cells} cells (ORDINATE_MAX_CELLS).")


def check_expanded(size: int, limits: Limits) -> None:
    """Refuse a file that is too large once decompressed."""
    if size > limits.max_expanded_bytes:
        raise TooLarge(
            f"The file is over {limits.max_expanded_bytes} bytes after decompression "
            "(ORDINATE_MAX_EXPANDED_BYTES)."
        )
