"""What a column is, and how names and levels are matched. Light enough for the serving process."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from ordinate.errors import InvalidInput
from ordinate.formatting import LONGEST_QUOTE, quote, quote_all
from ordinate.schemas.tables import ColumnType

CLOCK = "h:mm"
_LISTED_COLUMNS = 100
_WHOLE_WITH_ZEROS = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]00?")
_PLAIN_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None, "\0": None})


@dataclass(frozen=True)
class Reading:
    """How training read a column's cells, so that predict reads them alike."""

    missing: tuple[str, ...] = ()
    """Texts that mean "no value", besides the usual ones."""
    missing_numbers: tuple[float, ...] = ()
    """Numbers that mean "no value", such as -200."""
    decimal: str | None = None
    """The decimal mark, for a later file that gives no sign of its own."""
    separator: str | None = None
    """The separator that went with that decimal mark."""
    grouped: bool = False
    """Whether the numbers had thousands marks."""
    unit: str | None = None
    """What the numbers carried: a currency, `%`, a unit, or `CLOCK` for times of day."""
    scaled: bool = False
    """Whether a suffix such as K or million multiplied them."""
    flagged: bool = False
    """Whether a letter after them was a footnote, such as p for provisional."""
    domain: Literal["binary", "shares", "any"] | None = None
    """Whether they were all 0 or 1, or all from -1 to 1. None in what release 0.1.0 stored."""
    date_format: str | None = None
    """The strftime pattern that the user gave."""
    date_order: str | None = None
    """`dmy` or `mdy`, for a later date that could be either."""
    day_numbers: bool = False
    """Whether the dates were a spreadsheet's day numbers, such as 45324."""
    date_only: bool = False
    """Whether no date had a time of day."""
    clock: Literal["local", "utc"] | None = None
    """What the stored times show. None in what release 0.1.0 stored, where every time counts as UTC."""
    timezone: str | None = None
    """The zone of the times that have no offset, if it is known."""
    truth: tuple[str, str] | None = None
    """The levels for false and for true, in a column that holds nothing else."""
    repeated: bool = False
    """Whether the header gave this name to later columns too."""
    headerless_width: int | None = None
    """How many columns the file had, if it had no header and so only their order names them."""
    encoding: str | None = None
    """The legacy encoding of training's file."""
    has_labels: bool = False
    """Whether training's file had lines of labels under its header."""

    @property
    def holds_percent_shares(self) -> bool:
        """Whether the numbers were percentages and none was over 100%, so that a bare 7 is a mistake."""
        return self.unit == "%" and self.domain in ("binary", "shares")


@dataclass(frozen=True)
class Column:
    """A named, typed column."""

    name: str
    type: ColumnType
    reading: Reading = Reading()


class UnknownColumn(InvalidInput):
    """A name that matches no column."""

    code = "unknown_column"

    def __init__(self, name: str, names: Sequence[str], taken: Collection[str] = ()) -> None:
        """Those of `names` that are `taken` by other columns are listed, but never suggested."""
        by_key = {match_key(known[:LONGEST_QUOTE]): known for known in names if known not in taken}
        close = get_close_matches(match_key(name[:LONGEST_QUOTE]), by_key, n=1)
        listed = quote_all(names, _LISTED_COLUMNS)
        hint = f"Did you mean {quote(by_key[close[0]])}?" if close else f"It has {listed}."
        super().__init__(f"The table has no column {quote(name)}. {hint}")


def tidy(text: str) -> str:
    """The text without differences that nobody can see: outer space, kinds of space, Unicode form."""
    if text.isascii() and "\0" not in text:
        return text.strip()
    return unicodedata.normalize("NFC", text.translate(_PLAIN_SPACES)).strip()


def match_key(text: str) -> str:
    """The text with its case, spacing and Unicode form folded."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", tidy(text))
    return " ".join(text.casefold().split())


def find_column(name: str, names: Sequence[str]) -> str:
    """The one of `names` that is `name`, or else differs from it only as `match_key` allows."""
    if name in names:
        return name
    key = match_key(name)
    alike = [known for known in names if match_key(known) == key]
    if len(alike) > 1:
        detail = f"{quote(name)} could be any of the columns {quote_all(alike)}. Give the exact name."
        raise InvalidInput(detail, code="ambiguous_column")
    if not alike:
        raise UnknownColumn(name, names)
    return alike[0]


def level_text(value: str | int | float | bool) -> str | None:
    """The level that a JSON value names: 7, 7.0, "7" and "7.0" all give "7". A blank names none."""
    if isinstance(value, str):
        text = tidy(value)
        whole = _WHOLE_WITH_ZEROS.fullmatch(text)
        return whole[1] if whole else text or None
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
