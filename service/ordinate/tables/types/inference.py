"""The type of a column, from all of its cells."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.formatting import LONGEST_QUOTE, quote, quote_all
from ordinate.schemas.common import Note
from ordinate.schemas.tables import ColumnType
from ordinate.tables.columns import CLOCK, Column, Reading
from ordinate.tables.grid import Cells
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.convert import filled_text, holds_numbers, holds_times, scan, untyped_text
from ordinate.tables.types.digits import as_codes, day_numbers, digits_as_dates, exponent_codes, long_codes
from ordinate.tables.types.durations import duration_parts, read_hours
from ordinate.tables.types.errors import AmbiguousValue
from ordinate.tables.types.inferred_column import Inferred, as_category, column_note, truth_levels
from ordinate.tables.types.number_forms import is_unit, marks_of, possible_marks, split_number
from ordinate.tables.types.numbers import NumberScan, dwarfs, matches, read_distinct, scan_numbers
from ordinate.tables.types.time_forms import LAST_TWO_DIGIT_YEAR, looks_like_time
from ordinate.tables.types.times import scan_times

# From this share of numbers or dates up, the other cells are mistakes rather than levels.
_MOSTLY = 0.8
_FEW_LEVELS = 12
_MANY_CODES = 20
_SAMPLED_CELLS = 200
_LETTERED_CODE = "^[0-9]+[A-Z]+[0-9]*$"  # 2A004, among 01001 and 75056
_BOUND = re.compile(r"^[<>≤≥~≈]=? ?|\+$")
# A range, a fraction, feet and inches, or a value with its error.
_TWO_NUMBERS = re.compile(r"[-+]?(?:[0-9]+ )?[0-9][0-9.,]*[^0-9]{1,5}[0-9][0-9.,]*[^0-9]{0,4}")


def declare(cells: Cells, kind: ColumnType, reading: Reading) -> Inferred:
    """A column whose type the user gave."""
    if kind == "category":
        return as_category(cells, reading)
    if kind == "number" and not holds_numbers(cells):
        if truth := truth_levels(cells):
            reading = replace(reading, truth=truth)
        elif inferred := _hours(cells, reading):
            return inferred
    if kind == "datetime" and (inferred := day_numbers(cells, reading)):
        return inferred
    column = Column(cells.name, kind, reading)
    return Inferred(column, scan(cells, column, learning=True))


def infer(cells: Cells, reading: Reading) -> Inferred:
    """A column whose type was not given. One that is mostly numbers or dates is of that type."""
    if holds_times(cells):
        return Inferred(Column(cells.name, "datetime", reading))
    if holds_numbers(cells):
        inferred = digits_as_dates(cells, reading) or long_codes(cells, reading)
        return inferred or Inferred(Column(cells.name, "number", reading))
    sample = _sample(cells.written(), reading) or _sample(filled_text(cells, reading), reading)
    inferred = None
    if reading.date_format and not all(map(possible_marks, sample)):
        inferred = _dates(cells, reading)
    if not inferred and _mixes_units_of_time(sample):
        inferred = _hours(cells, reading)
    if not inferred and (not sample or any(map(split_number, sample))):
        inferred = digits_as_dates(cells, reading) or long_codes(cells, reading)
        inferred = inferred or exponent_codes(cells, reading, sample) or _numbers(cells, reading)
    if not inferred and any(map(looks_like_time, sample)):
        inferred = _dates(cells, reading) or _hours(cells, reading)
    return inferred or as_category(cells, reading, _unread_note(cells, sample))


def _mixes_units_of_time(sample: set[str]) -> bool:
    """Whether cells such as 2h and 1h 30m have no one unit. Beside days alone, m may be months."""
    units = {unit for cell in sample if re.fullmatch("[^:]*[^:0-9]", cell) for unit in duration_parts(cell)}
    return len(units) > 1 and units != {"days", "minutes"}


def _sample(text: pl.Series, reading: Reading) -> set[str]:
    """Cells from all along the column, which show which types are worth trying on the whole of it."""
    filled = text.drop_nulls()
    stripped = {cell.strip() for cell in filled.gather_every(len(filled) // _SAMPLED_CELLS + 1).to_list()}
    return {cell for cell in stripped.difference(reading.missing) if not is_missing(cell)}


def _numbers(cells: Cells, reading: Reading) -> Inferred | None:
    found = scan_numbers(untyped_text(cells, reading), cells.name, cells.values)
    text = found.text if cells.values is None else filled_text(cells, reading)
    strays = found.text.is_not_null().to_numpy() & ~found.numeric
    unit = found.notation.unit
    has_unknown_unit = unit is not None and not is_unit(unit)
    # 2 rooms, 3 bedrooms: with no one unit, these are levels.
    has_other_words = has_unknown_unit and matches(text, "^[0-9]+ ?[A-Za-z]")[strays].all()
    has_leading_zeros = matches(text, "^0[0-9]+$").any()
    if has_leading_zeros and not (matches(text, "[^0-9]") & ~matches(text, _LETTERED_CODE)).any():
        return as_codes(cells, reading)
    if strays.any() and (has_other_words or not _are_mistakes(text, strays)):
        return _mixed(cells, reading, text, strays)
    if has_leading_zeros and not (matches(text, "[^0-9]") & ~strays).any():
        return as_codes(cells, reading)
    if _are_labels(found, text):
        return None
    if has_unknown_unit:
        _refuse_unknown_scale(cells, found)
    return Inferred(Column(cells.name, "number", reading), found, _notation_note(cells, found))


def _are_labels(found: NumberScan, text: pl.Series) -> bool:
    """Whether a few recurring cells, such as 4WD, 2B or 2*, only start with a number."""
    doubtful = found.by_form(
        lambda form: (not form.is_usual and str(form.unit).isascii()) or form.scale == "B" or form.flag == "*"
    )
    if not doubtful.any() or matches(found.bodies, "[.,]").any():
        return False
    return text.drop_nulls().n_unique() <= _FEW_LEVELS


def _refuse_unknown_scale(cells: Cells, found: NumberScan) -> None:
    """In 1.2 mil beside 850000, the word is no unit."""
    suffixed = found.by_form(lambda form: form.unit is not None)
    with_suffix, plain = found.sizes(suffixed)
    if dwarfs(plain, with_suffix):
        row = int(suffixed.argmax())
        doubt = "is far smaller than the plain numbers beside it, so its suffix may multiply it"
        fix = "Write the numbers in full, or give the column's type in `types` if the suffix is a unit."
        raise AmbiguousValue(cells.name, row, found.text[row], doubt, fix, "types")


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
    return as_category(cells, reading, column_note(cells, "mixed_column", message))


def _unread_note(cells: Cells, sample: set[str]) -> Note | None:
    """Why text that is nearly all numbers is a category."""
    numeric = sorted(cell for cell in sample if _is_nearly_number(cell))
    if len(numeric) <= _FEW_LEVELS or len(numeric) < _MOSTLY * len(sample):
        return None
    by_form = {re.sub("[0-9][0-9.,]*", "0", cell): cell for cell in numeric}
    message = (
        f"has cells such as {quote_all(list(by_form.values())[:3])}, which are not numbers in one unit, so "
        "it is a category. To use it as a number, write one number in each cell, all in the same unit."
    )
    return column_note(cells, "mixed_column", message)


def _is_nearly_number(cell: str) -> bool:
    if len(cell) <= LONGEST_QUOTE and _TWO_NUMBERS.fullmatch(cell):
        return True
    parts = split_number(_BOUND.sub("", cell))
    is_number = parts and marks_of(parts[0]) and " " not in (parts[1].unit or "")
    return bool(is_number or duration_parts(cell))


def _notation_note(cells: Cells, found: NumberScan) -> Note | None:
    unit, sentences = found.notation.unit, []
    if unit == "%":
        sentences.append("holds percentages: 5% is read as 0.05")
    elif unit:
        sentences.append(f"is read as numbers of {quote(unit)}")
    if scales := {form.scale: form.exponent for form in found.forms if form and form.scale}:
        factors = ", ".join(f"{quote(scale)} by {10**exponent:,}" for scale, exponent in scales.items())
        sentences.append(f"has suffixes that multiply: {factors}")
    if flags := sorted({form.flag for form in found.forms if form and form.flag}):
        sentences.append(f"has the footnote flags {quote_all(flags)}, which are left out")
    code = "flags" if flags else "unit"
    return column_note(cells, code, f"{', and '.join(sentences)}.") if sentences else None


def _dates(cells: Cells, reading: Reading) -> Inferred | None:
    found = scan_times(filled_text(cells, reading), reading)
    dated, filled = int(found.dated.sum()), found.text.count()
    if dated < filled:
        words = found.text.filter(~found.dated).drop_nulls()
        seasons = matches(found.text, "^[0-9]{4}[-/][0-9]{2}$").sum() == filled  # 2011-12, 2012-13
        few_words = words.n_unique() <= 2 and found.text.n_unique() > _FEW_LEVELS
        if seasons or not (dated >= _MOSTLY * filled or (few_words and dated)):
            return None
    message = f"has two-digit years, read as {LAST_TWO_DIGIT_YEAR - 99} to {LAST_TWO_DIGIT_YEAR}."
    note = column_note(cells, "short_years", message) if found.short_years else None
    return Inferred(Column(cells.name, "datetime", reading), found, note) if dated else None


def _hours(cells: Cells, reading: Reading) -> Inferred | None:
    text = filled_text(cells, reading)
    timed = np.count_nonzero(~np.isnan(read_distinct(text, read_hours)))
    if not timed or timed < _MOSTLY * text.count():
        return None
    if matches(text, ":.*:").any() and matches(text, "^[0-9]+:[0-9]+$").any():
        return None  # Beside 1:02:03, the cell 59:30 is probably minutes and seconds.
    message = "holds times or durations, which are read as hours: 1:30 and 1h 30m are 1.5."
    note = column_note(cells, "unit", message)
    return Inferred(Column(cells.name, "number", replace(reading, unit=CLOCK)), note=note)
