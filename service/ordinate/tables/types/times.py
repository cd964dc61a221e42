"""A column of dates. Cells are grouped by shape, and each group is read at once by its `TimeForm`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.arrays import Counts, Indices, Mask
from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.tables.types.time_forms import (
    LAST_TWO_DIGIT_YEAR,
    LONGEST_DATE,
    ORDERS,
    TimeFields,
    TimeForm,
    pattern_of,
    time_form,
)
from ordinate.tables.types.time_forms import looks_like_time as looks_like_time

Times = NDArray[np.datetime64]
# Month names, weekdays and widths of fields multiply, but free text has a shape for each cell.
_MOST_SHAPES = 5000
_NOT_A_TIME = np.datetime64("NaT", "us")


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

    def evidence_for(self, order: str) -> int:
        """How many cells are dates under this order alone."""
        other = ORDERS[1 - ORDERS.index(order)]
        return int(np.count_nonzero(~np.isnat(self.by_order[order]) & np.isnat(self.by_order[other])))

    def ambiguous(self) -> Mask:
        """The cells, such as 03/04/2024, that are one date or another."""
        first, second = self.by_order.values()
        return np.asarray((first < second) | (first > second))


def scan_times(text: pl.Series, date_format: str | None = None) -> TimeScan:
    """Read stripped cells, by `date_format` where they fit it and else by their shape."""
    given: Times = np.full(len(text), _NOT_A_TIME)
    if date_format and not pattern_of(date_format):
        given = _strptime(text, date_format)
    by_order = {order: given.copy() for order in ORDERS}
    short_years = year_may_lead = False
    for rows, shape in _shapes(text, np.isnat(given)):
        if not (form := time_form(shape, date_format)):
            continue
        number_at = _number_reader(text.gather(rows))
        day_first = _times(form.fields(number_at, "dmy"))
        month_first = _times(form.fields(number_at, "mdy")) if form.has_either_order else day_first
        by_order["dmy"][rows], by_order["mdy"][rows] = day_first, month_first
        short_years |= form.has_short_year
        if form.has_either_order and shape.startswith("00-") and form.has_short_year:
            year_may_lead |= _tighter(
                _times(_year_first(form).fields(number_at, "dmy")), day_first, month_first
            )
    return TimeScan(text, by_order, short_years, year_may_lead)


def _shapes(text: pl.Series, unread: Mask) -> Iterator[tuple[Indices, str]]:
    """The commonest shapes, each with its rows."""
    shapes = text.str.head(LONGEST_DATE + 1).str.replace_many(list("123456789"), ["0"] * 9)
    cells = shapes.to_frame("shape").with_row_index("row").filter(unread).drop_nulls()
    groups = cells.group_by("shape").agg("row", pl.len()).sort("len", "shape", descending=True)
    groups = groups.head(_MOST_SHAPES)
    for shape, rows in zip(groups["shape"], groups["row"], strict=True):
        yield rows.to_numpy(), shape


def _number_reader(cells: pl.Series) -> Callable[[slice], Counts]:
    @cache
    def read(start: int, stop: int) -> Counts:
        return cells.str.slice(start, stop - start).cast(pl.Int64).to_numpy()

    return lambda span: read(span.start, span.stop)


def _times(fields: TimeFields) -> Times:
    months = ((fields.year - 1970) * 12 + fields.month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (fields.day - 1)
    valid = fields.valid & (days.astype("datetime64[M]") == months)
    time = fields.time if fields.offset is None else fields.time - fields.offset
    return np.where(valid, days.astype("datetime64[us]") + time, _NOT_A_TIME)


def _year_first(form: TimeForm) -> TimeForm:
    return TimeForm(
        form.spans | {"year": form.spans["day"], "day": form.spans["year"]}, form.words, form.years
    )


def _tighter(times: Times, *rivals: Times) -> bool:
    spans = [np.ptp(rival) for rival in rivals if not np.isnat(rival).any()]
    return not np.isnat(times).any() and all(np.ptp(times) < span for span in spans)


def _strptime(text: pl.Series, date_format: str) -> Times:
    """For the patterns that have no `TimeForm`, such as those of week numbers."""
    pattern = date_format
    if "%d" not in pattern and ("%m" in pattern or "%b" in pattern.lower()) and "%e" not in pattern:
        text, pattern = text + "|1", pattern + "|%d"
    try:
        read = text.str.to_datetime(pattern, time_unit="us", strict=False).dt.replace_time_zone(None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = f"`date_format` {quote(date_format)} is not a whole strftime pattern, such as %d/%m/%Y %H:%M."
        raise InvalidInput(cause, options=["date_format"]) from error
    if "%y" in pattern:
        read = read.zip_with(read.dt.year() <= LAST_TWO_DIGIT_YEAR, read.dt.offset_by("-100y"))
    times = read.to_numpy()
    # %Y also takes the two digits of a short year, as a date in antiquity.
    return np.where(in_range(times, datetime(100, 1, 1)), times, _NOT_A_TIME)


def in_range(times: Times, earliest: datetime = datetime.min) -> Mask:
    """Which times have a year of at most four digits."""
    return np.asarray((times >= np.datetime64(earliest, "s")) & (times <= np.datetime64(datetime.max, "s")))
