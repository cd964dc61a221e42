"""Cells to a column of a known type. Training and predict share this, so they cannot disagree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.schemas.tables import ReadOptions
from ordinate.tables.columns import CLOCK, Column, Reading, level_text
from ordinate.tables.grid import Cells
from ordinate.tables.types.blanks import without_missing
from ordinate.tables.types.conventions import Conventions
from ordinate.tables.types.durations import as_hours
from ordinate.tables.types.errors import UnreadCells
from ordinate.tables.types.levels import read_levels, truth_of
from ordinate.tables.types.number_forms import OTHER_MARK, possible_marks
from ordinate.tables.types.numbers import NumberScan, scan_numbers
from ordinate.tables.types.time_forms import order_of
from ordinate.tables.types.times import TimeScan, in_range, scan_times

Scan = NumberScan | TimeScan | None
_NO_NUMBER = "is not a number"


@dataclass(frozen=True)
class Converted:
    """A typed column, with what reading it has taught."""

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
    """`filled_text` without the cells that came as numbers, whose form is no sign of anything."""
    text = filled_text(cells, reading)
    return text if cells.values is None or cells.text is None else text.set(cells.values.is_not_null(), None)


def scan(cells: Cells, column: Column, *, learning: bool) -> Scan:
    """Take apart a column's text, where its meaning may depend on the rest of the file."""
    reading = column.reading
    if column.type == "datetime" and not holds_times(cells):
        return scan_times(filled_text(cells, reading), reading.date_format)
    if column.type == "number" and not (holds_numbers(cells) or reading.truth or reading.unit == CLOCK):
        return scan_numbers(untyped_text(cells, reading), reading.unit, learn_unit=learning)
    return None


def convert(cells: Cells, column: Column, found: Scan, conventions: Conventions) -> Converted:
    """Read the cells as `column` says; `found` is their `scan`."""
    if column.type == "category":
        converted = Converted(column, read_levels(cells.written(), column.reading))
    elif column.type == "datetime":
        converted = _times(cells, column, found, conventions)
    else:
        converted = _numbers(cells, column, found, conventions)
    if cells.nested is not None and cells.nested.any():
        return replace(converted, unread=_unread(cells, cells.nested, "is not a single value"))
    return converted


def _unread(cells: Cells, mask: Mask, reason: str) -> UnreadCells | None:
    return UnreadCells(cells.name, mask, cells.written(), reason) if mask.any() else None


def _numbers(cells: Cells, column: Column, found: Scan, conventions: Conventions) -> Converted:
    reading = replace(column.reading, separator=conventions.separator, date_format=None, date_order=None)
    if isinstance(found, NumberScan):
        mark = conventions.decimal_mark(cells.name, found, column.reading)
        values, unread = _from_scan(cells, found, mark)
        reading = replace(reading, decimal=mark, grouped=found.grouped(mark or "."), unit=found.unit)
    elif holds_numbers(cells):
        reading, series = replace(reading, decimal=conventions.file_mark), cells.as_sent.cast(pl.Float64)
        if not reading.missing_numbers and math.isfinite(series.sum()):
            return Converted(replace(column, reading=reading), series)
        values = series.to_numpy()
        unread = _unread(cells, np.isinf(values), _NO_NUMBER)
    else:
        text = filled_text(cells, reading)
        values = read_distinct(text, truth_of if reading.truth else as_hours)
        unread = _unread(cells, np.isnan(values) & text.is_not_null().to_numpy(), _NO_NUMBER)
    if reading.missing_numbers:
        values = np.where(np.isin(values, reading.missing_numbers), np.nan, values)
    return Converted(replace(column, reading=reading), pl.Series(values, nan_to_null=True), unread)


def _from_scan(cells: Cells, found: NumberScan, mark: str | None) -> tuple[Floats, UnreadCells | None]:
    values, reason = found.read(mark or "."), _NO_NUMBER
    if found.percent.any() and (bare := ~found.percent & (np.abs(values) > 1)).any():
        values[bare], reason = np.nan, "is not a percentage like the others"  # 7 may be 7% or 700%.
    bad = np.isnan(values) & found.text.is_not_null().to_numpy()
    if mark and (bad & found.valid[OTHER_MARK[mark]] & ~found.valid[mark]).any():
        reason += f" with {mark!r} as the decimal mark (`decimal`)"
    if cells.values is not None and cells.text is not None:
        values = np.where(np.isnan(typed := cells.values.to_numpy()), values, typed)
    return values, _unread(cells, bad, reason)


def read_distinct(text: pl.Series, read: Callable[[str], float | None]) -> Floats:
    """Read each distinct cell once; NaN where that gives None."""
    known = {cell: float(value) for cell in text.drop_nulls().unique() if (value := read(cell)) is not None}
    return text.replace_strict(known, default=None, return_dtype=pl.Float64).to_numpy()


def _times(cells: Cells, column: Column, found: Scan, conventions: Conventions) -> Converted:
    column = replace(column, reading=replace(column.reading, missing_numbers=()))
    if not isinstance(found, TimeScan):
        return Converted(column, cells.as_sent.cast(pl.Datetime("us")))
    order = conventions.date_order(cells.name, found, column.reading)
    times, reason = found.by_order[order or "dmy"], "is not a date"
    if order and (np.isnat(times) & found.dated).any():
        reason += f" with the {'day' if order == 'dmy' else 'month'} first (`date_format`)"
    unread = _unread(cells, found.text.is_not_null().to_numpy() & ~in_range(times), reason)
    return Converted(
        replace(column, reading=replace(column.reading, date_order=order)), pl.Series(times), unread
    )
