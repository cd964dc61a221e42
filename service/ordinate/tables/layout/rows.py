"""The rows under a header: where they end, and whether each has its fields."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ordinate.arrays import Indices, Mask
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import counted, quote
from ordinate.tables.grid import Cells, Grid, Wanted
from ordinate.tables.layout.extra_tables import LINE_OPTIONS, left_out, one_under_another, shown, starts_table
from ordinate.tables.layout.header import Layout
from ordinate.tables.layout.header_lines import is_rule
from ordinate.tables.layout.side_columns import without_side_columns
from ordinate.tables.layout.totals import TOTAL
from ordinate.tables.layout.typed_rows import COMMENT, JUDGED_COLUMNS, WORD, Block, Record, is_value, kind_of
from ordinate.tables.types.number_forms import multiplies
from ordinate.tables.types.numbers import matches

_MOST_FOOTNOTES = 500
_MOST_GAPS = 200
_REMARKS = re.compile(r"(?i)(comment|remark|note|flag)s?")
_CREDIT = re.compile(r"[^\W\d][\w ]*: |©")


@dataclass(frozen=True)
class Body:
    """Every record from the first row on. `surplus` has, by row, any cells past the last column."""

    grid: Grid
    field_counts: Indices
    empty: Mask
    surplus: dict[int, list[str]] = field(default_factory=dict)

    def record(self, row: int) -> Record:
        assert self.grid.lines is not None
        row = int(row)
        line, count = int(self.grid.lines[row]), int(self.field_counts[row])
        cells = [each.cell(row) or "" for each in self.grid.columns[: min(count, JUDGED_COLUMNS)]]
        padding = [""] * (min(count, len(self.grid.columns)) - len(cells))
        return Record(line, line + 1, [*cells, *padding, *self.surplus.get(row, ())])

    def first_and_last(self, rows: Indices) -> list[Record]:
        return [self.record(rows[0]), self.record(rows[-1])] if len(rows) else []


class RaggedRow(InvalidInput):
    """A row whose fields cannot be matched to the columns."""

    code = "ragged_row"

    def __init__(self, record: Record, row: int, count: int, width: int) -> None:
        fix = (
            "Put quotes around a cell that holds the separator"
            if count > width
            else "Leave absent cells blank"
        )
        message = f"has {counted(count, 'field')}, where the table has {counted(width, 'column')}"
        super().__init__(
            f"Line {record.line}, {quote(shown(record))}, {message}. {fix}. If the line is not a row of "
            "the table, say where that is with `header_line`, `first_line` and `last_line`.",
            [ErrorEntry(f"The row {message}.", row, line=record.line, cell=shown(record))],
            options=LINE_OPTIONS,
        )


def empty_rows(text: pl.DataFrame) -> Mask:
    """The rows in which every cell is blank."""
    rows = np.arange(text.height)
    for column in text:
        cells = column if len(rows) == text.height else column.gather(rows)
        rows = rows[~matches(cells, r"\S")]
        if not len(rows):
            break
    empty = np.zeros(text.height, bool)
    empty[rows] = True
    return empty


def table_rows(body: Body, layout: Layout, wanted: Wanted) -> Grid:
    """Leave out what is not the table.

    At predict, an empty row between others stays, to keep the predictions aligned.
    """
    width = len(body.grid.columns)
    filled = np.flatnonzero(~body.empty)
    end = len(filled)
    if not wanted.options.last_line:
        _refuse_table_below(body, layout, filled)
        end = _end_of_rows(body, layout.block, filled, wanted)
    kept = ~body.empty
    if wanted.predicting:
        # A blank line is no row, except in a single column, where it is the only way to write a blank.
        kept |= (body.field_counts > 1) | (width == 1)
    kept[filled[end - 1] + 1 if end else 0 :] = False
    comments = _comments(body, kept)
    kept[comments] = False
    _refuse_ragged_rows(body, layout, kept, wanted)
    notes = [
        *layout.notes,
        *left_out("comments", body.first_and_last(comments), "among the rows"),
        *left_out("footnotes", body.first_and_last(filled[end:]), "below the table"),
        *body.grid.notes,
    ]
    grid = replace(body.grid.take(kept), notes=notes, headerless_width=None if layout.header else width)
    has_labels = layout.header is not None and layout.first_line > layout.header.next_line
    grid = replace(grid, has_labels=has_labels, has_given_end=bool(wanted.options.last_line))
    if with_remarks := [row for row in body.surplus if kept[row]]:
        record = body.record(min(with_remarks))
        example = f"{quote(record.filled[-1])} at line {record.line}"
        grid = grid.noting("side_notes", f"Left out remarks past the last column, such as {example}.")
    return without_side_columns(grid, layout, wanted)


def _refuse_table_below(body: Body, layout: Layout, filled: Indices) -> None:
    block, first = layout.block, layout.header or layout.block.records[layout.block.run.start]
    for row in _header_again(body, layout):
        if row < filled[-1] and body.record(filled[np.searchsorted(filled, row) + 1]).has_values:
            raise one_under_another(first, body.record(row))
    if block.double_spaced or not block.typed:
        return
    after_gaps = np.flatnonzero(np.diff(filled) > 1) + 1
    for at in after_gaps[:_MOST_GAPS].tolist():
        record = body.record(filled[at])
        if block.is_row(record) and not record.kinds.startswith(WORD):
            continue
        is_title = len(record.filled) == 1 and at + 1 < len(filled)
        start = at + 1 if is_title else at
        names, *rows = map(body.record, filled[start : start + 3])
        if starts_table(block, names, rows):
            raise one_under_another(first, names)


def _header_again(body: Body, layout: Layout) -> list[int]:
    """The rows that repeat the header's names over the columns of values."""
    words = layout.block.fit(layout.header).words if layout.header else []
    for cells in body.grid.columns[:JUDGED_COLUMNS]:
        if cells.name in words and cells.text is not None:
            rows = (cells.text.str.strip_chars() == cells.name).arg_true()[:_MOST_GAPS]
            return [row for row in rows if layout.block.fit(body.record(row)).words == words]
    return []


