"""Dates and times. Cells are grouped by shape, and polars reads each shape with one exact pattern."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.tables.errors import Mask
from ordinate.tables.types.numbers import matches

Times = NDArray[np.datetime64]
ORDERS = ("dmy", "mdy")
LAST_TWO_DIGIT_YEAR = 2049
_MOST_SHAPES = 40
_LONGEST_CELL = 64
_NOT_A_TIME = np.datetime64("NaT", "us")

# English, French, German and Spanish; the first spelling is the one that polars reads.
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
_MONTH_NAMES = {name: names[:3] for names in _MONTHS for name in names.split()}
_MONTH = f"(?:{'|'.join(names[:3] for names in _MONTHS)})"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche)[.,]? "
_RECENT_YEAR = "((?:19|20)[0-9]{2})"
_QUARTER = f"^(?:{_RECENT_YEAR}[ -]?[qt]#|[qt]#[ -]{_RECENT_YEAR})$"
_NUMBERED_MONTH = f"^{_RECENT_YEAR}-?m([01][0-9])$"

# Applied in turn to lower-case cells that have words; then the month names are replaced.
_REWRITES = (
    (r"\s+", " "),
    (_WEEKDAY, ""),
    *((_QUARTER.replace("#", str(at + 1)), f"${{1}}${{2}}-{3 * at + 1:02}") for at in range(4)),
    (_NUMBERED_MONTH, "${1}-${2}"),
    (r"([0-9])(?:st|nd|rd|th|er)\b", "${1}"),
    (r",|\b(?:at|à|de) ", ""),
)
_ANY_MONTH = rf"[ ./-]*({'|'.join(sorted(_MONTH_NAMES, key=len, reverse=True))})[ ./-]*"

_N, _NN, _YEAR = "[0-9]{1,2}", "[0-9]{2}", "[12][0-9]{3}"
_FULL_YEAR = "[0-9]{4}"
# A shape pairs a regex with a strftime pattern, in which %1 and %2 are day and month in either order.
_DATES = (
    *((f"{_FULL_YEAR}[{s}]{_N}[{s}]{_N}", f"%Y{s}%m{s}%d") for s in "-/."),
    *((f"{_N}{s}{_N}{s}{_FULL_YEAR}", f"%1{s}%2{s}%Y") for s in "/-"),
    *((f"{_N}{s}{_N}{s}{_NN}", f"%1{s}%2{s}%y") for s in "/-"),
    (f"{_N}[.]{_N}[.]{_FULL_YEAR}", "%d.%m.%Y"),
    (f"{_NN}[.]{_NN}[.]{_NN}", "%d.%m.%y"),
    (f"{_N} {_MONTH} {_FULL_YEAR}", "%d %b %Y"),
    (f"{_N} {_MONTH} {_NN}", "%d %b %y"),
    *((f"{_MONTH} {_N}{s}{_FULL_YEAR}", f"%b %d{s}%Y") for s in " -/"),
    (f"{_FULL_YEAR} {_MONTH} {_N}", "%Y %b %d"),
)
_SECONDS = (("", ""), (f":{_NN}", ":%S"), (f":{_NN}[.][0-9]{{1,9}}", ":%S%.f"))
_TIMES = (
    *((f"{_N}:{_NN}{shape}", f"%H:%M{pattern}") for shape, pattern in _SECONDS),
    *((f"{_N}:{_NN}{shape} ?[ap]m", f"%I:%M{pattern} %p") for shape, pattern in _SECONDS),
    (f"{_N}h{_NN}", "%Hh%M"),
)
_ZONES = (("", ""), ("z", "z"), (" utc", " utc"), (" gmt", " gmt"), (f" ?[+-]{_NN}(?::?{_NN})?", " %#z"))
_WHOLE = (
    *((f"{_YEAR}{s}{_NN}", f"%Y{s}%m") for s in "-/"),
    (f"{_N}/{_YEAR}", "%m/%Y"),
    (f"{_MONTH} {_YEAR}", "%b %Y"),
    (f"{_YEAR} {_MONTH}", "%Y %b"),
    (f"{_YEAR}{_NN}{_NN}", "%Y%m%d"),
    *((f"{_YEAR}{_NN}{_NN}t[0-9]{{6}}{zone}", f"%Y%m%dt%H%M%S{zone}") for zone in ("", "z")),
)
_SIXTY = "[0-5][0-9]"
_CLOCK = (
    f"^([0-9]{{1,3}})(?:[:h]({_SIXTY})(?::({_SIXTY}(?:[.][0-9]+)?))?|[.]({_SIXTY})[.]({_SIXTY})) ?([ap]m)?$"
)


def _either(shapes: tuple[tuple[str, str], ...]) -> str:
    return f"(?:{'|'.join(pattern for pattern, _ in shapes)})"


_ANY_SHAPE = f"^(?:{_either(_DATES)}(?:[t ]{_either(_TIMES)}{_either(_ZONES)})?|{_either(_WHOLE)})$"
_SPELT_OUT = (
    rf"^(?:[a-z]+[.,]? )?(?:[0-9]{{1,4}}(?:st|nd|rd|th|er| de)?)?{_ANY_MONTH}(?:de )?[0-9][^;|\t]{{0,30}}$"
)
_LIKE_A_TIME = re.compile(
    f"{_ANY_SHAPE}|{_CLOCK}|{_SPELT_OUT}|{_QUARTER.replace('#', '[1-4]')}|{_NUMBERED_MONTH}"
)


def looks_like_time(cell: str) -> bool:
    """Whether one stripped cell has the form of a date or of a time of day."""
    return _LIKE_A_TIME.match(" ".join(cell[:_LONGEST_CELL].lower().replace(",", " ").split())) is not None


def order_of(date_format: str | None) -> str | None:
    """The order of day and month that a strftime pattern starts with."""
    fields = "".join(re.findall("%-?([dmyY])", date_format or ""))
    return {"dm": "dmy", "md": "mdy"}.get(fields[:2])


@dataclass(frozen=True)
class TimeScan:
    """A column of text read as dates under each order of day and month; NaT where it is not one."""

    text: pl.Series
    by_order: dict[str, Times]
    short_years: bool = False
    year_may_lead: bool = False
    """Cells such as 24-01-05 make a tighter run of dates with the year first."""

    @property
    def dated(self) -> Mask:
        return ~(np.isnat(self.by_order["dmy"]) & np.isnat(self.by_order["mdy"]))

    def signs_of(self, order: str) -> int:
        """How many cells are dates under this order alone."""
        other = ORDERS[1 - ORDERS.index(order)]
        return int(np.count_nonzero(~np.isnat(self.by_order[order]) & np.isnat(self.by_order[other])))

    def twofold(self) -> Mask:
        """The cells, such as 03/04/2024, that are one date or another."""
        first, second = self.by_order.values()
        return np.asarray((first < second) | (first > second))


def scan_times(text: pl.Series, date_format: str | None = None) -> TimeScan:
    """Read stripped cells, by `date_format` where they fit it and else by their shape."""
    given = _read_as_told(text, date_format) if date_format else np.full(len(text), _NOT_A_TIME)
    by_order = {order: given.copy() for order in ORDERS}
    short_years = year_may_lead = False
    for rows, cells, pattern in _shapes(text, np.isnat(given) & text.is_not_null().to_numpy()):
        day_first = _read(cells, pattern.replace("%1", "%d").replace("%2", "%m"))
        month_first = (
            _read(cells, pattern.replace("%1", "%m").replace("%2", "%d")) if "%1" in pattern else day_first
        )
        by_order["dmy"][rows], by_order["mdy"][rows] = day_first, month_first
        short_years |= "%y" in pattern
        if "%2-%y" in pattern:
            year_may_lead |= _tighter(
                _read(cells, pattern.replace("%1-%2-%y", "%y-%m-%d")), day_first, month_first
            )
    return TimeScan(text, by_order, short_years, year_may_lead)


def _tighter(times: Times, *rivals: Times) -> bool:
    spans = [np.ptp(rival) for rival in rivals if not np.isnat(rival).any()]
    return not np.isnat(times).any() and all(np.ptp(times) < span for span in spans)


def _shapes(text: pl.Series, unread: Mask) -> Iterator[tuple[Mask, pl.Series, str]]:
    """Each shape that occurs: its rows, its cells and its strftime pattern."""
    cells = text.str.to_lowercase()
    shaped = matches(cells, _ANY_SHAPE)
    if (unread & ~shaped).any():
        cells = _respell(cells)
        shaped = matches(cells, _ANY_SHAPE)
    unread = unread & shaped
    for _ in range(_MOST_SHAPES):
        if not unread.any():
            return
        shape, pattern = _shape_of(cells[int(unread.argmax())])
        rows = unread & matches(cells, f"^{shape}$")
        unread &= ~rows
        yield rows, cells.filter(rows), pattern


def _respell(cells: pl.Series) -> pl.Series:
    for pattern, replacement in _REWRITES:
        cells = cells.str.replace_all(pattern, replacement)
    cells = cells.str.replace(_ANY_MONTH, " ${1} ").str.replace_many(
        [f" {name} " for name in _MONTH_NAMES], [f" {month} " for month in _MONTH_NAMES.values()]
    )
    return cells.str.strip_chars()


def _shape_of(cell: str) -> tuple[str, str]:
    dates = [(shape, pattern) for shape, pattern in _DATES if re.match(shape, cell)]
    timed = (
        (date + join + time + zone, date_pattern + join + time_pattern + zone_pattern)
        for date, date_pattern in dates
        for join in ("t" if re.search("[0-9]t[0-9]", cell) else " ")
        for time, time_pattern in _TIMES
        for zone, zone_pattern in _ZONES
    )
    return next(
        found for shapes in (dates, timed, _WHOLE) for found in shapes if re.fullmatch(found[0], cell)
    )


def _read(cells: pl.Series, pattern: str) -> Times:
    if "%d" not in pattern and ("%m" in pattern or "%b" in pattern.lower()) and "%e" not in pattern:
        cells, pattern = cells + "|1", pattern + "|%d"
    times = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).dt.replace_time_zone(
        None
    )
    if "%y" in pattern:
        times = times.zip_with((times.dt.year() <= LAST_TWO_DIGIT_YEAR), times.dt.offset_by("-100y"))
    return times.to_numpy()


def _read_as_told(text: pl.Series, date_format: str) -> Times:
    try:
        times = _read(text, date_format)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        detail = (
            f"`date_format` {quote(date_format)} is not a whole strftime pattern, such as %d/%m/%Y %H:%M."
        )
        raise InvalidInput(detail) from error
    # %Y also takes the two digits of a short year, as a date in antiquity.
    return np.where(in_range(times, datetime(100, 1, 1)), times, _NOT_A_TIME)


def in_range(times: Times, earliest: datetime = datetime.min) -> Mask:
    """Which times have a year of at most four digits."""
    return np.asarray((times >= np.datetime64(earliest, "s")) & (times <= np.datetime64(datetime.max, "s")))


def read_clock(text: pl.Series) -> NDArray[np.float64]:
    """Times of day and durations, such as 18:30, as hours; NaN where a cell is neither."""
    *parts, half = text.str.to_lowercase().str.extract_groups(_CLOCK).struct.unnest()
    hours, *smaller = (part.cast(pl.Float64).to_numpy() for part in parts)
    if half.null_count() < len(half):
        on_dial = np.where(hours <= 12, hours % 12 + 12 * matches(half, "pm"), np.nan)
        hours = np.where(half.is_null().to_numpy(), hours, on_dial)
    seconds = np.nan_to_num(np.array(smaller)).T @ np.array([60.0, 1.0, 60.0, 1.0])
    return np.asarray(hours + seconds / 3600)
