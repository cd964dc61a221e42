"""A column of dates. Cells are grouped by shape, and each group is read at once by its `TimeForm`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from math import isnan

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.arrays import Counts, Floats, Indices, Mask
from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.tables.columns import Reading
from ordinate.tables.types.numbers import read_distinct
from ordinate.tables.types.time_forms import (
    DAY,
    LAST_TWO_DIGIT_YEAR,
    LONGEST_DATE,
    ORDERS,
    SECOND,
    TimeFields,
    TimeForm,
    pattern_of,
    read_day_number,
    time_form,
)
from ordinate.tables.types.zones import correction, offset_name

Times = NDArray[np.datetime64]
# Month names, weekdays and widths of fields multiply, but free text has a shape for each cell.
_MOST_SHAPES = 5000
# With the year first, the year ends 31.12.20 and 31.12.21 would be two days of 2031.
_LOOKING_AHEAD = np.timedelta64(800, "D")
_NOT_A_TIME = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class TimeScan:
    """A column's times as they were written, under each order of day and month; NaT where there is none."""

    text: pl.Series
    by_order: dict[str, Times]
    offsets: Floats
    """Microseconds ahead of UTC; NaN where a cell does not say."""
    short_years: bool = False
    has_short_triples: bool = False
    """Some cells are three numbers of two digits, such as 24-01-05."""
    year_may_lead: bool = False
    """Those cells make a far tighter run of dates with the year first."""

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


def scan_times(text: pl.Series, reading: Reading) -> TimeScan:
    """Read stripped cells, by the reading's `date_format` where they fit it and else by their shape."""
    given: Times = np.full(len(text), _NOT_A_TIME)
    if reading.day_numbers:
        given = read_distinct(text, read_day_number).astype("datetime64[us]")
    elif reading.date_format and not pattern_of(reading.date_format):
        given = _strptime(text, reading.date_format)
    by_order = {order: given.copy() for order in ORDERS}
    offsets, year_first = np.full(len(text), np.nan), np.full(len(text), _NOT_A_TIME)
    short_years, triples = False, np.zeros(len(text), bool)
    for rows, shape in _shapes(text, np.isnat(given)):
        if not (form := time_form(shape, reading.date_format)):
            continue
        number_at = _number_reader(text.gather(rows))
        fields = form.fields(number_at, "dmy")
        by_order["dmy"][rows] = by_order["mdy"][rows] = _times(fields)
        if form.has_either_order:
            by_order["mdy"][rows] = _times(form.fields(number_at, "mdy"))
        if fields.offset is not None:
            offsets[rows] = fields.offset
        if form.year_may_lead:
            triples[rows], year_first[rows] = True, _times(_year_first(form).fields(number_at, "dmy"))
        short_years |= form.has_short_year
    has_triples, year_last = bool(triples.any()), [times[triples] for times in by_order.values()]
    year_may_lead = has_triples and _year_leads(year_first[triples], year_last)
    return TimeScan(text, by_order, offsets, short_years, has_triples, year_may_lead)


def written_times(series: pl.Series) -> tuple[Times, Floats]:
    """A column that came typed, as a `TimeScan` holds one: its own clock's times, and their offsets."""
    if not getattr(series.dtype, "time_zone", None):
        return series.cast(pl.Datetime("us")).to_numpy(), np.full(len(series), np.nan)
    times = series.dt.replace_time_zone(None).cast(pl.Datetime("us")).to_numpy()
    return times, (times - series.cast(pl.Datetime("us")).to_numpy()) / np.timedelta64(1, "us")


def learn_clock(
    reading: Reading, times: Times, offsets: Floats, given: str | None, own: str | None
) -> Reading:
    """`given` is the option `timezone`, and `own` the zone of a column that came typed."""
    dated = ~np.isnat(times)
    reading = replace(reading, date_only=not (times[dated].view(np.int64) % DAY).any())
    known = offsets[dated & (np.abs(offsets) < DAY)]
    if given or not len(known):
        return replace(reading, clock="local", timezone=given)
    is_one_zone = reading.date_only or known.min() == known.max()
    return replace(
        reading, clock="utc", timezone=own or (offset_name(int(known[-1])) if is_one_zone else None)
    )


def corrections(times: Times, offsets: Floats, reading: Reading, given: str | None) -> Floats:
    """The `correction` of each time, worked out once for all that share it; NaN where it is None."""
    dated, found = np.flatnonzero(~np.isnat(times)), np.zeros(len(times))
    written = times[dated].view(np.int64)
    if not given and reading.clock != "utc" and np.isnan(offsets).all():
        return found
    # Clocks change on a quarter of an hour, and only those of a named zone do.
    has_rules = any(name and not name.startswith("UTC") for name in (given, reading.timezone))
    step = 900 * SECOND
    rounded = written // step * step if has_rules else np.zeros_like(written)
    keys = pl.DataFrame({"time": rounded, "offset": offsets[dated]})
    cases = keys.unique()
    amounts = [
        correction(time, None if isnan(offset) else int(offset), reading, given)
        for time, offset in cases.iter_rows()
    ]
    if any(amount != 0 for amount in amounts):
        cases = cases.with_columns(amount=pl.Series(amounts, dtype=pl.Float64))
        found[dated] = keys.join(cases, on=keys.columns, maintain_order="left")["amount"].to_numpy()
    return found


def _shapes(text: pl.Series, unread: Mask) -> Iterator[tuple[Indices, str]]:
    """The commonest shapes, each with its rows."""
    zeroed = pl.col("shape").str.head(LONGEST_DATE + 1).str.replace_many(list("123456789"), ["0"] * 9)
    # A lazy query takes every core.
    shapes = text.to_frame("shape").lazy().select(zeroed).collect()
    cells = shapes.with_row_index("row").filter(unread).drop_nulls()
    groups = cells.group_by("shape").agg("row", pl.len()).sort("len", "shape", descending=True)
    groups = groups.head(_MOST_SHAPES)
    for shape, rows in zip(groups["shape"], groups["row"], strict=True):
        yield rows.to_numpy(), shape


def _number_reader(cells: pl.Series) -> Callable[[slice], Counts]:
    """Cells of one shape are equally long, so their characters make a matrix."""
    joined = cells.str.join().item().encode("ascii", "replace")
    characters = np.frombuffer(joined, np.uint8).reshape(len(cells), -1)

    def read(span: slice) -> Counts:
        number = np.zeros(len(cells), np.int64)
        for digits in characters[:, span].T:
            number *= 10
            number += digits - ord("0")
        return number

    return read


def _times(fields: TimeFields) -> Times:
    months = ((fields.year - 1970) * 12 + fields.month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (fields.day - 1)
    valid = fields.valid & (days.astype("datetime64[M]") == months)
    return np.where(valid, days.astype("datetime64[us]") + fields.time, _NOT_A_TIME)


def _year_first(form: TimeForm) -> TimeForm:
    return replace(form, spans=form.spans | {"year": form.spans["day"], "day": form.spans["year"]})


def _year_leads(times: Times, rivals: list[Times]) -> bool:
    """Whether cells such as 24/01/05 make better dates as `times` than under every usual order."""
    spans = [np.ptp(rival.view(np.int64)) for rival in rivals if not np.isnat(rival).any()]
    if np.isnat(times).any() or (spans and times.max() > np.datetime64("today") + _LOOKING_AHEAD):
        return False
    return all(2 * np.ptp(times.view(np.int64)) < span for span in spans)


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
