"""A tree's tests, in the user's words."""

from collections.abc import Sequence

import numpy as np

from ordinate.estimators.base import Term

_SECONDS_PER_DAY = 86_400


def condition(term: Term, threshold: float, *, above: bool, blank: bool = False) -> str:
    """What holds for the rows on one side of a split. `blank` says that the row's value was filled in."""
    verb = "is" if above else "is not"
    if term.kind == "missing":
        return f"{term.source_name} {verb} blank"
    if term.kind == "level":
        return f"{term.source_name} {verb} {term.level or 'blank'}"
    comparison = _comparison(term, threshold, above)
    return f"{term.source_name} is blank, taken as {comparison}" if blank else comparison


def shown_threshold(term: Term, threshold: float) -> float | None:
    return None if term.kind in ("level", "missing") else threshold


def blank_markers(terms: Sequence[Term]) -> dict[int, int]:
    """For each term whose column had blanks in training, the index of the term that marks them."""
    markers = {term.source: index for index, term in enumerate(terms) if term.kind == "missing"}
    return {index: markers[term.source] for index, term in enumerate(terms) if term.source in markers}


def _comparison(term: Term, threshold: float, above: bool) -> str:
    if term.kind == "elapsed":
        return f"{term.source_name} is {'after' if above else 'at or before'} {_moment(threshold)}"
    # Fifteen digits keep every digit of the data, and drop the rounding of a midpoint.
    return f"{term.name} {'>' if above else '<='} {threshold:.15g}"


def _moment(days: float) -> str:
    seconds = np.clip(round(days * _SECONDS_PER_DAY, 3), -1e15, 1e15)
    text = np.datetime_as_string(np.datetime64(round(seconds * 1000), "ms"), unit="auto")
    return str(text).replace("T", " ")
