"""Cells to a column of a known type. Training and predict share this, so they cannot disagree."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.formatting import quote
from ordinate.schemas.tables import ReadOptions
from ordinate.tables.columns import CLOCK, Column, Reading, level_text
from ordinate.tables.grid import Cells
from ordinate.tables.types.blanks import without_missing
from ordinate.tables.types.conventions import Conventions
from ordinate.tables.types.durations import as_hours
from ordinate.tables.types.errors import AmbiguousValue, UnreadCells
from ordinate.tables.types.levels import read_levels, truth_of
from ordinate.tables.types.number_forms import OTHER_MARK, possible_marks
from ordinate.tables.types.numbers import NumberScan, read_distinct, scan_numbers, scan_trained_numbers
from ordinate.tables.types.time_forms import order_of
from ordinate.tables.types.times import (
    TimeScan,
    corrections,
    in_range,
    learn_clock,
    scan_times,
    written_times,
)

Scan = NumberScan | TimeScan | None
_NO_NUMBER = "is not a number"


@dataclass(frozen=True)
class Converted:
    """A typed column, whose `reading` has what its cells showed, and the cells that could not be read."""

    column: Column
    series: pl.Series
    unread: UnreadCells | None = None


def with_options(reading: Reading, options: ReadOptions) -> Reading:
    """The reading, with the request's `missing` and `date_format` added."""
    if not (options.missing or options.date_format):
        return reading
    texts = [text for value in options.missing or () if (text := level_text(value))]
    numbers = [number for text in texts if (number := _missing_number(text, options.decimal)) is not None]
    return replace(
        reading,
        missing=tuple(dict.fromkeys([*reading.missing, *texts])),
        missing_numbers=tuple(dict.fromkeys([*reading.missing_numbers, *numbers])),
        date_format=options.date_format or reading.date_format,
        date_order=order_of(options.date_format) or reading.date_order,
    )


def _missing_number(text: str, decimal: str | None) -> float | None:
    marks = possible_marks(text)
    if not marks:
        return None
    value = float(scan_numbers(pl.Series([text])).read(decimal if decimal in marks else marks[0])[0])
    return value if np.isfinite(value) else None


def holds_numbers(cells: Cells) -> bool:
    return cells.text is None and (cells.as_sent.dtype.is_numeric() or cells.as_sent.dtype == pl.Null)


def holds_times(cells: Cells) -> bool:
    return cells.text is None and cells.as_sent.dtype in (pl.Date, pl.Datetime)


def filled_text(cells: Cells, reading: Reading) -> pl.Series:
    """The cells as stripped text, with null for those that are missing."""
    return without_missing(cells.written(), reading.missing)


def untyped_text(cells: Cells, reading: Reading) -> pl.Series:
    """`filled_text` without the cells that came as numbers, which show nothing of the file's notation."""
    text = filled_text(cells, reading)
    return text if cells.values is None or cells.text is None else text.set(cells.values.is_not_null(), None)


def scan(cells: Cells, column: Column, *, learning: bool) -> Scan:
    """Take apart a column's text, where its meaning may depend on the rest of the file."""
    reading = column.reading
    if column.type == "datetime" and not holds_times(cells):
        return scan_times(filled_text(cells, reading), reading)
    if column.type != "number" or holds_numbers(cells) or reading.truth or reading.unit == CLOCK:
        return None
    text = untyped_text(cells, reading)
    if reading.domain == "binary":
        truths = pl.Series(read_distinct(text, truth_of), nan_to_null=True)
        text = truths.cast(pl.Int8).cast(pl.String).fill_null(text)
    return scan_numbers(text, cells.name, cells.values) if learning else scan_trained_numbers(text, reading)


def convert(
    cells: Cells, column: Column, found: Scan, conventions: Conventions, *, learning: bool
) -> Converted:
    """Read the cells as `column` says; `found` is their `scan`."""
    if column.type == "category":
        converted = Converted(column, read_levels(cells.written(), column.reading))
    elif column.type == "datetime":
        converted = _times(cells, column, found, conventions, learning)
    else:
        converted = _numbers(cells, column, found, conventions)
        if learning:
            reading = replace(converted.column.reading, domain=_domain(converted.series))
            converted = replace(converted, column=replace(column, reading=reading))
    if cells.nested is not None and cells.nested.any():
        return replace(converted, unread=_unread(cells, cells.nested, "is not a single value"))
    return converted


def _unread(cells: Cells, mask: Mask, reason: str) -> UnreadCells | None:
    return UnreadCells(cells.name, mask, cells.written(), reason) if mask.any() else None