def _end_of_rows(body: Body, block: Block, filled: Indices, wanted: Wanted) -> int:
    """How many of the filled rows come before the first footnote."""
    end, values_follow = len(filled), False
    for at in reversed(range(max(1, end - _MOST_FOOTNOTES), end)):
        record = body.record(filled[at])
        values, words = block.fit(record)
        if block.is_row(record) and 2 * len(values) >= len(block.typed):
            break
        after_gap = filled[at] > filled[at - 1] + 1 and not block.double_spaced
        is_ragged = len(record.cells) != len(body.grid.columns)
        if (after_gap or not values_follow) and _is_footnote(block, record, after_gap, is_ragged, wanted):
            end, values_follow = at, False
        elif not block.typed:
            break
        values_follow |= bool(values) and not words
    return end


def _is_footnote(block: Block, record: Record, after_gap: bool, is_ragged: bool, wanted: Wanted) -> bool:
    """A doubtful line counts as a row, above all at predict, where every row needs its answer."""
    values, words = block.fit(record)
    first, *others = record.filled or [""]
    is_apart = after_gap or is_ragged
    if is_rule(record):
        return len(first) > 3 or "--" in first
    if not (block.typed or is_apart or _CREDIT.match(first)):
        return False  # In a table of text, any other line may be a row.
    if kind_of(first) != WORD and len(words) < 2:
        return False
    is_prose = " " in first or not (first[:1].isalnum() and first[-1:].isalnum())
    if block.width == 1:
        return after_gap and is_prose and bool(words)
    if not others:
        if is_prose:
            return is_apart or not wanted.predicting
        return after_gap and (is_ragged or bool(words) or not wanted.predicting)
    if is_apart and (record.is_comment or _CREDIT.match(first)):
        return True
    if len(words) <= len(values):
        return after_gap and is_ragged and is_prose
    is_sentences = not wanted.predicting and all(" " in word for word in words)
    return after_gap or (len(set(words)) > 1 and (is_ragged or is_sentences))


def _comments(body: Body, kept: Mask) -> Indices:
    text = body.grid.columns[0].text
    odd = kept & (body.field_counts != len(body.grid.columns))
    if text is None or not odd.any():
        return np.empty(0, np.intp)
    return np.flatnonzero(odd & matches(text, COMMENT.pattern))


def _refuse_ragged_rows(body: Body, layout: Layout, kept: Mask, wanted: Wanted) -> None:
    """A row may stop before columns that are usually blank, or go on with a remark after a last value.

    Elsewhere, a field too few or too many would shift the rest.
    """
    width, last = len(body.grid.columns), body.grid.columns[-1]
    ends_with_value, is_spaced = width - 1 in layout.block.typed, body.grid.dialect.separator == " "
    ragged = np.zeros(len(kept), bool)
    for row, cells in body.surplus.items():
        if kept[row] and not (ends_with_value and _is_remark(cells, last.cell(row), is_spaced)):
            ragged[row] = True
            break
    short = kept & ~body.empty & (body.field_counts < width)
    if short.any():
        grid, needed = body.grid.take(kept), width
        while needed and _is_optional(grid.columns[needed - 1], layout.named[needed - 1], wanted):
            needed -= 1
        ragged |= short & (body.field_counts < needed)
        final = int(np.flatnonzero(kept)[-1])
        if short[final] and TOTAL.search(body.grid.columns[0].cell(final) or ""):
            ragged[final] = False
    if ragged.any():
        row = int(ragged.argmax())
        raise RaggedRow(body.record(row), int(kept[:row].sum()), int(body.field_counts[row]), width)


def _is_remark(surplus: list[str], last_cell: str | None, is_spaced: bool) -> bool:
    """Whether the fields past the last column can go, without the loss of a value or of a part of one."""
    if any(map(is_value, surplus)) or (is_spaced and multiplies(surplus[0])):
        return False
    return not (last_cell and last_cell[0].isalpha() and kind_of(last_cell) == WORD)


def _is_optional(cells: Cells, named: bool, wanted: Wanted) -> bool:
    """Whether a row may stop before this column. If all rows stop before a name, any field may be absent."""
    blanks, rows = int(cells.blank().sum()), len(cells.as_sent)
    if blanks == rows and (wanted.options.header_line or _REMARKS.fullmatch(cells.name)):
        return True
    return 2 * blanks >= rows and (not named or 1 < blanks < rows)
