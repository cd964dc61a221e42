"""One cell of a trained column, without polars, for requests that are too small to repay a data frame.

The rules are those that read a whole column. A cell that is wrong, or whose meaning may depend on the
others, is `Unsettled`: its request goes to the table reader, which decides and words the refusal.
"""

import re
from datetime import date
from math import isfinite, nan
from typing import Any

from ordinate.tables.columns import CLOCK, Column, level_text, match_key
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.durations import as_hours
from ordinate.tables.types.levels import level_of, truth_of
from ordinate.tables.types.number_forms import Notation, marks_of, presumed_mark, split_number, value_of
from ordinate.tables.types.time_forms import DAY, SECOND, pattern_of, read_day_number, shape_of, time_form
from ordinate.tables.types.zones import correction

_NESTED = (list, dict)
_EPOCH = date(1970, 1, 1).toordinal()
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(?:\.[0-9]{1,30})?").fullmatch


class Unsettled(Exception):
    """Only the table reader can say what the cell means."""


class CellReader:
    """Reads one column's cells, and remembers none. A number must fit the decimal mark `mark`."""

    def __init__(self, column: Column, mark: str, separator: str | None) -> None:
        self._reading = reading = column.reading
        self._mark, self._separator = mark, separator
        self._missing = {spelling.lower() for spelling in reading.missing}
        self._missing_levels = set(map(match_key, reading.missing))
        self._has_form = not reading.date_format or pattern_of(reading.date_format) is not None
        self._notation = Notation(reading.unit, reading.scaled, reading.flagged)
        is_special = reading.truth or reading.unit in (CLOCK, "%")
        self._takes_plain = not is_special and mark == "." == self._presumed_mark(".")

    def level(self, cell: Any) -> str | None:
        if cell is None:
            return None
        # polars and Python write a very large or very small float in different ways.
        if type(cell) in _NESTED or (type(cell) is float and cell and not 1e-4 < abs(cell) < 1e15):
            raise Unsettled
        return level_of(cell, self._reading, self._missing_levels)

    def number(self, cell: Any) -> float:
        if type(cell) is str and self._takes_plain and _PLAIN_NUMBER(cell):
            return float(cell)
        if type(cell) in (int, float):
            return float(cell)
        text, reading = self._filled_text(cell), self._reading
        if text is None:
            return nan
        value: float | None
        if reading.unit == CLOCK:
            value = as_hours(text)
        else:
            value = truth_of(text) if reading.truth or reading.domain == "binary" else None
            if value is None and not reading.truth:
                value = self._written_number(text)
        if value is None or not isfinite(value):
            raise Unsettled
        return value

    def time(self, cell: Any) -> float:
        """Seconds since 1970."""
        text, reading = self._filled_text(cell), self._reading
        if text is None:
            return nan
        written = read_day_number(text) if reading.day_numbers else None
        time, offset = self._written_time(text) if written is None else (int(written), None)
        amount = correction(time, offset, reading, None)
        if amount is None:
            raise Unsettled
        return float(time + amount) / SECOND

    def _written_time(self, text: str) -> tuple[int, int | None]:
        reading = self._reading
        form = time_form(shape_of(text), reading.date_format)
        if not (form and self._has_form):
            raise Unsettled
        if not reading.date_order and (form.has_either_order or form.year_may_lead):
            raise Unsettled
        year, month, day, time, offset, valid = form.fields(lambda span: int(text[span]), reading.date_order)
        if not valid or year in (date.min.year, date.max.year):
            raise Unsettled
        try:
            days = date(year, month, day).toordinal() - _EPOCH
        except ValueError:
            raise Unsettled from None
        return days * DAY + time, offset

    def _filled_text(self, cell: Any) -> str | None:
        if cell is None:
            return None
        if type(cell) in _NESTED:
            raise Unsettled
        text = cell.strip(" ") if type(cell) is str else level_text(cell) or ""
        if is_missing(text) or text.lower() in self._missing:
            if "nan" in text.lower():
                raise Unsettled  # A blank in a file, but refused in JSON.
            return None
        return text

    def _written_number(self, text: str) -> float | None:
        parts = split_number(text, self._notation)
        if parts is None:
            return None
        body, form = parts
        marks = marks_of(body)
        if form.unit not in (None, self._reading.unit) or self._mark not in marks:
            return None
        if len(marks) > 1 and ("." in body or "," in body):
            presumed = "." if form.shows_point else self._presumed_mark("." if "." in body else ",")
            if presumed != self._mark:
                return None
        value = value_of(body, form, self._mark)
        return None if self._reading.unit == "%" and not form.unit and abs(value) > 1 else value

    def _presumed_mark(self, written: str) -> str | None:
        return presumed_mark(written, self._reading.unit, self._reading, self._separator)
