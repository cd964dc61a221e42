"""A tree's tests, in the user's words."""

from collections.abc import Sequence

import numpy as np

from ordinate.algorithms.base import Term
from ordinate.arrays import Floats, Mask

_SECONDS_PER_DAY = 86_400


def condition(term: Term, threshold: float, *, above: bool, filled: bool = False) -> str:
    """What holds for the rows on one side of a split. `filled` says that the row had no known value."""
    verb = "is" if above else "is not"
    if term.kind == "missing":
        return f"{term.source_name} {verb} blank"
    if term.kind == "level":
        verb = f"is unknown, taken as{verb.removeprefix('is')}" if filled else verb
        return f"{term.source_name} {verb} {term.level}"
    comparison = _comparison(term, threshold, above)
    return f"{term.source_name} is blank, taken as {comparison}" if filled else comparison


def shown_threshold(term: Term, threshold: float) -> float | None:
    return None if term.kind in ("level", "missing") else threshold


def filled_cells(X: Floats, terms: Sequence[Term]) -> Mask:
    """Which cells stand in for a marked blank or for an unseen level."""
    markers = {term.source: index for index, term in enumerate(terms) if term.kind == "missing"}
    is_level = np.array([term.kind == "level" for term in terms], dtype=bool)
    filled: Mask = (X > 0) & (X < 1) & is_level
    for index, term in enumerate(terms):
        if term.source in markers:
            filled[:, index] = X[:, markers[term.source]] == 1
    return filled


def _comparison(term: Term, threshold: float, above: bool) -> str:
    if term.kind == "elapsed":
        return f"{term.source_name} is {'after' if above else 'at or before'} {_moment(threshold)}"
    # Fifteen digits keep every digit of the data, and drop the rounding of a midpoint.
    return f"{term.name} {'>' if above else '<='} {threshold:.15g}"


def _moment(days: float) -> str:
    seconds = np.clip(round(days * _SECONDS_PER_DAY, 3), -1e15, 1e15)
    text = np.datetime_as_string(np.datetime64(round(seconds * 1000), "ms"), unit="auto")
    return str(text).replace("T", " ")
