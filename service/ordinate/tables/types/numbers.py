"""A column of numbers. Cells are grouped by frame, and each group is read by its `NumberForm`."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.arrays import Floats, Indices, Mask
from ordinate.tables.columns import Reading
from ordinate.tables.types.number_forms import (
    ACCOUNTING_ZERO,
    BARE,
    BODY,
    LOOKALIKES,
    OTHER_MARK,
    TO_FLOAT_TEXT,
    VALID_BODY,
    Notation,
    NumberForm,
    is_currency,
    is_unit,
    number_form,
)

_MOST_FRAMES = 100
_FAR_APART = 20
# These are metres, tonnes and footnotes too, so they multiply only money, or beside another scale.
_WEAK_SCALES = {"m", "b", "t", "T", "mm", "MM"}
_UNIT_UNDER_NAME = {"K": re.compile("(?i)temp|kelvin|^t$"), "M": re.compile("(?i)conc|molar")}


@dataclass(frozen=True)
class NumberScan:
    """A column of text taken apart, so that it can be read in any notation and under either decimal mark."""

    text: pl.Series
    bodies: pl.Series
    valid_bodies: dict[str, Mask]
    frames: dict[str, int]
    """The commonest, with their counts."""
    frame_codes: Indices
    """Each cell's place in `frames`; one past them for any other."""
    notation: Notation
    typed: Floats
    """The column's other cells, which came as numbers."""

    @cached_property
    def forms(self) -> list[NumberForm | None]:
        """By frame; None where it is not that of a number in this column."""
        forms = (number_form(frame, self.notation) for frame in self.frames)
        return [form if form and form.unit in (None, self.notation.unit) else None for form in forms]

    @cached_property
    def valid(self) -> dict[str, Mask]:
        """By decimal mark, the cells that are numbers."""
        framed = self.by_form(bool)
        return {mark: valid & framed for mark, valid in self.valid_bodies.items()}

    @property
    def numeric(self) -> Mask:
        return self.valid["."] | self.valid[","]

    @property
    def filled_count(self) -> int:
        return self.text.count() + len(self.typed)

    @property
    def shows_point(self) -> bool:
        return any(form and form.shows_point for form in self.forms)

    def by_form(self, get: Callable[[NumberForm], Any]) -> NDArray[Any]:
        """For each cell, something of its form; false or zero where it has none."""
        return np.array([*(get(form) if form else False for form in self.forms), False])[self.frame_codes]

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
        if any(form and form.exponent for form in self.forms):
            exponents = self.by_form(lambda form: form.exponent)
            moved = digits + "e" + pl.Series(exponents).cast(pl.String)
            exact = moved.cast(pl.Float64, strict=False).to_numpy()
            values = np.where(np.isnan(exact), values * 10.0**exponents, exact)
        values = np.where(self.valid[mark] & np.isfinite(values), values, np.nan)
        return np.asarray(values * self.by_form(lambda form: form.sign))

    def sizes(self, suffixed: Mask) -> tuple[Floats, Floats]:
        """The sizes above zero of these cells, and of the column's other numbers."""
        sizes, typed = np.abs(self.read(max(OTHER_MARK, key=self.evidence_for))), np.abs(self.typed)
        return sizes[suffixed & (sizes > 0)], np.append(sizes[~suffixed & (sizes > 0)], typed[typed > 0])

    def with_notation(self, *, scaled: bool = False, flagged: bool = False) -> Self:
        """With the unit that goes with it: a currency or `%` wherever it stands, another if most have it."""
        units = Counter[str]()
        for frame, count in self.frames.items():
            if (form := number_form(frame, Notation(None, scaled, flagged))) and form.unit:
                units[form.unit] += count
        for unit, count in units.most_common(1):
            if unit == "%" or is_currency(unit) or 2 * count > self.filled_count:
                return replace(self, notation=Notation(unit, scaled, flagged))
        return replace(self, notation=Notation(None, scaled, flagged))


def matches(text: pl.Series, pattern: str) -> Mask:
    """Which cells match; a null does not."""
    return text.str.contains(pattern).fill_null(False).to_numpy()