def _numbers(cells: Cells, column: Column, found: Scan, conventions: Conventions) -> Converted:
    trained = column.reading
    reading = replace(trained, separator=conventions.separator, date_format=None, date_order=None)
    if isinstance(found, NumberScan):
        mark = conventions.decimal_mark(cells.name, found, trained)
        values, unread = _from_scan(cells, found, mark)
        reading = replace(
            reading, decimal=mark, grouped=found.grouped(mark or "."), **found.notation._asdict()
        )
    elif holds_numbers(cells):
        reading, series = replace(reading, decimal=conventions.file_mark), cells.as_sent.cast(pl.Float64)
        if not (trained.missing_numbers or trained.holds_percent_shares) and math.isfinite(series.sum()):
            return Converted(replace(column, reading=reading), series)
        values = series.to_numpy()
        unread = _unread(cells, np.isinf(values), _NO_NUMBER)
    else:
        text = filled_text(cells, reading)
        values = read_distinct(text, truth_of if reading.truth else as_hours)
        unread = _unread(cells, np.isnan(values) & text.is_not_null().to_numpy(), _NO_NUMBER)
    if reading.missing_numbers:
        values = np.where(np.isin(values, reading.missing_numbers), np.nan, values)
    unread = unread or _bare_percentages(cells, values, found, trained)
    return Converted(replace(column, reading=reading), pl.Series(values, nan_to_null=True), unread)


def _from_scan(cells: Cells, found: NumberScan, mark: str | None) -> tuple[Floats, UnreadCells | None]:
    values = found.read(mark or ".")
    bad = np.isnan(values) & found.text.is_not_null().to_numpy()
    if cells.values is not None and cells.text is not None:
        values = np.where(np.isnan(typed := cells.values.to_numpy()), values, typed)
    return values, _unread(cells, bad, _why_no_number(found, int(bad.argmax()), mark)) if bad.any() else None


def _why_no_number(found: NumberScan, row: int, mark: str | None) -> str:
    if mark and found.valid[OTHER_MARK[mark]][row] and not found.valid[mark][row]:
        return f"{_NO_NUMBER} with {mark!r} as the decimal mark (`decimal`)"
    if found.numeric[row] or not possible_marks(found.text[row]):
        return _NO_NUMBER
    if found.notation.unit:
        return f"{_NO_NUMBER} of {quote(found.notation.unit)}"
    if "%" in found.text[row]:
        return "is a percentage, but the column holds plain numbers"
    return "has a suffix, but the column holds plain numbers"


def _bare_percentages(cells: Cells, values: Floats, found: Scan, trained: Reading) -> UnreadCells | None:
    """Among percentages, 7 may be 7% or 700%."""
    if isinstance(found, NumberScan) and found.notation.unit == "%":
        signed = found.by_form(lambda form: form.unit == "%")
        bare = ~signed if trained.holds_percent_shares else ~signed & found.numeric & signed.any()
    elif trained.holds_percent_shares:
        bare = np.ones(len(values), bool)
    else:
        return None
    reason = "is not a percentage like the others: write 7% or 0.07"
    return _unread(cells, bare & (np.abs(values) > 1), reason)


def _domain(series: pl.Series) -> Literal["binary", "shares", "any"]:
    low, high = series.min(), series.max()
    if not (isinstance(low, float) and isinstance(high, float) and low >= -1 and high <= 1):
        return "any"
    return "binary" if series.is_in([0.0, 1.0]).all() else "shares"


def _times(cells: Cells, column: Column, found: Scan, conventions: Conventions, learning: bool) -> Converted:
    reading, unread = replace(column.reading, missing_numbers=()), None
    if isinstance(found, TimeScan):
        order = conventions.date_order(cells.name, found, reading)
        reading = replace(reading, date_order=order)
        times, offsets, reason = found.by_order[order or "dmy"], found.offsets, "is not a date"
        if order and (np.isnat(times) & found.dated).any():
            reason += f" with the {'day' if order == 'dmy' else 'month'} first (`date_format`)"
        unread = _unread(cells, found.text.is_not_null().to_numpy() & ~in_range(times), reason)
    else:
        times, offsets = written_times(cells.as_sent)
    given = conventions.options.timezone
    if learning:
        reading = learn_clock(reading, times, offsets, given, getattr(cells.as_sent.dtype, "time_zone", None))
    amounts = corrections(times, offsets, reading, given)
    if (unknown := np.isnan(amounts)).any():
        raise _unknown_zone(cells, int(unknown.argmax()), reading)
    times = times + amounts.astype("timedelta64[us]")
    unread = unread or _unread(cells, ~np.isnat(times) & ~in_range(times), "is not a date")
    return Converted(replace(column, reading=reading), pl.Series(times), unread)


def _unknown_zone(cells: Cells, row: int, reading: Reading) -> AmbiguousValue:
    if reading.clock == "local":
        doubt = "has an offset, but training's times had none, and their time of day counts"
        fix = "Give `timezone`, the zone of training's times, such as Europe/Paris; or leave the offset out."
    else:
        doubt = "has no offset, but training's times had several"
        fix = "Give `timezone`, such as Europe/Paris, or add the offset."
    return AmbiguousValue(cells.name, row, cells.written()[row], doubt, fix, "timezone")
