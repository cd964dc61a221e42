"""Rows among the others that hold the sums of a group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from ordinate.arrays import Floats, Indices, Mask
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import counted
from ordinate.tables.grid import Grid
from ordinate.tables.layout.totals import (
    MOST_SUMMARIES,
    SUMMARY,
    TOTAL,
    is_number,
    readings,
    without_last_totals,
)
from ordinate.tables.types.numbers import matches

_SURELY_TOTAL = r"(?i)^\s*(?:(?:sub|sous|grand)[ -]?total|total général)\s*:?\s*$"
_LABEL_COLUMNS = 12
_SUMMED_COLUMNS = 20
_END_ROWS = 25
_ROUNDING = 1e-3


@dataclass(frozen=True)
class _Fit:
    """How the marked rows compare, in one column, with the groups that they close."""

    hits: int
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
    totals, summaries = _labelled(labels, TOTAL.pattern), _labelled(labels, SUMMARY.pattern)
    with_summaries = totals.copy()
    for _ in range(MOST_SUMMARIES):
        with_summaries[1:] |= with_summaries[:-1] & summaries[1:]
    # Between two totals, a label such as `Max` is a group's name if more sums hold with its rows as data.
    is_below_totals = totals.cumsum() == totals.sum()
    marked, fewer = with_summaries, totals | (with_summaries & is_below_totals)
    if (marked != fewer).any() and _exact_hits(grid, fewer) > _exact_hits(grid, marked):
        marked = fewer
    fits = [fit for fit in _fits(grid, marked) if fit.hits > len(fit.misses)]
    if any(not len(fit.misses) for fit in fits):
        return marked
    wrong = fits[0].misses if fits else np.flatnonzero(_labelled(labels, _SURELY_TOTAL))
    if len(wrong) and not grid.has_given_end:
        raise _wrong_total(grid, int(wrong[0]))
    return None


def _exact_hits(grid: Grid, marked: Mask) -> int:
    return sum(fit.hits for fit in _fits(grid, marked) if not len(fit.misses))


def _labelled(labels: list[pl.Series], pattern: str) -> Mask:
    return np.asarray(np.logical_or.reduce([matches(text, pattern) for text in labels]))


def _wrong_total(grid: Grid, row: int) -> InvalidInput:
    message = "is labelled as a total, but does not add up"
    line = None if grid.lines is None else int(grid.lines[row])
    return InvalidInput(
        f"The row at {grid.place(row)} {message}. Delete the rows of totals, or give `last_line` if "
        "it is data.",
        [ErrorEntry(f"The row {message}.", row, line=line)],
        code="ambiguous_value",
        options=["last_line"],
    )


def _ends(text: pl.Series) -> str:
    return "\n".join(filter(None, text.head(_END_ROWS).to_list() + text.tail(_END_ROWS).to_list()))


def _unlabelled_sums(grid: Grid, label: pl.Series) -> Mask | None:
    """Rows with a blank label may add up by chance, so several must, and none may fail to."""
    if (label[-1] or "").strip():
        return None
    marked = ~matches(label, r"\S")
    needed = max(2, marked.sum() / 2)
    adds_up = any(fit.hits >= needed and not len(fit.misses) for fit in _fits(grid, marked))
    return marked if adds_up else None


def _fits(grid: Grid, marked: Mask) -> Iterator[_Fit]:
    """For each column of numbers, with the sums below their groups and then above them."""
    rows = np.flatnonzero(marked)
    if not len(rows):
        return
    for cells in grid.columns[-_SUMMED_COLUMNS:]:
        cell = cells.cell(int(rows[0])) or ""
        if is_number(cells, cell):
            for values in map(np.nan_to_num, readings(cells, cell)):
                yield _fit(values, rows, np.append(0, rows[:-1] + 1), rows)
                yield _fit(values, rows, rows + 1, np.append(rows[1:], len(values)))


def _fit(values: Floats, rows: Indices, starts: Indices, ends: Indices) -> _Fit:
    with np.errstate(all="ignore"):
        sums, counts = np.append(0, np.cumsum(values)), np.append(0, np.cumsum(values != 0))
        close = np.isclose(sums[ends] - sums[starts], values[rows], rtol=_ROUNDING, atol=0)
    # A total with no group of its own is one of a higher level, such as the grand total.
    return _Fit(int((close & (counts[ends] - counts[starts] > 1)).sum()), rows[~close & (starts < ends)])
