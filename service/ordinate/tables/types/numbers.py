"""Numbers as people write them: marks, signs, currencies, percent and units.

A cell is a body (digits and marks) in a frame (what surrounds it, with `#` for the body).
The patterns mean the same to `re` and to polars.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.tables.errors import Mask

OTHER_MARK = {".": ",", ",": "."}
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
_BODY = rf"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?{_EXPONENT}"
_MOST_FRAMES = 100
_LONGEST_CELL = 400

_LOOKALIKES = {
    **dict.fromkeys("\xa0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2212\u2013\u2011", "-"),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"},  # full-width forms
    "\u2019": "'",
}
_PLAIN = str.maketrans(_LOOKALIKES)

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿₫₦₱]|EUR|USD|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|BRL|XOF|XAF|MAD"
_UNIT = (
    r"[kmµ]?g|lbs?|oz|[kcmµn]?m[²³]?|ft|mi|mph|km/h|m/s|[mc]?[lL]|cc|ha|°[CF]?|[kM]?Wh?|hp|[kMG]?Hz"
    r"|[hkM]?Pa|[KMGT][Bo]|m?s|min|h|ppm|sqft"
)
_FRAME = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<before>{_CURRENCY}|%)? ?(?P<sign>[-+(]?) ?#(?P<close>\)?)"
    rf"(?: ?(?P<after>{_CURRENCY}|%|{_UNIT})| (?P<word>[^\W\d_][^\s\d#()]{{0,11}}))? ?(?P<tail>[-)]?)"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
_ACCOUNTING_ZERO = rf"^(?:({_CURRENCY}) *-|- *({_CURRENCY}))$"
_POINT_CURRENCIES = ("$#", "£#")


def _written_with(mark: str) -> str:
    group = f"[{OTHER_MARK[mark]}' ]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return f"^(?:(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"


_VALID = {mark: _written_with(mark) for mark in OTHER_MARK}
_VALID_RE = {mark: re.compile(pattern) for mark, pattern in _VALID.items()}
_BODY_RE = re.compile(_BODY)
_MARKS = re.compile("[.,]")


@dataclass(frozen=True)
class _Frame:
    sign: float
    unit: str | None


@lru_cache(maxsize=1024)
def _read_frame(frame: str) -> _Frame | None:
    found = _FRAME.fullmatch(" ".join(frame.split()))
    if not found:
        return None
    units = [unit for unit in found.group("before", "after", "word") if unit]
    sign = _SIGNS.get("".join(found.group("lead", "sign", "close", "tail")))
    return None if sign is None or len(units) > 1 else _Frame(sign, units[0] if units else None)


def is_currency(unit: str | None) -> bool:
    return unit is not None and re.fullmatch(_CURRENCY, unit) is not None


def is_unit(text: str) -> bool:
    """Whether the text is a currency, `%` or a common unit."""
    return re.fullmatch(f"{_CURRENCY}|%|{_UNIT}", text) is not None


def possible_marks(cell: str) -> tuple[str, ...]:
    """The decimal marks under which one stripped cell is a number: none, one or both."""
    if cell.isdecimal():
        return tuple(OTHER_MARK)
    if len(cell) > _LONGEST_CELL:
        return ()
    cell = cell if cell.isascii() else cell.translate(_PLAIN)
    body = _BODY_RE.search(cell)
    if not body or not _read_frame(f"{cell[: body.start()]}#{cell[body.end() :]}"):
        return ()
    return tuple(mark for mark, valid in _VALID_RE.items() if valid.match(body[0]))


@dataclass(frozen=True)
class NumberScan:
    """A column of text taken apart, so that it can be read under either decimal mark."""

    text: pl.Series
    bodies: pl.Series
    signs: NDArray[np.float64]
    """-1 or 1; NaN where the frame is not that of a number in this column."""
    percent: Mask
    unit: str | None
    valid: dict[str, Mask]
    """By decimal mark, the cells that are numbers."""
    dollars: bool
    """A leading $ or £ says that commas are thousands marks."""

    @property
    def numeric(self) -> Mask:
        return self.valid["."] | self.valid[","]

    def signs_of(self, mark: str) -> int:
        """How many cells are numbers under this decimal mark alone."""
        return int(np.count_nonzero(self.valid[mark] & ~self.valid[OTHER_MARK[mark]]))

    def twofold(self) -> Mask:
        """The cells, such as 1,250, whose value depends on the decimal mark."""
        both = self.valid["."] & self.valid[","]
        return both & matches(self.bodies, _MARKS.pattern) if both.any() else both

    def grouped(self, mark: str) -> bool:
        return bool((self.valid[mark] & matches(self.bodies, f"[{OTHER_MARK[mark]}]")).any())

    def read(self, mark: str) -> NDArray[np.float64]:
        """The values; NaN where a cell is blank or not a number."""
        digits = self.bodies.str.replace_many([OTHER_MARK[mark], "'", " ", mark], ["", "", "", "."])
        values = digits.cast(pl.Float64, strict=False).to_numpy()
        if self.percent.any():
            # Moving the exponent gives the float nearest to 0.123, which 12.3 / 100 is not.
            exact = (digits + "e-2").cast(pl.Float64, strict=False).to_numpy()
            values = np.where(self.percent, np.where(np.isnan(exact), values / 100, exact), values)
        return np.where(self.valid[mark] & np.isfinite(values), values * self.signs, np.nan)


def matches(text: pl.Series, pattern: str) -> Mask:
    """Which cells match; a null does not."""
    return text.str.contains(pattern).fill_null(False).to_numpy()


def scan_numbers(text: pl.Series, unit: str | None = None, *, learn_unit: bool = True) -> NumberScan:
    """Take apart stripped cells. All must have one unit or none: `unit`, or else their commonest."""
    if text.str.contains("[^0-9.,]").any():
        return _scan_framed(text, unit, learn_unit)
    valid = {mark: matches(text, pattern) for mark, pattern in _VALID.items()}
    return NumberScan(text, text, np.ones(len(text)), np.zeros(len(text), bool), unit, valid, False)


def _scan_framed(text: pl.Series, unit: str | None, learn_unit: bool) -> NumberScan:
    plain = text.str.replace_many(_LOOKALIKES)
    if plain.str.contains(_ACCOUNTING_ZERO).any():
        plain = plain.str.replace(_ACCOUNTING_ZERO, "${1}0${2}")
    bodies, framing = plain.str.extract(_BODY, 0), plain.str.replace(_BODY, "#")
    tally = framing.drop_nulls().alias("frame").value_counts().sort("count", "frame", descending=True)
    counts = dict(tally.head(_MOST_FRAMES).iter_rows())
    frames = {written: frame for written in counts if (frame := _read_frame(written))}
    unit = unit or _commonest_unit(frames, counts, learn_unit)
    frames = {written: frame for written, frame in frames.items() if frame.unit in (None, unit)}
    codes = framing.cast(pl.Enum(list(frames)), strict=False).to_physical().fill_null(len(frames)).to_numpy()
    signs = np.array([*(frame.sign for frame in frames.values()), np.nan])[codes]
    percent = np.array([*(frame.unit == "%" for frame in frames.values()), False])[codes]
    valid = {mark: matches(bodies, pattern) & ~np.isnan(signs) for mark, pattern in _VALID.items()}
    dollars = any(written.replace(" ", "").strip("-+()") in _POINT_CURRENCIES for written in frames)
    return NumberScan(text, bodies, signs, percent, unit, valid, dollars)


def _commonest_unit(frames: dict[str, _Frame], counts: dict[str, int], learn: bool) -> str | None:
    """A currency or `%` counts wherever it stands; another unit only if most cells have it."""
    units = Counter[str]()
    for written, frame in frames.items():
        if frame.unit:
            units[frame.unit] += counts[written]
    for unit, count in units.most_common(1):
        if unit == "%" or is_currency(unit) or (learn and 2 * count > sum(counts.values())):
            return unit
    return None
