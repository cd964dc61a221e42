"""How one number is written: marks, signs, currencies, percent and units.

A cell is a body (digits and marks) in a frame (what surrounds it, with `#` for the body).
The public patterns mean the same to `re` and to polars.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from ordinate.tables.columns import Reading

OTHER_MARK = {".": ",", ",": "."}
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
BODY = rf"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?{_EXPONENT}"
_LONGEST_CELL = 400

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
    r"[kmµ]?g|lbs?|oz|[kcmµn]?m[²³]?|ft|mi|mph|km/h|m/s|[mc]?[lL]|cc|ha|°[CF]?|[kM]?Wh?|hp|[kMG]?Hz"
    r"|[hkM]?Pa|[KMGT][Bo]|m?s|min|h|ppm|sqft"
)
_FRAME = re.compile(
    rf"(?P<lead>[-+(]?) ?(?P<before>{_CURRENCY}|%)? ?(?P<sign>[-+(]?) ?#(?P<close>\)?)"
    rf"(?: ?(?P<after>{_CURRENCY}|%|{_UNIT})| (?P<word>[^\W\d_][^\s\d#()]{{0,11}}))? ?(?P<tail>[-)]?)"
)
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


@dataclass(frozen=True)
class NumberForm:
    """What a frame says of the number in it."""

    sign: float
    unit: str | None
    shows_point: bool
    """A leading $ or £ says that commas are thousands marks."""

    @property
    def exponent(self) -> int:
        return -2 if self.unit == "%" else 0


@lru_cache(maxsize=1024)
def number_form(frame: str) -> NumberForm | None:
    """None if no number is written in such a frame."""
    found = _FRAME.fullmatch(" ".join(frame.split()))
    if not found:
        return None
    units = [unit for unit in found.group("before", "after", "word") if unit]
    sign = _SIGNS.get("".join(found.group("lead", "sign", "close", "tail")))
    if sign is None or len(units) > 1:
        return None
    return NumberForm(sign, units[0] if units else None, found["before"] in ("$", "£"))


def split_number(cell: str) -> tuple[str, NumberForm] | None:
    """The body and the form of a stripped cell, if it has those of a number."""
    if len(cell) > _LONGEST_CELL:
        return None
    cell = cell if cell.isascii() else cell.translate(_TO_PLAIN)
    body = _BODY.search(cell)
    form = number_form(f"{cell[: body.start()]}#{cell[body.end() :]}") if body else None
    return (body[0], form) if body and form else None


def marks_of(body: str) -> tuple[str, ...]:
    """The decimal marks under which a body is a number: none, one or both."""
    return tuple([mark for mark, valid in _VALID_BODY.items() if valid.match(body)])


def possible_marks(cell: str) -> tuple[str, ...]:
    """`marks_of` a whole stripped cell."""
    if cell.isdecimal():
        return tuple(OTHER_MARK)
    parts = split_number(cell)
    return marks_of(parts[0]) if parts else ()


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
