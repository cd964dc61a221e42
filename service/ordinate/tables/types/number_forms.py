"""How one number is written: marks, signs, currencies, percent, scales, units and footnote flags.

A cell is a body (digits and marks) in a frame (what surrounds it, with a zero for the body).
The public patterns mean the same to `re` and to polars.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ordinate.tables.columns import Reading

OTHER_MARK = {".": ",", ",": "."}
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
BODY = rf"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?{_EXPONENT}"
BARE = "0"
_LONGEST_CELL = 400
_LONGEST_WORD = 12

LOOKALIKES = {
    **dict.fromkeys("\xa0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2212\u2013\u2011", "-"),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"},  # full-width forms
    "\u2019": "'",
}
_TO_PLAIN = str.maketrans(LOOKALIKES)

_CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿₫₦₱]|EUR|USD|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|BRL|XOF|XAF|MAD"
_UNIT = (
    r"[kmµ]?g|lbs?|oz|[kcmµn]?m[²³23]?|ft[²³23]?|mi|mph|km/h|m/s|[mc]?[lL]|cc|ha|°[CF]?|[kM]?Wh?|hp|[kMG]?Hz"
    r"|[hkM]?Pa|[KMGT][Bo]|m?s|min|h|ppm|sq\.? ?(?:ft|m|km|mi)"
)
_FRAME = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<before>{_CURRENCY}|%|Rs\.?(?= ))? ?(?P<sign>[-+(]?) ?0(?P<close>\)?)"
    r"(?:(?P<space> ?)(?P<suffix>(?:[^\W\d_]|[%‰°$€£¥₹₩₽₺₪฿₫₦₱㎡㎏㎞])[^\d#()]{0,23}?(?:(?<=[mt])[23])?))?"
    r" ?(?P<tail>[-)]?)"
)
_SCALE_NAMES = {
    3: "k K thousand Thousand Tsd тыс 千",
    4: "万 萬 만",
    5: "lakh Lakh lakhs Lakhs lac Lac lacs Lacs",
    6: "M m MM mm mn Mn mln million Million millions Millions Mio Millionen millones млн 百万",
    7: "crore Crore crores Crores cr Cr 千万",
    8: "亿 億 억",
    9: "B b bn Bn bln billion Billion billions Billions Md Mds Mrd milliard milliards Milliarden млрд",
    12: "T t tn trillion Trillion trillions 万亿 兆",
}
_EXPONENTS = {name: exponent for exponent, names in _SCALE_NAMES.items() for name in names.split()}
# What follows a scale must stand apart from it, or km would be a thousand metres; 千克 is a kilogram.
_SCALED = re.compile(
    rf"({'|'.join(sorted(_EXPONENTS, key=len, reverse=True))})\.?"
    rf"(?: ?({_CURRENCY}|[円元人원])| (.+)|(?<=[万萬亿億])(.+))?"
)
# The letters of statistics offices, which they put in this order: break, confidential, estimate...
_LETTERS = "(?=[a-z])b?c?d?e?f?n?p?r?s?u?z?|[EPR]"
_SYMBOL_FLAG = re.compile(rf"(.*?) ?([*#†‡]+|\((?:{_LETTERS})\)|\[(?:{_LETTERS})\])")
_ANY_FLAG = re.compile(rf"{_SYMBOL_FLAG.pattern}|(.*) ({_LETTERS})")
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}
ACCOUNTING_ZERO = rf"^(?:({_CURRENCY}) *-|- *({_CURRENCY}))$"


def _written_with(mark: str) -> str:
    group = f"[{OTHER_MARK[mark]}' ]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return f"^(?:(?:[0-9]+|{grouped}{lakhs})(?:[{mark}][0-9]*)?|[{mark}][0-9]+){_EXPONENT}$"


VALID_BODY = {mark: _written_with(mark) for mark in OTHER_MARK}
# What turns a valid body into the text of a float.
TO_FLOAT_TEXT = {mark: {other: "", "'": "", " ": "", mark: "."} for mark, other in OTHER_MARK.items()}
_TO_FLOAT_TEXT = {mark: str.maketrans(changes) for mark, changes in TO_FLOAT_TEXT.items()}
_VALID_BODY = {mark: re.compile(pattern) for mark, pattern in VALID_BODY.items()}
_BODY = re.compile(BODY)


class Notation(NamedTuple):
    """What settles the suffixes of a column, as in its `Reading`."""

    unit: str | None = None
    scaled: bool = False
    flagged: bool = False


_ANY_NOTATION = Notation(None, scaled=True, flagged=True)


@dataclass(frozen=True)
class NumberForm:
    """What a frame says of the number in it."""

    sign: float
    unit: str | None
    scale: str | None
    flag: str | None
    shows_point: bool
    """A leading $ or £ says that commas are thousands marks."""
    is_usual: bool
    """False where the cell alone might as well be a code or a phrase, as 4WD or 12 Main Street."""

    @property
    def exponent(self) -> int:
        return _EXPONENTS.get(self.scale or "", 0) - (2 if self.unit == "%" else 0)


@lru_cache(maxsize=4096)
def number_form(frame: str, notation: Notation) -> NumberForm | None:
    """None if no number is written in such a frame. A suffix that is the column's unit is nothing else."""
    frame, flag = " ".join(frame.split()), None
    if found := (_ANY_FLAG if notation.flagged else _SYMBOL_FLAG).fullmatch(frame):
        frame, flag = found.group(1, 2) if found[2] else found.group(3, 4)
    if not (found := _FRAME.fullmatch(frame)):
        return None
    suffix, scale = found["suffix"], None
    if notation.scaled and suffix not in (None, notation.unit) and (parts := _SCALED.fullmatch(suffix)):
        scale, suffix = parts[1], parts[2] or parts[3] or parts[4]
    sign = _SIGNS.get("".join(found.group("lead", "sign", "close", "tail")))
    if sign is None or (suffix and found["before"]):
        return None
    is_word = suffix and (found["space"] or scale) and " " not in suffix and len(suffix) <= _LONGEST_WORD
    is_usual = not suffix or bool(is_word) or is_unit(suffix)
    return NumberForm(sign, suffix or found["before"], scale, flag, found["before"] in ("$", "£"), is_usual)


