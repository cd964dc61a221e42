"""Columns of digits that are no quantities: codes, compact dates and a spreadsheet's day numbers."""

import re
from dataclasses import replace

import polars as pl

from ordinate.formatting import quote
from ordinate.tables.columns import Column, Reading
from ordinate.tables.grid import Cells
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.convert import filled_text, holds_times
from ordinate.tables.types.inferred_column import Inferred, as_category, column_note
from ordinate.tables.types.numbers import matches
from ordinate.tables.types.times import scan_times

_FIRST_CELLS = 200
_DAY_NUMBERS = (20_000, 70_000)  # 1954 to 2091
_DATE_NAME = re.compile(r"(?i)(?:date|datum|fecha)(?![a-z])|^(?:date|datum|fecha)|^(?:day|jour|日期|日付)$")
_NO_DATE_NAME = re.compile(r"(?i)(?<![a-z])to.?date|(?:candi|man)date")
_TIME_NAME = re.compile(
    r"(?i)y{2}.?mm|ymd|^data$|дата|(?<![a-z])(?:day|jour|dt|month|period|time|timestamp|zeit)"
)
_LONG_CODE = "^[0-9]{16,}$"
_EPOCH_TIME = "^[12][0-9]{15}(?:[0-9]{3})?$"  # Microseconds or nanoseconds since 1970.


def long_codes(cells: Cells, reading: Reading) -> Inferred | None:
    """Whole numbers with more digits than a float holds, unless they are rounded amounts or times."""
    sent = cells.as_sent
    if sent.dtype.is_integer():
        if not (sent.cast(pl.Float64) >= 1e15).any():
            return None
    elif sent.dtype != pl.String or not sent.str.contains("[0-9]{16}").any():
        return None
    text = filled_text(cells, reading).drop_nulls()
    if not matches(text, "^[0-9]+$").all():
        return None
    distinct = text.unique()
    merges = distinct.cast(pl.Float64).n_unique() < len(distinct)
    are_times = matches(distinct, _EPOCH_TIME).all() and 2 * len(distinct) > len(text)
    if merges or (matches(distinct, _LONG_CODE).all() and not (are_times or matches(distinct, "00$").all())):
        return as_codes(cells, reading, "has numbers of 16 digits or more")
    return None


def exponent_codes(cells: Cells, reading: Reading, sample: set[str]) -> Inferred | None:
    """No program writes a column of numbers as 10E100, 11E101: it gives a point or a sign."""
    if not sample or not all(re.fullmatch("[0-9]{2,}E[0-9]{2,}", cell) for cell in sample):
        return None
    return as_codes(cells, reading, f"has only cells like {quote(min(sample))}")


def as_codes(cells: Cells, reading: Reading, cause: str = "has leading zeros") -> Inferred:
    others = cells.written().filter(~matches(cells.written(), "^[0-9]+$")).drop_nulls().unique()
    blanks = sorted({cell.strip() for cell in others if cell.strip() and is_missing(cell.strip())})
    message = f"{cause}, so it is a category of codes. `types` can make it a number."
    reading = replace(reading, missing=(*reading.missing, *blanks))
    return as_category(cells, reading, column_note(cells, "codes", message))


def digits_as_dates(cells: Cells, reading: Reading) -> Inferred | None:
    """20240131 and 45322 are numbers, unless their column is named as a date or `date_format` fits."""
    if _NO_DATE_NAME.search(cells.name):
        return None
    is_date = _DATE_NAME.search(cells.name)
    if is_date and (inferred := day_numbers(cells, reading)):
        return inferred
    if not (is_date or _TIME_NAME.search(cells.name) or re.fullmatch("(?:%.)+", reading.date_format or "")):
        return None
    if not matches(cells.take(slice(_FIRST_CELLS)).written(), "[0-9]{6}").any():
        return None
    text = filled_text(cells, reading)
    if not text.str.contains("^[0-9]{6,14}$").all() or text.str.len_bytes().drop_nulls().n_unique() != 1:
        return None
    found = scan_times(text, reading)
    if found.dated.sum() < text.count():
        return None
    return Inferred(Column(cells.name, "datetime", reading), found)


def day_numbers(cells: Cells, reading: Reading) -> Inferred | None:
    """A spreadsheet's dates that have lost their format, perhaps among some that have not."""
    if holds_times(cells):
        return None
    text = filled_text(cells, reading)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).drop_nulls()
    if not len(numbers) or not numbers.is_between(*_DAY_NUMBERS).all():
        return None
    reading = replace(reading, day_numbers=True)
    message = (
        "holds a spreadsheet's day numbers, read as dates: 45292 is 2024-01-01. `types` can change that."
    )
    note = column_note(cells, "serial_dates", message)
    return Inferred(Column(cells.name, "datetime", reading), scan_times(text, reading), note)
