"""Splitting delimited text into records and columns of text. Every line ends with LF or CR LF.

polars splits a block in which every line is one full row. Any other block, such as one with a short
row, a stray quote or a cell of several lines, goes to the `csv` module, which is slower and forgiving.
"""

import csv
import io
import re
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ordinate.arrays import Indices
from ordinate.errors import ErrorEntry, TooLarge
from ordinate.formatting import quote
from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable, check_shape
from ordinate.tables.layout.typed_rows import Record

BLOCK_BYTES = 1 << 21
LONGEST_LINE = 1 << 22
WORDS = re.compile(r"\S+")
_PROSE = re.compile(r"[^\W\d]\S*(?: [^\s\d]\S*)+\s*")
_NO_SEPARATOR = "\0"  # No text holds it: decoding takes it out.

csv.field_size_limit(LONGEST_LINE)

Span = tuple[int, int]


@dataclass(frozen=True)
class RecordSplitter:
    """A separator; None for a single column. With `runs`, any run of spaces and tabs is one separator.

    With `spans`, the columns are aligned at those places in a line.
    """

    separator: str | None
    runs: bool = False
    spans: tuple[Span, ...] = ()

    def records(self, lines: Iterable[str], line: int, *, checked: bool = False) -> Iterator[Record]:
        """Every record, empty ones too; the first is at `line`. If `checked`, an open quote is refused."""
        spanned: list[str] = []

        def remembered() -> Iterator[str]:
            for text in lines:
                spanned.append(text)
                yield text

        try:
            for cells in self._reader(remembered()):
                if checked and (len(spanned) > 1 or (cells and cells[-1].endswith("\n"))):
                    # A stray quote is forgiven, unless it would swallow the rows after it.
                    next(self._reader(spanned, strict=True))
                yield Record(line, line + len(spanned), cells)
                line += len(spanned)
                spanned.clear()
        except csv.Error:
            raise Unreadable(
                f"A quote is not closed in line {line}, {quote(spanned[0].strip())}.",
                [ErrorEntry("A quote is not closed.", line=line)],
            ) from None

    def _reader(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[list[str]]:
        if self.spans:
            return (
                [line.strip()] if _PROSE.fullmatch(line) else split_at_spans(line, self.spans)
                for line in lines
            )
        return csv.reader(
            _with_plain_spaces(lines) if self.runs else lines,
            delimiter=self.separator or _NO_SEPARATOR,
            skipinitialspace=self.runs or self.separator != " ",
            strict=strict,
        )


@dataclass(frozen=True)
class TextBlock:
    """Records as columns of text, in which an empty cell is null or "". They end at byte `end`.

    `surplus` has, by row, the cells past the last column, if any is filled.
    """

    text: pl.DataFrame
    lines: Indices
    field_counts: Indices
    surplus: dict[int, list[str]]
    end: int
    next_line: int


def lines_from(data: bytes, start: int, limits: Limits) -> Iterator[str]:
    """The lines from byte `start` on, with their ends."""
    stream = io.BytesIO(data)
    stream.seek(start)
    while line := stream.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            check_shape(0, 1 + max(map(line.count, b",;\t|")), limits)
            raise TooLarge(f"A line of the file is longer than {LONGEST_LINE:,} bytes.")
        yield line.decode()


def line_start(data: bytes, line: int) -> int:
    """The byte at which a line, counted from 1, starts; the file's size if it has fewer."""
    stream = io.BytesIO(data)
    for _ in zip(range(line - 1), stream, strict=False):
        pass
    return stream.tell()


def split_at_spans(line: str, spans: tuple[Span, ...]) -> list[str]:
    """Each word goes to the nearest column, so that a long value is never cut. One past the last is apart."""
    borders = [(left[1] + right[0]) / 2 for left, right in pairwise(spans)] + [spans[-1][1] + 1]
    cells: list[list[str]] = [[] for _ in range(len(spans) + 1)]
    for word in WORDS.finditer(line):
        column = bisect(borders, (word.start() + word.end()) / 2)
        cells[column - (column == len(spans) and word.start() <= spans[-1][1])].append(word[0])
    return [" ".join(words) for words in (cells if cells[-1] else cells[:-1])] if any(cells) else []


def block_starts(data: bytes, start: int, line: int, count: int) -> tuple[list[int], list[int]]:
    """The first bytes and lines of up to `count` blocks, if no cell spans the end of one."""
    starts, lines = [start], [line]
    while len(starts) < count and (end := _block_end(data, starts[-1])) < len(data):
        lines.append(lines[-1] + _count(memoryview(data)[starts[-1] : end], "\n"))
        starts.append(end)
    return starts, lines


def _block_end(data: bytes, start: int) -> int:
    return data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)


