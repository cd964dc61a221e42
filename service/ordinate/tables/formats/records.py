"""Splitting delimited text into records, a block of a few megabytes at a time.

A block is one flat series of cells, so its cost does not depend on how many columns it has.
Text that follows RFC 4180 is split by numpy and unquoted by polars. The rest, such as a stray quote,
a space before a quote or an old line end, goes to the `csv` module, which is slower and forgiving.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, tee
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.tables.columns import quote
from ordinate.tables.faults import Unreadable

BLOCK_BYTES = 1 << 21
_LINE_FEED, _RETURN, _QUOTE = b'\n\r"'
_NO_SEPARATOR = "\0"  # No text holds it: decoding takes it out.
_ESCAPED_QUOTE = re.compile(rb'\\"[^,;|\t\r\n"]')


@dataclass(frozen=True)
class Block:
    """Records laid end to end, and how many cells each has. An empty cell is null or ""."""

    cells: pl.Series
    counts: NDArray[np.intp]


def with_doubled_quotes(data: bytes) -> bytes:
    r"""The text with each \" doubled instead, if it escapes quotes as MySQL and R do."""
    if not _ESCAPED_QUOTE.search(data):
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
        if self.runs:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        padded = self.runs or self.separator != " "
        return csv.reader(
            lines, delimiter=self.separator or _NO_SEPARATOR, skipinitialspace=padded, strict=strict
        )

    def blocks(self, data: bytes, start: int) -> Iterator[Block]:
        """Every record from byte `start` on."""
        while start < len(data):
            end = _block_end(data, start)
            block = self._split_strictly(data[start:end]) if end - start < 8 * BLOCK_BYTES else None
            if block is None:
                yield from self._split_leniently(data, start)
                return
            yield block
            start = end

    def _split_strictly(self, text: bytes) -> Block | None:
        """Put each cell on a line of its own, and read the lines as one column."""
        buffer = bytearray(b"c\n" + text + b"\n" * (not text.endswith(b"\n")))
        chars = np.frombuffer(buffer, np.uint8)[1:]
        separator = ord(self.separator or _NO_SEPARATOR)
        if self.runs:
            chars[(chars == ord("\t")) | (chars == _RETURN)] = separator
        ends = np.flatnonzero((chars == separator) | (chars == _LINE_FEED))
        if b"\r" in text and (chars[np.flatnonzero(chars == _RETURN) + 1] != _LINE_FEED).any():
            return None
        if b'"' in text:
            quotes = chars == _QUOTE
            if not _is_well_quoted(chars, np.flatnonzero(quotes), separator):
                return None
            ends = ends[~np.logical_xor.accumulate(quotes)[ends]]
        line_ends = np.flatnonzero(chars[ends] == _LINE_FEED)
        chars[ends] = _LINE_FEED
        cells = pl.read_csv(bytes(buffer), schema={"c": pl.String}, separator=_NO_SEPARATOR).to_series()
        if len(cells) != len(ends) - 1:
            return None
        if not self.runs:
            return Block(cells, np.diff(line_ends))
        filled = np.diff(ends) > 1
        return Block(cells.filter(filled), np.diff(np.append(0, np.cumsum(filled))[line_ends]))

    def _split_leniently(self, data: bytes, start: int) -> Iterator[Block]:
        stream = io.BytesIO(data)
        stream.seek(start)
        records, size = [], 0
        with csv_errors():
            for record in self._checked_records(io.TextIOWrapper(stream, "utf-8", newline="")):
                records.append(record)
                size += len(record) + 1
                if size > BLOCK_BYTES // 16:
                    yield _block_of(records)
                    records, size = [], 0
        yield _block_of(records)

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


def _block_end(data: bytes, start: int) -> int:
    """The end of a line, about a block further on, that is not inside quotes."""
    end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
    inside = data.find(b'"', start, end) >= 0 and data.count(b'"', start, end) % 2
    while inside and end < min(len(data), start + 4 * BLOCK_BYTES):
        last, end = end, data.find(b"\n", end) + 1 or len(data)
        inside ^= data.count(b'"', last, end) % 2
    return end


def _is_well_quoted(chars: NDArray[np.uint8], quotes: NDArray[np.intp], separator: int) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled."""
    borders = np.zeros(256, bool)
    borders[[separator, _LINE_FEED, _RETURN, _QUOTE]] = True
    return bool(
        len(quotes) % 2 == 0
        and borders[chars[quotes[::2] - 1]].all()
        and borders[chars[quotes[1::2] + 1]].all()
    )


def _block_of(records: list[list[str]]) -> Block:
    cells = pl.Series(list(chain.from_iterable(records)), dtype=pl.String)
    return Block(cells, np.fromiter(map(len, records), np.intp, len(records)))
