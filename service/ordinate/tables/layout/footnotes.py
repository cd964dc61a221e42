"""What surrounds the rows of a file or sheet: empty rows and columns, footnotes, rows cut short."""

from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import quote
from ordinate.tables.errors import Mask
from ordinate.tables.grid import Cells, Grid, Wanted
from ordinate.tables.layout.header import Layout
from ordinate.tables.layout.outline import is_value
from ordinate.tables.layout.totals import TOTAL
from ordinate.tables.types.blanks import is_missing

_MOST_FOOTNOTES = 50


class RaggedRow(InvalidInput):
    """A row whose fields cannot be matched to the columns."""

    code = "ragged_row"

    def __init__(self, row: int, count: int, width: int) -> None:
        fix = (
            "Put quotes around a cell that holds the separator"
            if count > width
            else "Leave absent cells blank"
        )
        message = f"has {count} field{'s' * (count != 1)}, where the table has {width} columns"
        super().__init__(
            f"Row {row} {message}. {fix}. If a second table starts there, split the file.",
            [ErrorEntry(f"The row {message}.", row)],
        )


def empty_rows(text: pl.DataFrame) -> Mask:
    """The rows in which every cell is blank."""
    rows = np.arange(text.height)
    for column in text:
        cells = column if len(rows) == text.height else column.gather(rows)
        rows = rows[~cells.str.contains(r"\S").fill_null(False).to_numpy()]
        if not len(rows):
            break
    empty = np.zeros(text.height, bool)
    empty[rows] = True
    return empty


def trim(grid: Grid, layout: Layout, field_counts: NDArray[np.integer], wanted: Wanted) -> Grid:
    """Leave out what is not the table. An empty row counts no fields.

    At predict, an empty row between others stays, to keep the predictions aligned.
    """
    if not grid.columns:
        return grid
    empty = field_counts == 0
    end, footnote = _end_of_rows(grid, empty, field_counts, wanted)
    rows = (np.arange(grid.row_count) < end) & (wanted.predicting | ~empty)
    grid = grid.take(rows)
    _refuse_short_rows(grid, np.where(empty, len(grid.columns), field_counts)[rows], layout)
    pairs = zip(grid.columns, layout.named, strict=False)
    columns = [
        cells for cells, named in pairs if named or _is_asked(cells, wanted) or not cells.blank().all()
    ]
    grid = replace(grid, columns=columns, headerless_width=layout.headerless_width)
    return (
        grid.noting("footnotes", f"Left out the text below the table, from {quote(footnote)}.")
        if footnote
        else grid
    )


def _is_asked(cells: Cells, wanted: Wanted) -> bool:
    return wanted.predicting and wanted.needs(cells.name)


def _end_of_rows(
    grid: Grid, empty: Mask, field_counts: NDArray[np.integer], wanted: Wanted
) -> tuple[int, str | None]:
    """Where the rows end, and the first footnote after them."""
    filled = np.flatnonzero(~empty)[-_MOST_FOOTNOTES:].tolist()
    end, footnote = filled[-1] + 1 if filled else 0, None
    while len(filled) > 1 and (text := _lone_text(grid, row := filled.pop())):
        cut_short = field_counts[row] < len(grid.columns)
        if " " not in text and (text[0].isalnum() or not cut_short):
            break
        # At predict, full lines of prose are rows, unless an empty row sets them apart.
        if cut_short or not wanted.predicting or filled[-1] < row - 1:
            end, footnote = filled[-1] + 1, text
    return end, footnote


def _lone_text(grid: Grid, row: int) -> str | None:
    """The words in a row that has nothing else."""
    filled = list(islice(filter(None, (cells.cell(row) for cells in grid.columns)), 2))
    if len(filled) != 1 or len(grid.columns) == 1 or is_missing(filled[0]) or is_value(filled[0][:64]):
        return None
    return filled[0]


def _refuse_short_rows(grid: Grid, field_counts: NDArray[np.integer], layout: Layout) -> None:
    """A row may stop before columns that are usually blank. Elsewhere, a lost field would shift the rest."""
    width = len(grid.columns)
    if not grid.row_count or field_counts.min() >= width:
        return
    needed = width
    while needed and _is_optional(grid.columns[needed - 1], layout.named[needed - 1]):
        needed -= 1
    short = field_counts < needed
    short[-1] &= not TOTAL.search(grid.columns[0].cell(grid.row_count - 1) or "")
    if short.any():
        raise RaggedRow(int(short.argmax()), int(field_counts[short.argmax()]), width)


def _is_optional(cells: Cells, named: bool) -> bool:
    blanks = int(cells.blank().sum())
    return 2 * blanks >= len(cells.as_sent) and (not named or 1 < blanks < len(cells.as_sent))
