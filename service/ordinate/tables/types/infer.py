"""The type of a column, from all of its cells."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.formatting import quote
from ordinate.schemas.common import Note
from ordinate.schemas.tables import ColumnType
from ordinate.tables.columns import CLOCK, Column, Reading, level_text
from ordinate.tables.grid import Cells
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.convert import (
    Scan,
    filled_text,
    holds_numbers,
    holds_times,
    read_distinct,
    scan,
    untyped_text,
)
from ordinate.tables.types.durations import read_hours
from ordinate.tables.types.levels import MOST_TRUTH_SPELLINGS, learn_truth, near_twins
from ordinate.tables.types.number_forms import is_unit, possible_marks
from ordinate.tables.types.numbers import NumberScan, matches, scan_numbers
from ordinate.tables.types.time_forms import LAST_TWO_DIGIT_YEAR, looks_like_time
from ordinate.tables.types.times import scan_times

# From this share of numbers or dates up, the other cells are mistakes rather than levels.
_MOSTLY = 0.8
_FEW_LEVELS = 12
_MANY_CODES = 20
_SAMPLED_CELLS = 200
_COMPARED_LEVELS = 1000
_LETTERED_CODE = "^[0-9]+[A-Z]+[0-9]*$"  # 2A004, among 01001 and 75056
_SERIALS = (20_000, 70_000)
_DATE_NAME = re.compile(r"(?i)(?<![a-z])(?:date|datum|day|jour|fecha)|date$")


@dataclass(frozen=True)
class Inferred:
    """A column's type, the scan that showed it, and what the user should be told."""

    column: Column
    scan: Scan = None
    note: Note | None = None


def declare(cells: Cells, kind: ColumnType, reading: Reading) -> Inferred:
    """A column whose type the user gave."""
    if kind == "category":
        return _category(cells, reading)
    if kind == "number" and not holds_numbers(cells):
        if truth := _truth(cells):
            reading = replace(reading, truth=truth)
        elif inferred := _clock(cells, filled_text(cells, reading), reading):
            return inferred
    column = Column(cells.name, kind, reading)
    return Inferred(column, scan(cells, column, learning=True))


def infer(cells: Cells, reading: Reading) -> Inferred:
    """Any other column. One that is mostly numbers or dates is of that type."""
    if holds_times(cells):
        return Inferred(Column(cells.name, "datetime", reading))
    if holds_numbers(cells):
        return _compact_dates(cells, reading) or Inferred(
            Column(cells.name, "number", reading), note=_serial_note(cells)
        )
    sample = _sample(cells.written(), reading) or _sample(filled_text(cells, reading), reading)
    inferred = (
        _dates(cells, reading) if reading.date_format and not all(map(possible_marks, sample)) else None
    )
    if not inferred and (not sample or any(map(possible_marks, sample))):
        inferred = _compact_dates(cells, reading) or _numbers(cells, reading)
    if not inferred and any(map(looks_like_time, sample)):
        inferred = _dates(cells, reading) or _clock(cells, filled_text(cells, reading), reading)
    return inferred or _category(cells, reading)


