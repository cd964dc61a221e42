"""xlsx, xls and ods."""

from dataclasses import dataclass
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from ordinate.errors import InvalidInput
from ordinate.tables.cells.numbers import matches
from ordinate.tables.columns import match_key, quote, quote_all
from ordinate.tables.faults import Mask, check_shape, library_errors
from ordinate.tables.formats.layout import HEAD_RECORDS, find_layout
from ordinate.tables.formats.margins import trim
from ordinate.tables.formats.sheet_bounds import check_workbook
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted

# How the library writes a numeric cell. Text such as 01234 or 1.250 differs, and keeps its meaning.
_AS_A_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:[.][0-9]*[1-9])?$"
_THOUSANDS_OR_NOT = r"^-?[1-9][0-9]{0,2}[.][0-9]{3}$"
_DAY_ZERO = "1899-12-31 "


@dataclass(frozen=True)
class _Sheet:
    book: fastexcel.ExcelReader
    name: str

    def load(self, dtype: Literal["string", "float", "datetime"]) -> fastexcel.ExcelSheet:
        return self.book.load_sheet(self.name, header_row=None, dtypes=dtype)


def read_workbook(data: bytes, wanted: Wanted) -> Grid:
    """The table on the sheet that `sheet` names, or else on the first visible one that has a table."""
    with library_errors("workbook"):
        if data.startswith(b"PK"):
            check_workbook(data, wanted.limits)
        book = fastexcel.read_excel(data)
        sheet, loaded = _choose_sheet(book, wanted)
        check_shape(loaded.height, loaded.width, wanted.limits)
        text = loaded.to_polars()
        # As text, numbers are rounded to nine places, so they are loaded again as they are.
        numbers = sheet.load("float").to_polars()
        numeric = _numeric_cells(sheet, text, wanted)
    layout = find_layout(
        [[cell or "" for cell in row] for row in text.head(HEAD_RECORDS).iter_rows()], wanted
    )
    body = slice(layout.start, None)
    columns = [
        _cells(name, written[body], values[body], mask[body])
        for name, written, values, mask in zip(layout.names, text, numbers, numeric, strict=False)
    ]
    grid = Grid(columns, text.height - layout.start, Dialect("workbook", marked_utf8=True), layout.notes)
    if len(book.sheet_names) > 1 and wanted.options.sheet is None:
        message = (
            f"The sheet {quote(sheet.name)} was read. `sheet` chooses among {quote_all(book.sheet_names)}."
        )
        grid = grid.noting("sheet", message)
    empty = np.logical_and.reduce([cells.blank() for cells in columns])
    return trim(grid, layout, np.where(empty, 0, len(columns)), wanted)


def _choose_sheet(book: fastexcel.ExcelReader, wanted: Wanted) -> tuple[_Sheet, fastexcel.ExcelSheet]:
    names, asked = book.sheet_names, wanted.options.sheet
    if asked is not None:
        names = [name for name in names if match_key(name) == match_key(asked)]
        if not names:
            detail = f"The workbook has no sheet {quote(asked)}. It has {quote_all(book.sheet_names)}."
            raise InvalidInput(detail, code="unknown_sheet")
    lesser = []
    for sheet in (_Sheet(book, name) for name in names):
        loaded = sheet.load("string")
        if loaded.visible == "visible" and loaded.width > 1 and loaded.height > 1:
            return sheet, loaded
        lesser.append((sheet, loaded))
    return max(lesser, key=lambda each: (each[1].height > 0, each[1].visible == "visible"))


def _numeric_cells(sheet: _Sheet, text: pl.DataFrame, wanted: Wanted) -> list[Mask]:
    """For each column, the cells that hold numbers rather than text."""
    numeric = [matches(column, _AS_A_NUMBER) for column in text]
    commas = wanted.options.decimal == "," or any(column.str.contains("[0-9],[0-9]").any() for column in text)
    if commas and any(column.str.contains(_THOUSANDS_OR_NOT).any() for column in text):
        # The text 1.299 may mean 1299 here. Only a true number can be loaded as a date.
        for mask, column, dates in zip(numeric, text, sheet.load("datetime").to_polars(), strict=True):
            mask &= ~(matches(column, _THOUSANDS_OR_NOT) & dates.is_null().to_numpy())
    return numeric


def _cells(name: str, text: pl.Series, values: pl.Series, numeric: Mask) -> Cells:
    values = pl.Series(np.where(numeric, values.to_numpy(), np.nan), nan_to_null=True)
    if values.count() == text.count():
        return Cells(name, values)
    text = text.str.strip_prefix(_DAY_ZERO)  # A time of day.
    return Cells(name, values if values.count() else None, text)
