"""A column of numbers. Cells are grouped by frame, and each group is read by its `NumberForm`."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Mask
from ordinate.tables.types.number_forms import (
    ACCOUNTING_ZERO,
    BODY,
    LOOKALIKES,
    OTHER_MARK,
    TO_FLOAT_TEXT,
    VALID_BODY,
    NumberForm,
    is_currency,
    number_form,
)
from ordinate.tables.types.number_forms import is_unit as is_unit
from ordinate.tables.types.number_forms import possible_marks as possible_marks

_MOST_FRAMES = 100


@dataclass(frozen=True)
class NumberScan:
    """A column of text taken apart, so that it can be read under either decimal mark."""

    text: pl.Series
    bodies: pl.Series
    signs: Floats
    """-1 or 1; NaN where the frame is not that of a number in this column."""
    percent: Mask
    unit: str | None
    valid: dict[str, Mask]
    """By decimal mark, the cells that are numbers."""
    shows_point: bool

    @property
    def numeric(self) -> Mask:
        return self.valid["."] | self.valid[","]

    def evidence_for(self, mark: str) -> int:
        """How many cells are numbers under this decimal mark alone."""
        return int(np.count_nonzero(self.valid[mark] & ~self.valid[OTHER_MARK[mark]]))

    def ambiguous(self) -> Mask:
        """The cells, such as 1,250, whose value depends on the decimal mark."""
        both = self.valid["."] & self.valid[","]
        return both & matches(self.bodies, "[.,]") if both.any() else both

    def grouped(self, mark: str) -> bool:
        return bool((self.valid[mark] & matches(self.bodies, f"[{OTHER_MARK[mark]}]")).any())

    def read(self, mark: str) -> Floats:
        """`value_of` each cell; NaN where it is blank or not a number."""
        digits = self.bodies.str.replace_many(TO_FLOAT_TEXT[mark])
        values = digits.cast(pl.Float64, strict=False).to_numpy()
        if self.percent.any():
            exact = (digits + "e-2").cast(pl.Float64, strict=False).to_numpy()
            values = np.where(self.percent, np.where(np.isnan(exact), values * 10.0**-2, exact), values)
        return np.where(self.valid[mark] & np.isfinite(values), values * self.signs, np.nan)


def matches(text: pl.Series, pattern: str) -> Mask:
    """Which cells match; a null does not."""
    return text.str.contains(pattern).fill_null(False).to_numpy()


def scan_numbers(text: pl.Series, unit: str | None = None, *, learn_unit: bool = True) -> NumberScan:
    """Take apart stripped cells. All must have one unit or none: `unit`, or else their commonest."""
    if text.str.contains("[^0-9.,]").any():
        return _scan_framed(text, unit, learn_unit)
    valid = {mark: matches(text, pattern) for mark, pattern in VALID_BODY.items()}
    return NumberScan(text, text, np.ones(len(text)), np.zeros(len(text), bool), unit, valid, False)


def _scan_framed(text: pl.Series, unit: str | None, learn_unit: bool) -> NumberScan:
    plain = text.str.replace_many(LOOKALIKES)
    if plain.str.contains(ACCOUNTING_ZERO).any():
        plain = plain.str.replace(ACCOUNTING_ZERO, "${1}0${2}")
    bodies, frames = plain.str.extract(BODY, 0), plain.str.replace(BODY, "#")
    tally = frames.drop_nulls().alias("frame").value_counts().sort("count", "frame", descending=True)
    counts = dict(tally.head(_MOST_FRAMES).iter_rows())
    forms = {frame: form for frame in counts if (form := number_form(frame))}
    unit = unit or _commonest_unit(forms, counts, learn_unit)
    forms = {frame: form for frame, form in forms.items() if form.unit in (None, unit)}
    codes = frames.cast(pl.Enum(list(forms)), strict=False).to_physical().fill_null(len(forms)).to_numpy()
    signs = np.array([*(form.sign for form in forms.values()), np.nan])[codes]
    percent = np.array([*(form.unit == "%" for form in forms.values()), False])[codes]
    valid = {mark: matches(bodies, pattern) & ~np.isnan(signs) for mark, pattern in VALID_BODY.items()}
    return NumberScan(text, bodies, signs, percent, unit, valid, any(f.shows_point for f in forms.values()))


def _commonest_unit(forms: dict[str, NumberForm], counts: dict[str, int], learn: bool) -> str | None:
    """A currency or `%` counts wherever it stands; another unit only if most cells have it."""
    units = Counter[str]()
    for frame, form in forms.items():
        if form.unit:
            units[form.unit] += counts[frame]
    for unit, count in units.most_common(1):
        if unit == "%" or is_currency(unit) or (learn and 2 * count > sum(counts.values())):
            return unit
    return None
