"""The levels of a category, truth values among them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from ordinate.tables.columns import Reading, level_text, match_key
from ordinate.tables.types.blanks import ALWAYS_MISSING, is_missing

if TYPE_CHECKING:
    import polars as pl

_SPELT_BY_PROGRAMS = {"false": 0, "true": 1, "faux": 0, "vrai": 1, "falsch": 0, "wahr": 1, "f": 0, "t": 1}
_TRUTH = {**_SPELT_BY_PROGRAMS, "no": 0, "yes": 1, "non": 0, "oui": 1, "nein": 0, "ja": 1, "n": 0, "y": 1}
_TRUTH_OR_DIGIT = {**_TRUTH, "0": 0, "1": 1}
MOST_TRUTH_SPELLINGS = 24

# Every cell that `level_text` would change, and few others: only these are looked at one by one.
_UNTIDY = r"^$|^\s|\s$|[^ -~]|[.,]00?$"
_MAY_CHANGE = re.compile("[^!-~]|[.,]0")
# Visible ASCII, less the decimal marks and the first character of each mark of a missing value.
_HARMLESS = bytes(set(range(33, 127)) - set(b".,") - {ord(mark[0]) for mark in ALWAYS_MISSING})


def truth_of(cell: str) -> int | None:
    """1 for a spelling of true, 0 for one of false."""
    return _TRUTH_OR_DIGIT.get(match_key(cell))


def learn_truth(counts: Mapping[str, int]) -> tuple[str, str] | None:
    """The levels for false and true, if these cells spell nothing else. Yes and no keep their spelling."""
    sides = Counter[str](), Counter[str]()
    for cell, count in sorted(counts.items()):
        key = match_key(cell)
        if key in _TRUTH:
            truth = _TRUTH[key]
            level = ("false", "true")[truth] if key in _SPELT_BY_PROGRAMS else cell.strip()
            sides[truth][level] += count
        elif not is_missing(key):
            return None
    letters = {key for key in map(match_key, counts) if key in _TRUTH and len(key) == 1}
    # A lone F, or N with T, is a level of some other kind.
    if not all(sides) or (letters and not any(letters <= pair for pair in ({"f", "t"}, {"n", "y"}))):
        return None
    return sides[0].most_common(1)[0][0], sides[1].most_common(1)[0][0]


def read_levels(text: "pl.Series", reading: Reading) -> "pl.Series":
    """The level that each cell names; null where it names none."""
    distinct = text.drop_nulls().unique()
    missing = {match_key(spelling) for spelling in reading.missing}
    if not (reading.truth or missing):
        distinct = distinct.filter(distinct.str.contains(_UNTIDY) | distinct.is_in(list(ALWAYS_MISSING)))
    changes = {
        cell: level for cell in distinct.to_list() if (level := level_of(cell, reading, missing)) != cell
    }
    return text.replace(changes) if changes else text


def level_of(cell: str | float, reading: Reading, missing: Collection[str]) -> str | None:
    """The level that one cell names. `missing` has the `match_key` of each text that means no value."""
    level = level_text(cell)
    if level is None or level in ALWAYS_MISSING or (missing and match_key(level) in missing):
        return None
    if reading.truth is None:
        return level
    truth = truth_of(level)
    if truth is None:
        return None if is_missing(level) else level
    return reading.truth[truth]


def are_levels(cells: list[str]) -> bool:
    """Whether each cell is certainly the level that it names, as most ids are."""
    text = "".join(cells)
    if not (all(cells) and text.isascii()):
        return False
    doubtful = text.encode().translate(None, _HARMLESS)
    return not doubtful or (not _MAY_CHANGE.search(text) and ALWAYS_MISSING.isdisjoint(cells))


def near_twins(levels: Iterable[str]) -> tuple[str, str] | None:
    """Two levels that differ only in case, spacing or a last full stop, if there are any."""
    seen: dict[str, str] = {}
    for level in sorted(levels):
        first = seen.setdefault(match_key(level).removesuffix("."), level)
        if first != level:
            return first, level
    return None