def dwarfs(large: Floats, small: Floats) -> bool:
    """Whether two sets of sizes lie too far apart to be one run of numbers."""
    return bool(len(large) and len(small) and large.min() > _FAR_APART * small.max())


def read_distinct(text: pl.Series, read: Callable[[str], float | None]) -> Floats:
    """Read each distinct cell once; NaN where that gives None."""
    known = {cell: float(value) for cell in text.drop_nulls().unique() if (value := read(cell)) is not None}
    return text.replace_strict(known, default=None, return_dtype=pl.Float64).to_numpy()


def scan_numbers(text: pl.Series, name: str = "", typed: pl.Series | None = None) -> NumberScan:
    """Take apart the stripped cells of the column `name`, and learn their notation."""
    scan = _take_apart(text)
    if typed is not None:
        scan = replace(scan, typed=typed.drop_nulls().to_numpy())
    scan = scan.with_notation()
    if scan.frames.keys() <= {BARE}:
        return scan
    scaled = scan.with_notation(scaled=True)
    if _is_scaled(scaled, name):
        return scaled
    flagged = scan.with_notation(flagged=True)
    return flagged if _is_flagged(flagged) else scan


def scan_trained_numbers(text: pl.Series, reading: Reading) -> NumberScan:
    """In training's notation. A column that had no unit takes a currency, or `%` if it held shares."""
    scan = _take_apart(text).with_notation(scaled=reading.scaled, flagged=reading.flagged)
    sent = scan.notation.unit
    is_taken = is_currency(sent) or (sent == "%" and reading.domain != "any")
    return replace(scan, notation=scan.notation._replace(unit=reading.unit or (sent if is_taken else None)))


def _take_apart(text: pl.Series) -> NumberScan:
    bodies, frames, codes = text, {BARE: text.count()}, np.zeros(len(text), np.intp)
    if text.str.contains("[^0-9.,]").any():
        plain = text.str.replace_many(LOOKALIKES)
        if plain.str.contains(ACCOUNTING_ZERO).any():
            plain = plain.str.replace(ACCOUNTING_ZERO, "${1}0${2}")
        bodies, framed = plain.str.extract(BODY, 0), plain.str.replace(BODY, BARE)
        tally = framed.drop_nulls().alias("frame").value_counts().sort("count", "frame", descending=True)
        frames = dict(tally.head(_MOST_FRAMES).iter_rows())
        known = framed.cast(pl.Enum(list(frames)), strict=False)
        codes = known.to_physical().fill_null(len(frames)).to_numpy()
    valid = {mark: matches(bodies, pattern) for mark, pattern in VALID_BODY.items()}
    return NumberScan(text, bodies, valid, frames, codes, Notation(), np.empty(0))


def _is_scaled(scan: NumberScan, name: str) -> bool:
    """Whether suffixes such as K multiply, and are not units or slips."""
    scales = {form.scale for form in scan.forms if form and form.scale}
    if not scales or is_currency(scan.notation.unit):
        return bool(scales)
    if scales <= _WEAK_SCALES and not {"m", "b"} <= scales:
        return False
    suffixed = scan.by_form(lambda form: form.scale is not None)
    if 2 * suffixed.sum() <= scan.filled_count:
        are_letters = all(len(scale) == 1 and scale.isascii() for scale in scales)
        return not (are_letters and dwarfs(*scan.sizes(suffixed)))
    if len(scales) > 1:
        return True
    (scale,) = scales
    # Kelvins and bytes are written after a space.
    is_spaced_unit = scale in ("K", "B") and f"{BARE} {scale}" in scan.frames
    return not (is_spaced_unit or (scale in _UNIT_UNDER_NAME and _UNIT_UNDER_NAME[scale].search(name)))


def _is_flagged(scan: NumberScan) -> bool:
    """Whether letters after some numbers are footnotes, and not units."""
    letters = {form.flag for form in scan.forms if form and form.flag and form.flag.isalpha()}
    has_plain = len(scan.typed) > 0 or any(form and not form.flag for form in scan.forms)
    unit = scan.notation.unit
    return has_plain and not all(map(is_unit, letters)) and (unit in (None, "%") or is_currency(unit))
