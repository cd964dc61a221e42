"""CSV and its kin."""

import numpy as np

from ordinate.tables.columns import match_key
from ordinate.tables.errors import Unreadable, check_shape
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted, number_repeats
from ordinate.tables.layout.footnotes import empty_rows, trim
from ordinate.tables.layout.header import find_layout
from ordinate.tables.readers.plain_numbers import as_plain_numbers
from ordinate.tables.readers.records import split_rows, with_doubled_quotes
from ordinate.tables.readers.separators import read_head
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.numbers import possible_marks

_SAMPLED_CELLS = 300


def read_delimited(data: bytes, wanted: Wanted, *, marked_utf8: bool) -> Grid:
    """The columns of UTF-8 text."""
    data = with_doubled_quotes(data)
    head = read_head(data, wanted)
    layout = find_layout(head.records, wanted)
    if not layout.names:
        raise Unreadable("The file is empty.", code="empty_table")
    check_shape(0, len(layout.names), wanted.limits)
    start, separator = head.offsets[layout.start], head.splitter.separator
    doubted = wanted.trained_on_commas or _may_have_commas(data, start, separator)
    marks = _marks_shown(head.records[layout.start :]) if doubted else frozenset[str]()
    mark = wanted.options.decimal or (min(marks) if len(marks) == 1 else None if doubted else ".")
    rows = split_rows(data, start, head.splitter, len(layout.names), wanted.limits)
    empty, columns = empty_rows(rows.text), []
    for at, (name, distinct) in enumerate(zip(layout.names, number_repeats(layout.names), strict=True)):
        text = rows.text.drop_in_place(str(at))  # Its memory is free once it is converted.
        values = None if match_key(distinct) in wanted.as_text else as_plain_numbers(text, mark)
        columns.append(Cells(name, text=text) if values is None else Cells(name, values))
    if (mark or ".") not in marks and _has_fractions(columns, None if doubted else _SAMPLED_CELLS):
        marks |= {mark or "."}
    line_end = "\r\n" if data.endswith(b"\r\n", 0, head.offsets[1]) else "\n"
    dialect = Dialect("text", separator, marked_utf8=marked_utf8, line_end=line_end)
    grid = Grid(columns, len(rows.field_counts), dialect, layout.notes, marks)
    return trim(grid, layout, np.where(empty, 0, rows.field_counts), wanted)


def _may_have_commas(data: bytes, start: int, separator: str | None) -> bool:
    """Whether anything could cast doubt on reading 1.250 with a decimal point."""
    return separator == ";" or data.find(b'"' if separator == "," else b",", start) >= 0


def _has_fractions(columns: list[Cells], row_count: int | None) -> bool:
    """Whether a column of plain numbers shows the decimal mark that it was read with."""
    plain = (cells.values[:row_count].to_numpy() for cells in columns if cells.values is not None)
    return any((np.floor(values) < values).any() for values in plain)


def _marks_shown(records: list[list[str]]) -> frozenset[str]:
    """The decimal marks that columns of numbers show in the first rows."""
    marks = set()
    rows = records[: max(3, _SAMPLED_CELLS // max(map(len, records), default=1) if any(records) else 0)]
    for column in zip(*(row for row in rows if len(row) > 1 or len(rows[0]) == 1), strict=False):
        possible = [possible_marks(cell) for cell in map(str.strip, column) if not is_missing(cell)]
        if all(possible):
            marks |= {each[0] for each in possible if len(each) == 1}
    return frozenset(marks)
