"""A last row that holds the columns' sums or means."""

import re

import numpy as np
from numpy.typing import NDArray

from ordinate.tables.columns import Reading
from ordinate.tables.grid import Cells, Grid
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.convert import holds_numbers, untyped_text
from ordinate.tables.types.number_forms import possible_marks
from ordinate.tables.types.numbers import scan_numbers

TOTAL = re.compile(r"(?i)\b(?:(?:sub)?totals?|totaux|totale|totaal|sums?|somme|summe|gesamt\w*|ensemble)\b|Σ")
SUMMARY = re.compile(r"(?i)^(?:average|avg|mean|moyenne|m[eé]diane?|min|max|count|nombre)\w{0,4}\b")
_MEAN = re.compile(r"(?i)(?:average|avg|mean|moyenne)s? ?:?")
MOST_SUMMARIES = 5


def ends_with_totals(grid: Grid) -> bool:
    """Whether the last row has a label or a blank, and numbers that are the sums of those above."""
    if grid.row_count < 2:
        return False
    last = [(cells, cells.cell(grid.row_count - 1) or "") for cells in grid.columns]
    numeric = [
        (cells, cell) for cells, cell in last if cell and (holds_numbers(cells) or possible_marks(cell))
    ]
    counted = {cells.name for cells, _ in numeric}
    labels = [(cells, cell) for cells, cell in last if cells.name not in counted]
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
    return sums >= needed and all(_stands_out(cells, cell) for cells, cell in labels[:1])


def _stands_out(cells: Cells, label: str) -> bool:
    return is_missing(label) or (cells.written().str.strip_chars() == label).sum() <= 1


def _holds_sum(cells: Cells, cell: str, fewest: int) -> bool:
    return any(_adds_up(values, cell, fewest) for values in readings(cells, cell))


def readings(cells: Cells, cell: str) -> list[NDArray[np.float64]]:
    """A column's numbers, under each decimal mark that one of its cells allows."""
    if holds_numbers(cells):
        return [cells.as_sent.cast(float).to_numpy()]
    found = scan_numbers(untyped_text(cells, Reading()))
    typed = np.full(len(found.text), np.nan) if cells.values is None else cells.values.to_numpy()
    return [np.where(np.isnan(typed), found.read(mark), typed) for mark in possible_marks(cell)]


def _adds_up(values: NDArray[np.float64], written: str, fewest: int) -> bool:
    total, parts = values[-1], values[:-1]
    with np.errstate(all="ignore"):
        error = abs(np.nansum(parts) - total)
        # A sheet shows its cells rounded and sums them unrounded; whole numbers are taken to be exact.
        decimals = re.search("[.,]([0-9]+)[^0-9]*$", written)
        rounding = len(parts) ** 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0.0
        close = error <= min(rounding, 1e-3 * abs(total)) + 1e-9 * abs(total)
    return bool(close and total != 0 and np.count_nonzero(np.nan_to_num(parts)) >= fewest)


def _ends_with_means(grid: Grid) -> bool:
    """Whether the last row alone is labelled as an average, and has the mean of a column."""
    last = grid.row_count - 1
    texts = (cells for cells in grid.columns if cells.text is not None)
    if last < 2 or not any(
        _MEAN.fullmatch(label := cells.cell(last) or "") and _stands_out(cells, label) for cells in texts
    ):
        return False
    columns = (values for cells in grid.columns for values in readings(cells, cells.cell(last) or ""))
    with np.errstate(all="ignore"):
        means = ((np.nansum(each[:-1]) / np.isfinite(each[:-1]).sum(), each[-1]) for each in columns)
        return any(np.isclose(mean, shown, rtol=0.01, atol=0) for mean, shown in means)


def without_last_totals(grid: Grid) -> Grid:
    """The grid without its row of totals, if it has one, or the rows such as `Average` under that."""
    for count in range(1, MOST_SUMMARIES + 1):
        if ends_with_totals(grid.take(np.arange(grid.row_count) <= grid.row_count - count)):
            message = "A last row holds the columns' sums, so it was left out" + ", with those below it" * (
                count > 1
            )
            return grid.take(np.arange(grid.row_count) < grid.row_count - count).noting(
                "totals_row", f"{message}."
            )
        labels = (cells.cell(grid.row_count - count) for cells in grid.columns if cells.text is not None)
        if count >= grid.row_count or not any(SUMMARY.match(label or "") for label in labels):
            break
    if _ends_with_means(grid):
        grid = grid.take(np.arange(grid.row_count) < grid.row_count - 1)
        return grid.noting("totals_row", "A last row holds the columns' means, so it was left out.")
    return grid