def split_block(
    data: bytes, start: int, line: int, splitter: RecordSplitter, width: int, limits: Limits
) -> TextBlock:
    """About `BLOCK_BYTES` of records as `width` columns, from byte `start`, where `line` starts."""
    schema = {str(at): pl.String for at in range(width)}
    end = _block_end(data, start)
    is_short = end - start < BLOCK_BYTES + LONGEST_LINE
    text = _split_regular(data[start:end], splitter, schema) if is_short and not splitter.spans else None
    if text is not None:
        lines = np.arange(line, line + text.height)
        return TextBlock(text, lines, np.full(text.height, width), {}, end, line + text.height)
    records, stream, stop = [], _Counted(lines_from(data, start, limits)), end - start
    for record in splitter.records(stream, line, checked=True):
        records.append(record)
        if stream.size >= stop:
            break
    counts = np.array([len(record.cells) for record in records])
    check_shape(0, counts.max(), limits)
    check_shape(len(records), width, limits)
    lines = np.array([record.line for record in records])
    text, surplus = _as_columns(records, schema)
    return TextBlock(text, lines, counts, surplus, start + stream.size, records[-1].next_line)


class _Counted:
    """Lines, and how many bytes of them have been taken."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self.size = 0

    def __iter__(self) -> Iterator[str]:
        for line in self._lines:
            self.size += len(line.encode())
            yield line


def _split_regular(block: bytes, splitter: RecordSplitter, schema: dict[str, Any]) -> pl.DataFrame | None:
    """None unless each line has every field, and quotes only wrap whole cells."""
    separator, quoted = splitter.separator or _NO_SEPARATOR, b'"' in block
    if splitter.runs:
        if quoted:
            return None
        block = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
    try:
        frame = pl.read_csv(block, has_header=False, separator=separator, schema=schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    separators = _count(block, separator)
    if quoted:
        joined = frame.select(pl.all().str.join("")).row(0)
        if any('"' in text for text in joined):
            return None
        separators -= sum(text.count(separator) for text in joined)
    line_count = _count(block, "\n") + (not block.endswith(b"\n"))
    # polars refuses a long row, but pads a short one without a sign.
    return frame if (frame.height, separators) == (line_count, line_count * (frame.width - 1)) else None


def _count(block: bytes | memoryview, character: str) -> int:
    """As `bytes.count`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _as_columns(records: list[Record], schema: dict[str, Any]) -> tuple[pl.DataFrame, dict[int, list[str]]]:
    width = len(schema)
    rows, surplus, padding = [record.cells for record in records], {}, [""] * width
    for row, cells in enumerate(rows):
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                surplus[row] = list(cells[width:])
            rows[row] = [*cells, *padding][:width]
    return pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col"), surplus


def _with_plain_spaces(lines: Iterable[str]) -> Iterator[str]:
    """The lines with a space for each tab and none at their end, outside quotes."""
    inside = 0
    for line in lines:
        parts = line.split('"')
        parts[inside::2] = [part.replace("\t", " ") for part in parts[inside::2]]
        inside = (inside + len(parts) - 1) % 2
        yield '"'.join(parts) if inside else '"'.join(parts).rstrip() + "\n"