def _sample(text: pl.Series, reading: Reading) -> set[str]:
    """Cells from all along the column. They only spare it the tests that it could not pass."""
    filled = text.drop_nulls()
    stripped = {cell.strip() for cell in filled.gather_every(len(filled) // _SAMPLED_CELLS + 1).to_list()}
    return {cell for cell in stripped.difference(reading.missing) if not is_missing(cell)}


def _note(cells: Cells, code: str, message: str) -> Note:
    return Note(code=code, column=cells.name, message=f"{quote(cells.name)} {message}")


def _truth(cells: Cells) -> tuple[str, str] | None:
    text = cells.written().drop_nulls()
    if text.head(1000).n_unique() > MOST_TRUTH_SPELLINGS:
        return None
    return learn_truth(dict(text.alias("cell").value_counts().iter_rows()))


def _category(cells: Cells, reading: Reading, note: Note | None = None) -> Inferred:
    truth = _truth(cells)
    if not (truth or note):
        distinct = cells.written().drop_nulls().unique()
        levels = set(map(level_text, distinct)) if len(distinct) <= _COMPARED_LEVELS else ()
        if twins := near_twins(filter(None, levels)):
            message = f"has both {quote(twins[0])} and {quote(twins[1])}, which are kept as two levels."
            note = _note(cells, "similar_levels", message)
    reading = replace(reading, truth=truth, missing_numbers=(), date_format=None, date_order=None)
    return Inferred(Column(cells.name, "category", reading), note=note)


def _numbers(cells: Cells, reading: Reading) -> Inferred | None:
    found = scan_numbers(untyped_text(cells, reading))
    text = found.text if cells.values is None else filled_text(cells, reading)
    strays = found.text.is_not_null().to_numpy() & ~found.numeric
    # 2 rooms, 3 bedrooms: with no one unit, these are levels.
    worded = found.unit and not is_unit(found.unit) and matches(text, "^[0-9]+ [A-Za-z]")[strays].all()
    padded = matches(text, "^0[0-9]+$").any()
    if padded and not (matches(text, "[^0-9]") & ~matches(text, _LETTERED_CODE)).any():
        return _codes(cells, reading)
    if strays.any() and (worded or not _are_mistakes(text, strays)):
        return _mixed(cells, reading, text, strays)
    if padded and not (matches(text, "[^0-9]") & ~strays).any():
        return _codes(cells, reading)
    return Inferred(Column(cells.name, "number", reading), found, _unit_note(cells, found))


def _are_mistakes(text: pl.Series, strays: Mask) -> bool:
    """Whether the cells that are not numbers are slips in a column of numbers, rather than its levels."""
    words, numbers = text.filter(strays), text.filter(~strays).drop_nulls()
    share = len(numbers) / (len(numbers) + len(words))
    word_count, number_count = words.n_unique(), numbers.n_unique()
    if number_count <= _FEW_LEVELS and 2 * word_count <= len(words):
        return False  # 1, 2, 3+
    if word_count > _MANY_CODES and matches(words, "^(?:[A-Za-z]+[0-9]+|[0-9]+[A-Za-z]+)$").mean() > _MOSTLY:
        return False  # 536365, C536379
    near_misses = share >= 0.5 and matches(words, "^[^0-9]?[0-9][^A-Za-z]*[A-Za-z]?[^A-Za-z]*$").all()
    return bool(share >= _MOSTLY or near_misses or (word_count <= 2 and number_count > _FEW_LEVELS))


def _mixed(cells: Cells, reading: Reading, text: pl.Series, strays: Mask) -> Inferred | None:
    if 2 * strays.sum() > text.count() or looks_like_time(example := text[int(strays.argmax())]):
        return None
    message = (
        f"mixes numbers with text such as {quote(example)}, so it is a category. See `types` and `missing`."
    )
    return _category(cells, reading, _note(cells, "mixed_column", message))


def _codes(cells: Cells, reading: Reading) -> Inferred:
    others = cells.written().filter(~matches(cells.written(), "^[0-9]+$")).drop_nulls().unique()
    blanks = sorted({cell.strip() for cell in others if cell.strip() and is_missing(cell.strip())})
    message = "has leading zeros, so it is a category of codes. `types` can make it a number."
    return _category(
        cells, replace(reading, missing=(*reading.missing, *blanks)), _note(cells, "codes", message)
    )


def _unit_note(cells: Cells, found: NumberScan) -> Note | None:
    if found.unit == "%":
        return _note(cells, "unit", "holds percentages: 5% is read as 0.05.")
    return _note(cells, "unit", f"is read as numbers of {quote(found.unit)}.") if found.unit else None


def _serial_note(cells: Cells) -> Note | None:
    if not _DATE_NAME.search(cells.name) or not cells.as_sent.cast(pl.Float64).is_between(*_SERIALS).all(
        ignore_nulls=False
    ):
        return None
    return _note(
        cells, "serial_dates", "looks like a spreadsheet's day numbers, and is read as plain numbers."
    )


def _compact_dates(cells: Cells, reading: Reading) -> Inferred | None:
    """20240131 is a number, unless its column is named as a date or `date_format` has that form."""
    if not (_DATE_NAME.search(cells.name) or reading.date_format == "%Y%m%d"):
        return None
    if holds_numbers(cells) and (cells.as_sent.head(_SAMPLED_CELLS).cast(pl.Float64) < 1e7).any():
        return None
    text = filled_text(cells, reading)
    if not text.count() or not text.str.contains("^[0-9]{8}$").all():
        return None
    found = scan_times(text, reading.date_format)
    return (
        Inferred(Column(cells.name, "datetime", reading), found)
        if found.dated.sum() == text.count()
        else None
    )


def _dates(cells: Cells, reading: Reading) -> Inferred | None:
    found = scan_times(filled_text(cells, reading), reading.date_format)
    dated, filled = int(found.dated.sum()), found.text.count()
    if dated < filled:
        words = found.text.filter(~found.dated).drop_nulls()
        seasons = matches(found.text, "^[0-9]{4}[-/][0-9]{2}$").sum() == filled  # 2011-12, 2012-13
        few_words = words.n_unique() <= 2 and found.text.n_unique() > _FEW_LEVELS
        if seasons or not (dated >= _MOSTLY * filled or (few_words and dated)):
            return None
    message = f"has two-digit years, read as {LAST_TWO_DIGIT_YEAR - 99} to {LAST_TWO_DIGIT_YEAR}."
    note = _note(cells, "short_years", message) if found.short_years else None
    return Inferred(Column(cells.name, "datetime", reading), found, note) if dated else None


def _clock(cells: Cells, text: pl.Series, reading: Reading) -> Inferred | None:
    timed = np.count_nonzero(~np.isnan(read_distinct(text, read_hours)))
    with_seconds = np.count_nonzero(matches(text, ":.*:"))
    # Beside 1:02:03, the cell 59:30 is probably minutes and seconds.
    if not timed or timed < _MOSTLY * text.count() or 0 < with_seconds < timed:
        return None
    note = _note(cells, "unit", "holds times, which are read as hours: 18:30 is 18.5.")
    return Inferred(Column(cells.name, "number", replace(reading, unit=CLOCK)), note=note)
