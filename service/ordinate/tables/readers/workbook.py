"""xlsx, xlsb, xls and ods."""

from collections.abc import Sequence
from datetime import time, timedelta
from typing import Any

import numpy as np
import polars as pl

from ordinate.errors import InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.tables.columns import match_key
from ordinate.tables.errors import Unreadable, check_expanded
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted
from ordinate.tables.layout.header import find_layout
from ordinate.tables.layout.rows import Body, table_rows
from ordinate.tables.layout.typed_rows import Block
from ordinate.tables.readers.sheets import Sheet, Workbook, as_duration, as_text

_NUMBERS = {int, float}
_LARGEST_WHOLE = 2**53


def read_workbook(data: bytes, wanted: Wanted) -> Grid:
    """The table on one sheet."""
    options = wanted.options
    sheet, names = choose_sheet(data, wanted)
    layout = find_layout(sheet.head(options), wanted)
    first_line = max(layout.first_line, sheet.line)
    end = options.last_line - sheet.line + 1 if options.last_line else None
    rows = sheet.rows[first_line - sheet.line : end]
    columns = [_cells(name, [row[at] for row in rows]) for at, name in enumerate(layout.names)]
    check_expanded(sum(cells.text_bytes() for cells in columns), wanted.limits)
    lines = np.arange(first_line, first_line + len(rows))
    grid = Grid(columns, len(rows), Dialect("workbook", marked_utf8=True), lines=lines)
    if len(names) > 1 and options.sheet is None:
        message = f"The sheet {quote(sheet.name)} was read. `sheet` chooses among {quote_all(names)}."
        grid = grid.noting("sheet", message)
    empty = np.logical_and.reduce([cells.blank() for cells in columns])
    return table_rows(Body(grid, np.full(len(rows), len(columns)), empty), layout, wanted)


def choose_sheet(data: bytes, wanted: Wanted) -> tuple[Sheet, list[str]]:
    """The sheet that `sheet` names, or else the first that is most like a table; and every sheet's name."""
    book, asked = Workbook(data, wanted.limits), wanted.options.sheet
    if asked is not None:
        for name in book.names:
            if match_key(name) == match_key(asked):
                return book.sheet(name), book.names
        detail = f"The workbook has no sheet {quote(asked)}. It has {quote_all(book.names)}."
        raise InvalidInput(detail, code="unknown_sheet", options=["sheet"])
    best = None
    most: tuple[bool, ...] = ()
    for name in book.names:
        sheet = book.sheet(name)
        merit = _merit(sheet, name in book.visible, wanted)
        if best is None or merit > most:
            best, most = sheet, merit
        if all(merit):
            break
    if best is None:
        raise Unreadable("The workbook has no sheet of cells.", code="empty_table")
    return best, book.names


def _merit(sheet: Sheet, is_visible: bool, wanted: Wanted) -> tuple[bool, ...]:
    """A cover or a page of notes has no rows of values, and at predict lacks the model's columns."""
    records = sheet.head(wanted.options)
    if wanted.predicting:
        is_table = any(wanted.names.issubset(map(match_key, record.cells)) for record in records)
    else:
        block = Block(records)
        is_table = len(block.run) > 1 and block.fill > 1
    return bool(records), is_visible, is_table, is_table or (len(records) > 1 and len(records[0].cells) > 1)


def _cells(name: str, values: Sequence[Any]) -> Cells:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= _NUMBERS:
        numbers = pl.Series(values, dtype=pl.Float64).fill_nan(None)
        # A sheet stores every number as a float, but an id of 1001 is not 1001.0.
        is_whole = ((numbers == numbers.floor()) & (numbers.abs() < _LARGEST_WHOLE)).all()
        return Cells(name, numbers.cast(pl.Int64) if is_whole else numbers)
    if kinds & {time, timedelta}:
        values = list(map(as_duration, values))
    text = pl.Series(list(map(as_text, values)), dtype=pl.String)
    if not kinds & _NUMBERS:
        return Cells(name, text=text)
    typed = [each if type(each) in _NUMBERS else None for each in values]
    return Cells(name, pl.Series(typed, dtype=pl.Float64), text)
