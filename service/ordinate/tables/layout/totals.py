"""Last rows that hold the columns' sums or statistics."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ordinate.arrays import Floats
from ordinate.tables.columns import Reading
from ordinate.tables.grid import Cells, Grid
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.convert import holds_numbers, untyped_text
from ordinate.tables.types.number_forms import possible_marks
from ordinate.tables.types.numbers import scan_numbers

# Whole words only: `Mining` and `County` label rows of data.
TOTAL = re.compile(r"(?i)\b(?:(?:sub)?totals?|totaux|totale|totaal|sums?|somme|summe|gesamt\w*|ensemble|Σ)\b")
SUMMARY = re.compile(
    r"(?i)^(?:average|avg|mean|moyenne|m[eé]diane?|(?:min|max)(?:imum|ima)?|count|nombre"
    r"|st\.? ?devp?|std(?:dev|err)?|sd|variance)s?\b"
)
MOST_SUMMARIES = 8
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    **dict.fromkeys(["average", "avg", "mean", "moyenne"], np.mean),
    **dict.fromkeys(["min", "minimum"], np.min),
    "median": np.median,
    "count": len,
}


def ends_with_totals(grid: Grid) -> bool:
    """Whether the last row has a label or a blank, and numbers that are the sums of those above."""
    if grid.row_count < 2:
        return False
    last = [(cells, cells.cell(grid.row_count - 1) or "") for cells in grid.columns]
    numeric = [(cells, cell) for cells, cell in last if is_number(cells, cell)]
    labels = [(cells, cell) for cells, cell in last if not is_number(cells, cell)]
    if not labels:
        return False
    if any(TOTAL.search(cell) for _, cell in labels):
        return any(_holds_sum(cells, cell, fewest=1) for cells, cell in numeric)
    # With no word for it, chance must be ruled out: more rows, and most columns.
    blank = all(is_missing(cell) for _, cell in labels)
    needed = max(1 if blank else 2, len(numeric) // 2 + 1)
    sums = 0
    for checked, (cells, cell) in enumerate(numeric, 1):
        sums += _holds_sum(cells, cell, fewest=3 if needed == 1 else 2)
        if sums >= needed or sums + len(numeric) - checked < needed:
            break
    return sums >= needed and _stands_out(*labels[0])


def is_number(cells: Cells, cell: str) -> bool:
    return bool(cell and (holds_numbers(cells) or possible_marks(cell)))


def _stands_out(cells: Cells, label: str) -> bool:
    """Whether a label is blank, or one that no other row has."""
    return is_missing(label) or (cells.written().str.strip_chars() == label).sum() <= 1


def _holds_sum(cells: Cells, cell: str, fewest: int) -> bool:
    return any(_adds_up(values, cell, fewest) for values in readings(cells, cell))


def readings(cells: Cells, cell: str) -> list[Floats]:
    """A column's numbers, under each decimal mark that one of its cells allows."""
    if holds_numbers(cells):
        return [cells.as_sent.cast(float).to_numpy()]
    found = scan_numbers(untyped_text(cells, Reading()))
    typed = np.full(len(found.text), np.nan) if cells.values is None else cells.values.to_numpy()
    return [np.where(np.isnan(typed), found.read(mark), typed) for mark in possible_marks(cell)]


def _adds_up(values: Floats, written: str, fewest: int) -> bool:
    total, parts = values[-1], values[:-1]
    with np.errstate(all="ignore"):
        error = abs(np.nansum(parts) - total)
        # A sheet shows its cells rounded and sums them unrounded; whole numbers are taken to be exact.
        decimals = re.search("[.,]([0-9]+)[^0-9]*$", written)
        rounding = len(parts) ** 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0.0
        close = error <= min(rounding, 1e-3 * abs(total)) + 1e-9 * abs(total)
    return bool(close and total != 0 and np.count_nonzero(np.nan_to_num(parts)) >= fewest)


def _count_summaries(grid: Grid) -> int:
    """How many last rows are labelled as statistics, if they are set apart or the first of them is right."""
    labels = [cells for cells in grid.columns if cells.text is not None]

    def label_of(row: int) -> str | None:
        named = ((cells, cells.cell(row) or "") for cells in labels)
        return next((text for cells, text in named if SUMMARY.match(text) and _stands_out(cells, text)), None)

    first = grid.row_count
    while first > max(2, grid.row_count - MOST_SUMMARIES) and label_of(first - 1):
        first -= 1
    count = grid.row_count - first
    if not count or (count > 1 and grid.lines is not None and grid.lines[first] > grid.lines[first - 1] + 1):
        return count
    statistic = _STATISTICS.get((label_of(first) or "").lower().rstrip("s: "))
    if statistic is None:
        return 0
    for cells in grid.columns:
        for values in readings(cells, cells.cell(first) or ""):
            above = values[:first][np.isfinite(values[:first])]
            if len(above) and np.isclose(statistic(above), values[first], rtol=0.01, atol=0):
                return count
    return 0


def without_last_totals(grid: Grid) -> Grid:
    """The grid without a last row of totals, and without last rows of statistics such as `Average`."""
    rows = np.arange(grid.row_count)
    for last in range(grid.row_count - 1, max(0, grid.row_count - 1 - MOST_SUMMARIES), -1):
        if ends_with_totals(grid.take(rows <= last)):
            return _cut_at(grid, last, "sums")
        labels = (cells.cell(last) for cells in grid.columns if cells.text is not None)
        if not any(SUMMARY.match(label or "") for label in labels):
            break
    count = _count_summaries(grid)
    return _cut_at(grid, grid.row_count - count, "statistics") if count else grid


def _cut_at(grid: Grid, row: int, what: str) -> Grid:
    message = f"Left out the columns' {what} at the end, from {grid.place(row)}."
    return grid.take(np.arange(grid.row_count) < row).noting("totals_row", message)
