"""Cells to a column of a known type. Training and predict share this, so they cannot disagree."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.schemas.tables import ReadOptions
from ordinate.tables.cells.blanks import without_missing
from ordinate.tables.cells.levels import read_levels, truth_of
from ordinate.tables.cells.numbers import OTHER_MARK, NumberScan, matches, possible_marks, scan_numbers
from ordinate.tables.cells.times import Times, TimeScan, in_range, order_of, read_clock, scan_times
from ordinate.tables.columns import CLOCK, Column, Reading, level_text
from ordinate.tables.conventions import Conventions
from ordinate.tables.faults import Mask, Misfits
from ordinate.tables.grid import Cells

Scan = NumberScan | TimeScan | None


@dataclass(frozen=True)
class Converted:
    """A typed column, with what reading it has taught."""

    column: Column
    series: pl.Series
    misfits: Misfits | None = None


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
        return replace(converted, misfits=_misfits(cells, cells.nested, "is not a single value"))
    return converted


def _misfits(cells: Cells, mask: Mask, complaint: str) -> Misfits | None:
    return Misfits(cells.name, mask, cells.written(), complaint) if mask.any() else None


def _numbers(cells: Cells, column: Column, found: Scan, conventions: Conventions) -> Converted:
    reading, complaint = column.reading, "is not a number"
    if isinstance(found, NumberScan):
        mark = conventions.decimal_mark(cells.name, found, reading)
        values = _scanned_values(cells, found, mark or ".")
        bad = np.isinf(values) | (np.isnan(values) & found.text.is_not_null().to_numpy())
        if mark and (bad & found.valid[OTHER_MARK[mark]]).any():
            complaint += f" with {mark!r} as the decimal mark (`decimal`)"
        reading = replace(reading, decimal=mark, grouped=found.grouped(mark or "."), unit=found.unit)
    elif holds_numbers(cells):
        values = _floats(cells.as_sent)
        bad = np.isinf(values)
        reading = replace(reading, decimal=conventions.file_mark)
    else:
        text = filled_text(cells, reading)
        values = _truth_values(text) if reading.truth else _hours(text)
        bad = np.isnan(values) & text.is_not_null().to_numpy()
    if reading.missing_numbers:
        values = np.where(np.isin(values, reading.missing_numbers), np.nan, values)
    reading = replace(reading, separator=conventions.separator, date_format=None, date_order=None)
    series = pl.Series(values, nan_to_null=True)
    return Converted(replace(column, reading=reading), series, _misfits(cells, bad, complaint))


def _floats(series: pl.Series) -> NDArray[np.float64]:
    return (series if series.dtype == pl.Float64 else series.cast(pl.Float64)).to_numpy()


def _scanned_values(cells: Cells, found: NumberScan, mark: str) -> NDArray[np.float64]:
    values = found.read(mark)
    if found.unit == "%":
        # Among percentages, a bare 7 is as likely 7% as 700%.
        values[~found.percent & (np.abs(values) > 1) & found.percent.any()] = np.nan
    if cells.values is None or cells.text is None:
        return values
    typed = _floats(cells.values)
    return np.where(np.isnan(typed), values, typed)


def _truth_values(text: pl.Series) -> NDArray[np.float64]:
    known = {cell: truth for cell in text.drop_nulls().unique() if (truth := truth_of(cell)) is not None}
    return text.replace_strict(known, default=None, return_dtype=pl.Float64).to_numpy()


def _hours(text: pl.Series) -> NDArray[np.float64]:
    plain = np.where(matches(text, "^[0-9.]+$"), text.cast(pl.Float64, strict=False).to_numpy(), np.nan)
    return np.where(np.isfinite(plain), plain, read_clock(text))


def _times(cells: Cells, column: Column, found: Scan, conventions: Conventions) -> Converted:
    reading, complaint = column.reading, "is not a date"
    times: Times
    if isinstance(found, TimeScan):
        order = conventions.date_order(cells.name, found, reading)
        times, filled = found.by_order[order or "dmy"], found.text.is_not_null().to_numpy()
        if order and (np.isnat(times) & found.dated).any():
            complaint += f" with the {'day' if order == 'dmy' else 'month'} first (`date_format`)"
        reading = replace(reading, date_order=order)
    else:
        times = cells.as_sent.cast(pl.Datetime("us"), strict=False).to_numpy()
        filled = cells.as_sent.is_not_null().to_numpy()
        cells = Cells(cells.name, cells.as_sent.to_physical())  # A time out of range cannot be written.
    misfits = _misfits(cells, filled & ~in_range(times), complaint)
    return Converted(replace(column, reading=replace(reading, missing_numbers=())), pl.Series(times), misfits)
