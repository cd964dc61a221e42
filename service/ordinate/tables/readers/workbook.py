"""xlsx, xls and ods."""

import numpy as np
import polars as pl

from ordinate.formatting import quote, quote_all
from ordinate.tables.errors import library_errors
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted
from ordinate.tables.layout.footnotes import empty_rows, trim
from ordinate.tables.layout.header import find_layout
from ordinate.tables.layout.outline import HEAD_RECORDS
from ordinate.tables.readers.sheet_bounds import check_workbook
from ordinate.tables.readers.sheets import Sheet, load_sheet
from ordinate.tables.readers.xls import load_xls

_DAY_ZERO = "1899-12-31 "


def read_workbook(data: bytes, wanted: Wanted) -> Grid:
    """The table on one sheet."""
    sheet = _load(data, wanted)
    head = [[cell or "" for cell in row] for row in sheet.text.head(HEAD_RECORDS).iter_rows()]
    layout = find_layout(head, wanted)
    columns = [
        _cells(name, text.slice(layout.start), numbers.slice(layout.start))
        for name, text, numbers in zip(layout.names, sheet.text, sheet.numbers, strict=False)
    ]
    grid = Grid(
        columns, sheet.text.height - layout.start, Dialect("workbook", marked_utf8=True), layout.notes
    )
    if len(sheet.all_names) > 1 and wanted.options.sheet is None:
        message = (
            f"The sheet {quote(sheet.name)} was read. `sheet` chooses among {quote_all(sheet.all_names)}."
        )
        grid = grid.noting("sheet", message)
    empty = empty_rows(sheet.text.slice(layout.start))
    return trim(grid, layout, np.where(empty, 0, len(columns)), wanted)


def _load(data: bytes, wanted: Wanted) -> Sheet:
    if not data.startswith(b"PK"):
        return load_xls(data, wanted.options, wanted.limits)
    with library_errors("workbook"):
        check_workbook(data, wanted.limits)
    return load_sheet(data, wanted.options, wanted.limits)


def _cells(name: str, text: pl.Series, numbers: pl.Series) -> Cells:
    if numbers.count() == text.count():
        return Cells(name, numbers)
    return Cells(
        name, numbers if numbers.count() else None, text.str.strip_prefix(_DAY_ZERO)
    )  # Times of day.
