"""CSV and its kin.

Columns of plain numbers, which make up most of a large file, are converted a block at a time and
their text is let go. Any other column is kept as text, for the one grammar of cells to read.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.tables.cells.blanks import is_missing, without_missing
from ordinate.tables.cells.numbers import matches, possible_marks
from ordinate.tables.columns import match_key
from ordinate.tables.faults import Mask, Unreadable, check_shape
from ordinate.tables.formats.layout import find_layout
from ordinate.tables.formats.margins import RaggedRow, trim
from ordinate.tables.formats.records import Block, Splitter, with_doubled_quotes
from ordinate.tables.formats.separators import read_head
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted, number_repeats

_SAMPLED_CELLS = 600
_LEADING_ZERO = r"^\s*0[0-9]+\s*$"
_THREE_PLACES = r"^\s*[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}\s*$"


def read_delimited(data: bytes, wanted: Wanted, *, marked_utf8: bool) -> Grid:
    """The columns of UTF-8 text."""
    data = with_doubled_quotes(data)
    head = read_head(data, wanted)
    layout = find_layout(head.records, wanted)
    if not layout.names:
        raise Unreadable("The file is empty.", code="empty_table")
    check_shape(0, len(layout.names), wanted.limits)
    body = _Body(data, head.offsets[layout.start], head.splitter, len(layout.names), wanted)
    marks = _marks_shown(head.records[layout.start :]) if body.may_hold_commas else frozenset(".")
    settled = wanted.options.decimal or (min(marks) if len(marks) == 1 else None)
    as_text = np.array([match_key(name) in wanted.as_text for name in number_repeats(layout.names)])
    plain = _PlainNumbers(body, ~as_text, settled)
    texts, field_counts = _read_body(body, plain)
    columns = [
        Cells(name, text=texts[at]) if at in texts else Cells(name, plain.series(at))
        for at, name in enumerate(layout.names)
    ]
    if not settled or not body.may_hold_commas:
        marks = (marks if body.may_hold_commas else frozenset()) | plain.marks_shown()
    line_end = "\r\n" if data.endswith(b"\r\n", 0, head.offsets[1]) else "\n"
    dialect = Dialect("text", head.splitter.separator, marked_utf8=marked_utf8, line_end=line_end)
    return trim(Grid(columns, len(field_counts), dialect, layout.notes, marks), layout, field_counts, wanted)


def _marks_shown(records: list[list[str]]) -> frozenset[str]:
    """The decimal marks that columns of numbers show in the first rows."""
    marks = set()
    rows = records[: max(3, _SAMPLED_CELLS // max(map(len, records), default=1) if any(records) else 0)]
    for column in zip(*(row for row in rows if len(row) > 1 or len(rows[0]) == 1), strict=False):
        possible = [possible_marks(cell) for cell in map(str.strip, column) if not is_missing(cell)]
        if all(possible):
            marks |= {each[0] for each in possible if len(each) == 1}
    return frozenset(marks)


@dataclass(frozen=True)
class _Body:
    """The text below the header."""

    data: bytes
    start: int
    splitter: Splitter
    width: int
    wanted: Wanted

    @property
    def may_hold_commas(self) -> bool:
        """Whether anything could cast doubt on reading 1.250 with a decimal point."""
        separator = self.splitter.separator
        if separator == ";" or self.wanted.trained_on_commas:
            return True
        return self.data.find(b'"' if separator == "," else b",", self.start) >= 0

    def most_rows(self) -> int:
        feeds = self.data.count(b"\n", self.start)
        returns = self.data.count(b"\r", self.start) if b"\r" in self.data else 0
        return min(feeds + returns + 1, self.wanted.limits.max_cells // self.width)

    def blocks(self) -> Iterator[Block]:
        """Blocks whose cells are rows of exactly `width`, with the counts that the records had."""
        row_count = 0
        for block in self.splitter.blocks(self.data, self.start):
            if (block.counts != self.width).any():
                block = self._squared(block, row_count)
            row_count += len(block.counts)
            check_shape(row_count, self.width, self.wanted.limits)
            yield block

    def _squared(self, block: Block, rows_before: int) -> Block:
        cells = block.cells.clone().extend_constant(None, 1)
        filled = np.append(0, np.cumsum(matches(cells, r"\S")))
        ends = np.cumsum(block.counts)
        starts = ends - block.counts
        # A blank line is no row, except in a single column, where it is the only way to write a blank.
        rows = (block.counts > 1) | (filled[ends] > filled[starts]) | (self.width == 1)
        starts, ends, counts = starts[rows], ends[rows], block.counts[rows]
        surplus = filled[ends] > filled[np.minimum(starts + self.width, ends)]
        if surplus.any():
            raise RaggedRow(rows_before + int(surplus.argmax()), int(counts[surplus.argmax()]), self.width)
        check_shape(rows_before + len(counts), self.width, self.wanted.limits)
        places = np.arange(self.width)
        index = np.where(places < counts[:, None], starts[:, None] + places, len(cells) - 1)
        return Block(cells.gather(index.ravel()), counts)


class _PlainNumbers:
    """The values of the columns in which every cell so far is a bare number or missing."""

    def __init__(self, body: _Body, candidates: Mask, settled_mark: str | None) -> None:
        self.columns = candidates
        self._mark = settled_mark or "."
        self._doubtful = _LEADING_ZERO if settled_mark else f"{_LEADING_ZERO}|{_THREE_PLACES}"
        self._values = np.empty((body.width, body.most_rows()))
        self._row_count = 0

    def add(self, block: Block) -> None:
        width, rows = len(self.columns), len(block.counts)
        start, self._row_count = self._row_count, self._row_count + rows
        chosen = np.flatnonzero(self.columns)
        if len(chosen) and rows:
            cells = block.cells if len(chosen) == width else block.cells.filter(np.tile(self.columns, rows))
            values, odd = self._parse(cells)
            self._values[chosen, start : self._row_count] = values.reshape(rows, -1).T
            self.columns[chosen[np.flatnonzero(odd) % len(chosen)]] = False

    def _parse(self, cells: pl.Series) -> tuple[NDArray[np.float64], Mask]:
        """The values, and which cells are not plain."""
        odd = matches(cells, self._doubtful)
        pointed = cells
        if self._mark == ",":
            odd = odd | cells.str.contains(".", literal=True).fill_null(False).to_numpy()
            pointed = cells.str.replace(",", ".", literal=True)
        values = pointed.cast(pl.Float64, strict=False).to_numpy(writable=True)
        failed = np.flatnonzero(~np.isfinite(values))
        if len(failed) > cells.null_count():
            words = without_missing(pointed.gather(failed))
            values[failed] = words.cast(pl.Float64, strict=False).to_numpy()
            odd = odd.copy()
            odd[failed] |= ~np.isfinite(values[failed]) & words.is_not_null().to_numpy()
        return values, odd

    def series(self, at: int) -> pl.Series:
        return pl.Series(self._values[at, : self._row_count], nan_to_null=True)

    def marks_shown(self) -> frozenset[str]:
        columns = (self._values[at, : self._row_count] for at in np.flatnonzero(self.columns))
        return frozenset(self._mark if any((np.floor(values) < values).any() for values in columns) else ())


def _read_body(body: _Body, plain: _PlainNumbers) -> tuple[dict[int, pl.Series], NDArray[np.int32]]:
    """The columns that are not plain, by position, and the number of fields in each row."""
    pieces: dict[int, list[pl.Series]] = {}
    counts = [np.empty(0, np.int32)]
    for block in body.blocks():
        plain.add(block)
        if len(counts) == 1:
            pieces = {at: [] for at in np.flatnonzero(~plain.columns).tolist()}
        _collect(block, pieces, body.width)
        counts.append(_field_counts(block, body.width))
    # A column that stopped being plain after the first block has lost its earlier text.
    late: dict[int, list[pl.Series]] = {
        at: [] for at in np.flatnonzero(~plain.columns).tolist() if at not in pieces
    }
    for block in body.blocks() if late else ():
        _collect(block, late, body.width)
    empty = pl.Series(dtype=pl.String)
    texts = {at: pl.concat(parts, rechunk=True) if parts else empty for at, parts in (pieces | late).items()}
    return texts, np.concatenate(counts)


def _field_counts(block: Block, width: int) -> NDArray[np.int32]:
    """How many fields each row had; none, if all of them were blank."""
    counts = block.counts.astype(np.int32)
    rows = np.flatnonzero(~matches(block.cells.gather_every(width), r"\S"))
    if len(rows):
        cells = block.cells.gather((rows[:, None] * width + np.arange(width)).ravel())
        counts[rows[~matches(cells, r"\S").reshape(-1, width).any(axis=1)]] = 0
    return counts


def _collect(block: Block, pieces: dict[int, list[pl.Series]], width: int) -> None:
    if pieces:
        rows = len(block.counts)
        by_column = block.cells.gather((np.array(list(pieces))[:, None] + width * np.arange(rows)).ravel())
        for place, parts in enumerate(pieces.values()):
            parts.append(by_column.slice(place * rows, rows))
