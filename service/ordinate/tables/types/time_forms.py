"""How one date is written. A cell's shape, with every digit a zero, shows where each field stands."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ordinate.tables.types.durations import duration_parts

ORDERS = ("dmy", "mdy")
LAST_TWO_DIGIT_YEAR = 2049
LONGEST_DATE = 64
SECOND = 10**6
DAY = 86_400 * SECOND
_DAY_NUMBER = re.compile("[1-9][0-9]{4}(?:[.,][0-9]+)?")
_DAY_NUMBER_OF_1970 = 25_569
_ZEROS = str.maketrans("123456789", "0" * 9)

# English, French, German and Spanish.
_MONTHS = (
    "jan january janv janvier januar ene enero",
    "feb february fév févr février fev fevr fevrier februar febrero",
    "mar march mars mär märz mrz marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juin juni junio",
    "jul july juil juillet juli julio",
    "aug august août aout ago agosto",
    "sep sept september septembre septiembre",
    "oct october octobre okt oktober octubre",
    "nov november novembre noviembre",
    "dec december déc décembre decembre dez dezember dic diciembre",
)
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}

# The parts of a pattern. Each is a regular expression over shapes.
_YEAR, _SHORT_YEAR, _ANY_YEAR = "(?P<year>0000)", "(?P<year>00)", "(?P<year>0000|00)"
_MONTH, _DAY = "(?P<month>00?)", "(?P<day>00?)(?:st|nd|rd|th|er)?"
_HOUR, _MINUTE, _SECOND = "(?P<hour>00?)", "(?P<minute>00)", "(?P<second>00)"
_FRACTION = "(?P<fraction>0{1,6})0{0,3}"
_HALF = "(?P<half>[ap]m)"
_OFFSET = "(?P<sign>[+-])(?P<offset_hours>00)(?::?(?P<offset_minutes>00))?"
_NAME = f"(?P<name>{'|'.join(_MONTH_NUMBERS)})"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche)"
_GAP = r"(?:[\s,./-]|de\s)*"
_ZONE = rf"(?:\s*(?:(?P<utc>z|utc|gmt)|{_OFFSET}))?"
_TIME = (
    rf"(?:(?:t|[\s,]+(?:(?:at|à)\s+)?){_HOUR}[:h]{_MINUTE}"
    rf"(?::{_SECOND}(?:[.,]{_FRACTION})?)?(?:\s*{_HALF})?{_ZONE})?"
)
_DATES = (
    f"{_YEAR}(?P<mark>[-/.]){_MONTH}(?P=mark){_DAY}",
    f"{_DAY}(?P<either_order>[-/]){_MONTH}(?P=either_order){_ANY_YEAR}",
    rf"{_DAY}\.{_MONTH}\.{_YEAR}",
    rf"(?P<day>00)\.(?P<month>00)\.{_SHORT_YEAR}",
    f"{_DAY}{_GAP}{_NAME}{_GAP}{_ANY_YEAR}",
    rf"{_NAME}{_GAP}{_DAY}[\s,/-]+{_YEAR}",
    f"{_YEAR}{_GAP}{_NAME}{_GAP}{_DAY}",
    f"{_YEAR}[年년] ?{_MONTH}[月월](?: ?{_DAY}[日일])?",
)
_COMPACT = f"{_YEAR}(?P<month>00)(?P<day>00)"
# These could be codes or quantities, so their year must be a likely one.
_TERSE_DATES = (
    f"{_YEAR}(?:[-/]|-?m)(?P<month>00)",
    f"{_MONTH}/{_YEAR}",
    f"{_NAME}{_GAP}{_YEAR}",
    f"{_YEAR}{_GAP}{_NAME}",
    rf"{_YEAR}[\s-]?[qt](?P<quarter>0)",
    rf"[qt](?P<quarter>0)[\s-]{_YEAR}",
    f"{_COMPACT}(?:[t :_-](?P<hour>00)(?::?{_MINUTE}(?::?{_SECOND})?)?{_ZONE})?",
)
# Seconds since 1970 have as many digits as these, but do not start with a recent year.
_DIGIT_RUNS = (f"{_YEAR}(?P<month>00)", f"{_COMPACT}(?P<hour>00)(?:{_MINUTE}{_SECOND}?)?")
_ANY_YEARS, _LIKELY_YEARS, _RECENT_YEARS = (1, 9999), (1000, 2999), (1850, 2099)
_LEADING_WEEKDAY = rf"(?:{_WEEKDAY}[.,]?\s+)?"
_PATTERNS = (
    *((date + _TIME, _ANY_YEARS) for date in _DATES),
    *((date, _LIKELY_YEARS) for date in _TERSE_DATES),
    *((date, _RECENT_YEARS) for date in _DIGIT_RUNS),
)
_DIRECTIVES = {
    "Y": _YEAR,
    "y": _SHORT_YEAR,
    "m": _MONTH,
    "d": _DAY,
    "b": _NAME,
    "B": _NAME,
    "H": _HOUR,
    "I": _HOUR,
    "M": "(?P<minute>00?)",
    "S": "(?P<second>00?)",
    "f": _FRACTION,
    "p": _HALF,
    "z": _OFFSET,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
}


class TimeFields(NamedTuple):
    """Integers for one cell, or arrays for many. `time` and `offset` are in microseconds."""

    year: Any
    month: Any
    day: Any
    time: Any
    offset: Any
    """None if the cell has none."""
    valid: Any
    """All but whether the calendar has that day."""


@dataclass(frozen=True)
class TimeForm:
    """What all cells of one shape share."""

    spans: dict[str, slice]
    words: dict[str, str]
    years: tuple[int, int]

    @property
    def has_either_order(self) -> bool:
        return "either_order" in self.words

    @property
    def has_short_year(self) -> bool:
        return bool(self.spans["year"].stop - self.spans["year"].start == 2)

    @property
    def year_may_lead(self) -> bool:
        """Whether it is three numbers of two digits, as 24/01/05 is, with the year taken to be last."""
        return self.has_short_year and self.spans.get("day") == slice(0, 2) and "month" in self.spans

    def fields(self, number_at: Callable[[slice], Any], order: str | None) -> TimeFields:
        """The arithmetic is the same for integers and for arrays of them."""
        numbers = {name: number_at(span) for name, span in self.spans.items()}
        year, month, day = numbers["year"], numbers.get("month"), numbers.get("day", 1)
        if self.has_short_year:
            year = year + 2000 - 100 * (year + 2000 > LAST_TWO_DIGIT_YEAR)
        if month is None:
            name = self.words.get("name")
            month = _MONTH_NUMBERS.get(name, 0) if name else 3 * numbers["quarter"] - 2
        elif order == "mdy" and self.has_either_order:
            month, day = day, month
        valid = (year >= self.years[0]) & (year <= self.years[1]) & (month >= 1) & (month <= 12)
        if "hour" not in numbers:
            return TimeFields(year, month, day, 0, None, valid)
        time, is_time = self._time(numbers)
        return TimeFields(year, month, day, time, self._offset(numbers), valid & is_time)

    def _time(self, numbers: dict[str, Any]) -> tuple[Any, Any]:
        hour, minute, second = numbers["hour"], numbers.get("minute", 0), numbers.get("second", 0)
        valid = (minute < 60) & (second <= 60)
        if half := self.words.get("half"):
            valid = valid & (hour >= 1) & (hour <= 12)
            hour = hour % 12 + (12 if half == "pm" else 0)
        time = ((hour * 60 + minute) * 60 + second) * SECOND
        if span := self.spans.get("fraction"):
            time = time + numbers["fraction"] * (SECOND // 10 ** (span.stop - span.start))
        # Instruments write the midnight that ends a day as 24:00.
        return time, valid & (time <= DAY)

    def _offset(self, numbers: dict[str, Any]) -> Any:
        if "sign" not in self.words:
            return 0 if "utc" in self.words else None
        minutes = numbers["offset_hours"] * 60 + numbers.get("offset_minutes", 0)
        return minutes * (-60 if self.words["sign"] == "-" else 60) * SECOND


def shape_of(cell: str) -> str:
    return cell[: LONGEST_DATE + 1].translate(_ZEROS)


@lru_cache(maxsize=4096)
def time_form(shape: str, date_format: str | None = None) -> TimeForm | None:
    """The form of `date_format` if the shape fits it, or else a usual one; None if it is no date."""
    if len(shape) > LONGEST_DATE or "00" not in shape:
        return None
    given = [(pattern, _ANY_YEARS)] if (pattern := pattern_of(date_format)) else []
    for pattern, years in (*given, *_PATTERNS):
        if found := re.fullmatch(_LEADING_WEEKDAY + pattern, shape, re.IGNORECASE):
            groups = {name: text.lower() for name, text in found.groupdict().items() if text}
            spans = {name: slice(*found.span(name)) for name, text in groups.items() if text.isdigit()}
            return TimeForm(spans, {name: groups[name] for name in groups.keys() - spans}, years)
    return None


@lru_cache(maxsize=256)
def pattern_of(date_format: str | None) -> str | None:
    """A strftime pattern as one over shapes; None if it has a rare directive, or lacks a year or month."""
    parts = []
    for directive, literal in re.findall("%-?(.?)|(.)", date_format or "", re.DOTALL):
        if literal.isdigit() or not (literal or directive in _DIRECTIVES):
            return None
        parts.append(r"\s?" if literal.isspace() else re.escape(literal) or _DIRECTIVES[directive])
    pattern = "".join(parts)
    names = re.findall(r"\?P<(\w+)>", pattern)
    is_whole = "year" in names and ("month" in names or "name" in names)
    return pattern if is_whole and len(set(names)) == len(names) else None


def looks_like_time(cell: str) -> bool:
    """Whether one stripped cell has the form of a date or of a time of day."""
    form = time_form(shape_of(cell))
    if form is None:
        return len(duration_parts(cell)) > 1
    if form.years == _RECENT_YEARS:
        return False
    return form.years == _ANY_YEARS or form.years[0] <= int(cell[form.spans["year"]]) <= form.years[1]


def read_day_number(cell: str) -> float | None:
    """A spreadsheet's count of days, as microseconds since 1970 to the nearest second."""
    if not _DAY_NUMBER.fullmatch(cell):
        return None
    return round((float(cell.replace(",", ".")) - _DAY_NUMBER_OF_1970) * 86_400) * SECOND


def order_of(date_format: str | None) -> str | None:
    """The order of day and month that a strftime pattern starts with."""
    fields = "".join(re.findall("%-?([dmyY])", date_format or ""))
    return {"dm": "dmy", "md": "mdy"}.get(fields[:2])