def split_number(cell: str, notation: Notation = _ANY_NOTATION) -> tuple[str, NumberForm] | None:
    """The body and the form of a stripped cell, if it has those of a number."""
    if len(cell) > _LONGEST_CELL:
        return None
    cell = cell if cell.isascii() else cell.translate(_TO_PLAIN)
    body = _BODY.search(cell)
    form = number_form(cell[: body.start()] + BARE + cell[body.end() :], notation) if body else None
    return (body[0], form) if body and form else None


def marks_of(body: str) -> tuple[str, ...]:
    """The decimal marks under which a body is a number: none, one or both."""
    return tuple([mark for mark, valid in _VALID_BODY.items() if valid.match(body)])


def possible_marks(cell: str) -> tuple[str, ...]:
    """`marks_of` a stripped cell that is plainly a number, whatever its column."""
    if cell.isdecimal():
        return tuple(OTHER_MARK)
    parts = split_number(cell)
    return marks_of(parts[0]) if parts and parts[1].is_usual else ()


def value_of(body: str, form: NumberForm, mark: str) -> float:
    """Moving the exponent gives the float nearest to 0.123, which 12.3 / 100 is not."""
    text = body.translate(_TO_FLOAT_TEXT[mark])
    if form.exponent and "e" not in text.lower():
        return form.sign * float(f"{text}e{form.exponent}")
    return form.sign * float(text) * 10.0**form.exponent


def is_currency(unit: str | None) -> bool:
    return unit is not None and re.fullmatch(_CURRENCY, unit) is not None


def is_unit(text: str) -> bool:
    """Whether the text is a currency, `%` or a common unit."""
    return re.fullmatch(f"{_CURRENCY}|%|{_UNIT}", text) is not None


def multiplies(suffix: str) -> bool:
    """Whether a word, such as million or %, changes the number before it."""
    form = number_form(f"{BARE} {suffix}", _ANY_NOTATION)
    return bool(form and form.exponent)


def presumed_mark(
    written: str, unit: str | None, trained: Reading, separator: str | None, *, has_commas: bool = False
) -> str | None:
    """The decimal mark of a table that has only cells like 1.250, or only cells like 1,250.

    `written` is the mark in those cells. `has_commas` says that another column shows a decimal comma.
    """
    if is_currency(unit) and not trained.decimal:
        return None  # Money seldom has three decimals.
    if separator is None and trained.decimal:
        return trained.decimal if written == trained.decimal or trained.grouped else None
    if separator == trained.separator and trained.decimal:
        return trained.decimal
    if written == ",":
        return "," if separator == ";" and trained.decimal == "," else None
    doubted = separator == ";" or has_commas or trained.decimal == ","
    return "." if separator == "," or not doubted else None
