"""CSV and its kin."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.tables.errors import check_shape
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted, number_repeats
from ordinate.tables.layout.header import Layout, find_layout
from ordinate.tables.layout.rows import Body, empty_rows, table_rows
from ordinate.tables.layout.typed_rows import Record
from ordinate.tables.readers.encoding import DecodedText
from ordinate.tables.readers.plain_numbers import plain_numbers
from ordinate.tables.readers.records import RecordSplitter, TextBlock, block_starts, line_start, split_block
from ordinate.tables.readers.separators import read_head
from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.number_forms import possible_marks

_SAMPLED_CELLS = 300
_MOST_THREADS, _BLOCKS_AHEAD = 4, 16
_ESCAPED_QUOTE = re.compile(rb'\\"[^,;|\t\r\n"]')
_LONE_RETURN = re.compile(rb"\r(?!\n)")


@dataclass(frozen=True)
class _Part:
    """A block whose text is let go, but for `columns`, each of numbers or of text."""

    start: int
    block: TextBlock
    columns: list[pl.Series]
    empty: Mask


def first_records(text: DecodedText, wanted: Wanted) -> list[Record]:
    return read_head(_standard(text.utf8), wanted).records


def read_delimited(text: DecodedText, wanted: Wanted) -> Grid:
    """The table in a text file."""
    data = _standard(text.utf8)
    if wanted.options.last_line:
        data = data[: line_start(data, wanted.options.last_line + 1)]
    head = read_head(data, wanted)
    separator = head.splitter.separator
    layout = find_layout(head.records, wanted, spaced=separator == " ")
    check_shape(0, len(layout.names), wanted.limits)
    start = line_start(data, layout.first_line)
    doubted = wanted.trained_on_commas or _may_have_commas(data, start, separator)
    marks = _marks_shown(layout) if doubted else frozenset[str]()
    mark = wanted.options.decimal or (min(marks) if len(marks) == 1 else None if doubted else ".")
    body = _read_body(data, start, head.splitter, layout, mark, wanted)
    if (mark or ".") not in marks and _has_fractions(body.grid.columns, None if doubted else _SAMPLED_CELLS):
        marks |= {mark or "."}
    line_end = "\r\n" if data.endswith(b"\r\n", 0, data.find(b"\n") + 1) else "\n"
    dialect = Dialect("text", separator, marked_utf8=text.marked, line_end=line_end)
    return table_rows(replace(body, grid=replace(body.grid, dialect=dialect, marks=marks)), layout, wanted)


def _standard(data: bytes) -> bytes:
    r"""The text with usual line ends, and with each \" doubled if it escapes quotes as MySQL and R do."""
    if b"\r" in data and _LONE_RETURN.search(data):
        data = _LONE_RETURN.sub(b"\n", data.replace(b"\r\r\n", b"\r\n"))
    if b"\\" in data and _ESCAPED_QUOTE.search(data):
        return b"\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))
    return data


def _read_body(
    data: bytes, start: int, splitter: RecordSplitter, layout: Layout, mark: str | None, wanted: Wanted
) -> Body:
    width, row_count = len(layout.names), 0
    split = partial(split_block, data, splitter=splitter, width=width, limits=wanted.limits)
    plain = [at for at, name in enumerate(number_repeats(layout.names)) if not wanted.stays_text(name)]

    def read_part(start: int, line: int) -> _Part:
        return _as_part(start, split(start, line), plain, mark)

    parts, surplus = list[_Part](), dict[int, list[str]]()
    for part in _in_order(read_part, data, start, layout.first_line):
        parts.append(part)
        surplus |= {row_count + row: cells for row, cells in part.block.surplus.items()}
        plain = [at for at in plain if part.columns[at].dtype != pl.String]
        row_count += len(part.empty)
        check_shape(row_count, width, wanted.limits)
    others = set(range(width)).difference(plain)
    for part in parts:
        # A column that stopped being plain in a later block has lost its earlier text.
        if late := [at for at in others if part.columns[at].dtype != pl.String]:
            again = split(part.start, int(part.block.lines[0])).text
            for at in late:
                part.columns[at] = again.to_series(at)
    lines = np.concatenate([np.empty(0, np.intp), *(part.block.lines for part in parts)])
    counts = np.concatenate([np.empty(0, np.intp), *(part.block.field_counts for part in parts)])
    empty = np.concatenate([np.empty(0, bool), *(part.empty for part in parts)])
    cells = [_cells(name, [part.columns[at] for part in parts]) for at, name in enumerate(layout.names)]
    return Body(Grid(cells, row_count, Dialect("text"), lines=lines), counts, empty, surplus)


def _in_order(read: Callable[[int, int], _Part], data: bytes, start: int, line: int) -> Iterator[_Part]:
    """Every block from byte `start` on, a few at a time in threads.

    Each is taken to start on a new line. If a cell of several lines proves that wrong, it is read again.
    """
    with ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)) as pool:
        while start < len(data):
            starts, lines = block_starts(data, start, line, _BLOCKS_AHEAD)
            parts = (pool.map if len(starts) > 1 else map)(read, starts, lines)
            for expected in starts:
                if expected != start:
                    break
                part = next(parts)
                yield part
                start, line = part.block.end, part.block.next_line


def _as_part(start: int, block: TextBlock, plain: list[int], mark: str | None) -> _Part:
    numbers = plain_numbers(block.text, plain, mark)
    is_dense = not all(values.has_nulls() for values in numbers.values())
    empty = np.zeros(block.text.height, bool) if is_dense else empty_rows(block.text)
    empty[list(block.surplus)] = False
    columns = [numbers.get(at, text) for at, text in enumerate(block.text)]
    return _Part(start, replace(block, text=pl.DataFrame()), columns, empty)


def _cells(name: str, pieces: list[pl.Series]) -> Cells:
    if not pieces:
        return Cells(name, pl.Series(dtype=pl.Float64))
    series = pieces[0] if len(pieces) == 1 else pl.concat(pieces, rechunk=False)
    return Cells(name, text=series) if series.dtype == pl.String else Cells(name, series)


def _may_have_commas(data: bytes, start: int, separator: str | None) -> bool:
    """Whether anything could cast doubt on reading 1.250 with a decimal point."""
    return separator == ";" or data.find(b'"' if separator == "," else b",", start) >= 0


def _has_fractions(columns: list[Cells], row_count: int | None) -> bool:
    """Whether a column of plain numbers shows the decimal mark that it was read with."""
    plain = (cells.values[:row_count].to_numpy() for cells in columns if cells.values is not None)
    return any((np.floor(values) < values).any() for values in plain)


def _marks_shown(layout: Layout) -> frozenset[str]:
    """The decimal marks that columns of numbers show in the first rows."""
    width = layout.block.width
    rows = [each.cells for each in layout.block.records if each.line >= layout.first_line]
    rows = [row for row in rows if len(row) >= width][: max(3, _SAMPLED_CELLS // width)]
    marks = set()
    for column in zip(*rows, strict=False):
        possible = [possible_marks(cell) for cell in map(str.strip, column) if not is_missing(cell)]
        if all(possible):
            marks |= {each[0] for each in possible if len(each) == 1}
    return frozenset(marks)
