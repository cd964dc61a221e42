"""Splitting delimited text into records, a block at a time.

A block is a flat list of cells, so its cost does not depend on how many columns it has. Text that
follows RFC 4180 is split by numpy. The rest, such as a stray quote, a space before a quote or an old
line end, is first rewritten by the `csv` module, which is slower and forgiving.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import tee
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ordinate.formatting import quote
from ordinate.tables.errors import Mask, Unreadable
from ordinate.tables.readers.kernels import Bytes, Offsets, copy_as_lines, find_ends

BLOCK_BYTES = 1 << 20
_LONGEST_BLOCK = 1 << 24
_MOST_THREADS = 4
_LINE_FEED, _QUOTE = b'\n"'
_NO_SEPARATOR = "\0"  # No text holds it: decoding takes it out.
_ESCAPED_QUOTE = re.compile(rb'\\"[^,;|\t\r\n"]')

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Block:
    """Where each cell of some records starts and ends in `chars`, and how many cells each record has."""

    chars: Bytes
    starts: Offsets
    ends: Offsets
    counts: Offsets

    def text(self, cells: Offsets) -> pl.Series:
        """The cells at some flat positions, unquoted. An empty cell is null or ""."""
        starts, ends = self.starts.ravel()[cells], self.ends.ravel()[cells]
        lines = np.empty(2 + len(cells) + (ends - starts).sum(), np.uint8)
        lines[:2] = tuple(b"c\n")
        copy_as_lines(self.chars, starts, ends, lines[2:])
        return pl.read_csv(lines.tobytes(), schema={"c": pl.String}, separator=_NO_SEPARATOR).to_series()

    def filled(self, cells: Offsets) -> Mask:
        """Which of the cells at some flat positions hold more than space."""
        starts, ends = self.starts.ravel()[cells], self.ends.ravel()[cells]
        filled, first = starts < ends, self.chars[starts]
        unsure = filled & ((first <= _QUOTE) | (first > 127))
        if unsure.any():
            filled[unsure] = self.text(cells[unsure]).str.contains(r"\S").fill_null(False).to_numpy()
        return filled


def with_doubled_quotes(data: bytes) -> bytes:
    r"""The text with each \" doubled instead, if it escapes quotes as MySQL and R do."""
    if b"\\" not in data or not _ESCAPED_QUOTE.search(data):
        return data
    return b"\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))


@contextmanager
def csv_errors() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise Unreadable(f"The file has an unclosed quote, or a cell that is too long ({error}).") from error


@dataclass(frozen=True)
class Splitter:
    """A separator; None for a single column. With `runs`, any run of spaces and tabs is one separator."""

    separator: str | None
    runs: bool = False

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        """A `csv.reader` of the lines."""
        return csv.reader(
            _with_plain_spaces(lines) if self.runs else lines,
            delimiter=self.separator or _NO_SEPARATOR,
            skipinitialspace=self.runs or self.separator != " ",
            strict=strict,
        )

    def map(self, work: Callable[[Block], Result], data: bytes, start: int) -> Iterator[Result]:
        """The result of `work` on each block from byte `start` on, in order."""

        def split_and_work(span: tuple[int, int]) -> tuple[int, list[Result]]:
            block = self._split(data[span[0] : span[1]]) if span[1] - span[0] < _LONGEST_BLOCK else None
            return span[0], [work(block)] if block else []

        for at, results in _in_threads(split_and_work, _spans(data, start)):
            if not results:
                yield from map(work, self._split_leniently(data, at))
                return
            yield from results

    def _split(self, text: bytes) -> Block | None:
        """None if the text does not follow RFC 4180."""
        chars = np.frombuffer(text if text.endswith(b"\n") else text + b"\n", np.uint8)
        ends_cell, ends = np.zeros(256, bool), np.empty(len(chars), np.intp)
        ends_cell[list(b" \t\r\n" if self.runs else f"{self.separator or _NO_SEPARATOR}\n".encode())] = True
        count = find_ends(chars, ends_cell, ends)
        if count < 0:
            return None
        ends = ends[:count]
        starts = np.append(0, ends[:-1] + 1)
        lasts = np.flatnonzero(chars[ends] == _LINE_FEED)
        if not self.runs:
            return Block(chars, starts, ends, np.diff(lasts, prepend=-1))
        kept = starts < ends
        return Block(chars, starts[kept], ends[kept], np.diff(np.cumsum(kept)[lasts], prepend=0))

    def _split_leniently(self, data: bytes, start: int) -> Iterator[Block]:
        stream = io.BytesIO(data)
        stream.seek(start)
        records = self._checked_records(io.TextIOWrapper(stream, "utf-8", newline=""))
        with csv_errors():
            while text := _rewrite_some(records):
                block = Splitter(",")._split(text)
                assert block is not None
                yield block

    def _checked_records(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Forgive a stray quote, unless it makes one record of several lines: it would swallow rows."""
        parsed, raw = tee(lines)
        reader, done = self.reader(parsed), 0
        for record in reader:
            spanned = [next(raw) for _ in range(reader.line_num - done)]
            done = reader.line_num
            if len(spanned) > 1:
                try:
                    next(self.reader(spanned, strict=True))
                except csv.Error as error:
                    raise Unreadable(
                        f"A quote is not closed in the line {quote(spanned[0].strip())}."
                    ) from error
            yield record


def _with_plain_spaces(lines: Iterable[str]) -> Iterator[str]:
    """The lines with a space for each tab and none at their end, outside quotes."""
    inside = 0
    for line in lines:
        parts = line.split('"')
        parts[inside::2] = [part.replace("\t", " ") for part in parts[inside::2]]
        inside = (inside + len(parts) - 1) % 2
        yield '"'.join(parts) if inside else '"'.join(parts).rstrip() + "\n"


def _rewrite_some(records: Iterator[list[str]]) -> bytes:
    """About a block of the records as RFC 4180; nothing once they are used up."""
    out = io.StringIO()
    writer = csv.writer(out)
    for record in records:
        writer.writerow(record)
        if out.tell() > BLOCK_BYTES:
            break
    return out.getvalue().encode()


def _in_threads(work: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """Like `map`. The first item is done alone, and only a few results wait at a time."""
    first = next(items, None)
    if first is None:
        return
    yield work(first)
    threads = min(_MOST_THREADS, pl.thread_pool_size())
    with ThreadPoolExecutor(threads) as pool:
        waiting = deque[Future[Result]]()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _spans(data: bytes, start: int) -> Iterator[tuple[int, int]]:
    """Stretches of about a block, which end with a line and outside quotes."""
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        inside = data.find(b'"', start, end) >= 0 and count_byte(data, _QUOTE, start, end) % 2
        while inside and end < min(len(data), start + 2 * BLOCK_BYTES):
            last, end = end, data.find(b"\n", end) + 1 or len(data)
            inside ^= data.count(b'"', last, end) % 2
        yield start, end
        start = end


def count_byte(data: bytes, byte: int, start: int, end: int) -> int:
    """As `bytes.count`, several times faster."""
    chars = np.frombuffer(data, np.uint8)[start:end]
    return sum(
        int(np.count_nonzero(chars[at : at + (1 << 18)] == byte)) for at in range(0, len(chars), 1 << 18)
    )
