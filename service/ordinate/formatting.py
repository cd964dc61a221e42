"""Numbers and users' text as they are shown in messages, pages, plots and the terminal."""

import re
from collections.abc import Sequence
from math import ceil, log10

LONGEST_QUOTE = 60
LISTED_NAMES = 10
# In a message, backticks mark the name of a request's field. Each interface shows it in its own way.
FIELD_NAME = re.compile(r"`([a-z_]+)((?:[.=][^`]*)?)`")
SIGNIFICANT_DIGITS = 4
_MOST_DIGITS = 12
# Past this, a number written out in full is harder to read than one with an exponent.
_LARGEST_IN_FULL = 1e12


def figure(value: float, digits: int = SIGNIFICANT_DIGITS) -> str:
    """That many significant digits, or to the unit if it has more digits than that."""
    if 10 ** (digits - 1) <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:,.0f}"
    # Adding zero turns -0.0 into 0.0.
    return f"{value + 0.0:,.{digits}g}"


def digits_to_tell_apart(lower: float, upper: float) -> int:
    """The significant digits with which the distance between two figures still shows two of its own."""
    if not 0 < upper - lower < float("inf"):
        return SIGNIFICANT_DIGITS
    shared = ceil(log10(max(abs(lower), abs(upper)) / (upper - lower)))
    return min(max(SIGNIFICANT_DIGITS, shared + 2), _MOST_DIGITS)


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:,.0%}"


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quote(text: str) -> str:
    """A user's text as it goes into a message: escaped, and cut short."""
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "...")


def quote_all(texts: Sequence[str], most: int = LISTED_NAMES) -> str:
    """The first few of a user's texts, for a message."""
    listed = ", ".join(map(quote, texts[:most])) or "none"
    return f"{listed} and {len(texts) - most} more" if len(texts) > most else listed
