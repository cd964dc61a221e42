"""Rows among the others that hold the sums of a group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Indices, Mask
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import counted
from ordinate.tables.grid import Grid
from ordinate.tables.layout.totals import MOST_SUMMARIES, SUMMARY, TOTAL, readings, without_last_totals
from ordinate.tables.types.convert import holds_numbers
from ordinate.tables.types.number_forms import possible_marks
from ordinate.tables.types.numbers import matches

_NEVER_DATA = r"(?i)^\s*(?:(?:sub|sous|grand)[ -]?total|total général)\s*:?\s*$"
_LABEL_COLUMNS = 12
_SUMMED_COLUMNS = 20
_GLANCE = 25
_ROUNDING = 1e-3


@dataclass(frozen=True)
class _Fit:
    """How the marked rows compare, in one column, with the groups that they close."""

    proofs: int
    """How many hold the sum of two numbers or more."""
    misses: Indices
    """The rows that do not hold their group's sum."""


def without_totals(grid: Grid) -> Grid:
    """The grid without its totals and subtotals. No row is left out for its label alone."""
    grid = without_last_totals(grid)
    labels = [cells.text for cells in grid.columns if cells.text is not None][:_LABEL_COLUMNS]
    if not labels or grid.row_count < 3:
        return grid
    marked = _labelled_sums(grid, labels)
    marked = _unlabelled_sums(grid, labels[0]) if marked is None else marked
    if marked is None:
        return grid
    rows, first = counted(int(marked.sum()), "row"), grid.place(int(marked.argmax()))
    message = f"Left out {rows} with the sums of others, from {first}."
    return grid.take(~marked).noting("subtotal_rows", message)


def _labelled_sums(grid: Grid, labels: list[pl.Series]) -> Mask | None:
    # The first group starts at the top and the last ends at the bottom, so the ends show any subtotals.
    if not any(TOTAL.search(_ends(text)) for text in labels):
        return None
    marked = np.logical_or.reduce([matches(text, TOTAL.pattern) for text in labels])
    summaries = np.logical_or.reduce([matches(text, SUMMARY.pattern) for text in labels])
    for _ in range(MOST_SUMMARIES):
        marked[1:] |= marked[:-1] & summaries[1:]
    fits = [fit for fit in _fits(grid, marked) if fit.proofs > len(fit.misses)]
    if any(not len(fit.misses) for fit in fits):
        return np.asarray(marked)
    if grid.has_given_end:
        return None
    certain = np.logical_or.reduce([matches(text, _NEVER_DATA) for text in labels])
    for row in (fits[0].misses if fits else np.flatnonzero(certain))[:1].tolist():
        message = "is labelled as a total, but does not add up"
        line = None if grid.lines is None else int(grid.lines[row])
        raise InvalidInput(
            f"The row at {grid.place(row)} {message}. Delete the rows of totals, or give `last_line` if "
            "it is data.",
            [ErrorEntry(f"The row {message}.", row, line=line)],
            code="ambiguous_value",
            options=["last_line"],
        )
    return None


def _ends(text: pl.Series) -> str:
    return "\n".join(filter(None, text.head(_GLANCE).to_list() + text.tail(_GLANCE).to_list()))


def _unlabelled_sums(grid: Grid, label: pl.Series) -> Mask | None:
    """With no word for it, chance must be ruled out: several groups, and no miss."""
    if (label[-1] or "").strip():
        return None
    marked = ~matches(label, r"\S")
    needed = max(2, marked.sum() / 2)
    return (
        marked if any(fit.proofs >= needed and not len(fit.misses) for fit in _fits(grid, marked)) else None
    )


def _fits(grid: Grid, marked: Mask) -> Iterator[_Fit]:
    """For each column of numbers, with the sums below their groups and then above them."""
    rows = np.flatnonzero(marked)
    if not len(rows):
        return
    for cells in grid.columns[-_SUMMED_COLUMNS:]:
        cell = cells.cell(int(rows[0])) or ""
        if cell and (holds_numbers(cells) or possible_marks(cell)):
            for values in map(np.nan_to_num, readings(cells, cell)):
                yield _fit(values, rows, np.append(0, rows[:-1] + 1), rows)
                yield _fit(values, rows, rows + 1, np.append(rows[1:], len(values)))


def _fit(values: Floats, rows: Indices, starts: Indices, ends: Indices) -> _Fit:
    with np.errstate(all="ignore"):
        sums, counts = np.append(0, np.cumsum(values)), np.append(0, np.cumsum(values != 0))
        close = np.isclose(sums[ends] - sums[starts], values[rows], rtol=_ROUNDING, atol=0)
    # A total with no group of its own is one of a higher level, such as the grand total.
    return _Fit(int((close & (counts[ends] - counts[starts] > 1)).sum()), rows[~close & (starts < ends)])
