"""Splitting delimited text into columns of text, a block at a time.

polars splits a block in which every line is one full row. Any other block, such as one with a short
row, a stray quote or a cell of several lines, goes to the `csv` module, which is slower and forgiving.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.errors import TooLarge
from ordinate.formatting import quote
from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable, check_shape
from ordinate.tables.layout.footnotes import RaggedRow

BLOCK_BYTES = 1 << 22
_LONGEST_LINE = 1 << 22
_NO_SEPARATOR = "\0"  # No text holds it: decoding takes it out.
_ESCAPED_QUOTE = re.compile(rb'\\"[^,;|\t\r\n"]')
_LINE = re.compile(rb"[^\r\n]{0,%d}+(?:\r\n?|\n|\Z)" % _LONGEST_LINE)

csv.field_size_limit(_LONGEST_LINE)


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


@dataclass(frozen=True)
class TextRows:
    """Rows as columns of text, and how many fields each row had. An empty cell is null or ""."""

    text: pl.DataFrame
    field_counts: NDArray[np.int32]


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


def lines_from(data: bytes, start: int) -> Iterator[bytes]:
    """The lines from byte `start` on, with their ends."""
    while start < len(data):
        line = _LINE.match(data, start)
        if line is None:
            raise TooLarge(f"A line of the file is longer than {_LONGEST_LINE} bytes.")
        yield line[0]
        start = line.end()


def split_rows(data: bytes, start: int, splitter: Splitter, width: int, limits: Limits) -> TextRows:
    """The rows from byte `start` on, as `width` columns."""
    schema = {str(at): pl.String for at in range(width)}
    frames, counts, row_count = [], [np.empty(0, np.int32)], 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        frame = _split_regular(data[start:end], splitter, schema) if end - start < 2 * BLOCK_BYTES else None
        if frame is None:
            records, end = _split_any(data, start, splitter)
            # A blank line is no row, except in a single column, where it is the only way to write a blank.
            records = [each for each in records if width == 1 or len(each) > 1 or "".join(each).strip()]
            check_shape(row_count + len(records), width, limits)
            frame = _as_columns(records, schema, row_count)
            counts.append(np.fromiter(map(len, records), np.int32, len(records)))
        else:
            counts.append(np.full(frame.height, width, np.int32))
        frames.append(frame)
        start, row_count = end, row_count + frame.height
        check_shape(row_count, width, limits)
    return TextRows(pl.concat(frames) if frames else pl.DataFrame(schema=schema), np.concatenate(counts))


def _split_regular(block: bytes, splitter: Splitter, schema: dict[str, Any]) -> pl.DataFrame | None:
    """None unless each line has every field, and quotes only wrap whole cells."""
    separator, quoted = splitter.separator or _NO_SEPARATOR, b'"' in block
    if splitter.runs and not quoted:
        block = b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
    elif splitter.runs or (b"\r" in block and block.count(b"\r") != block.count(b"\r\n")):
        return None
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


def _count(block: bytes, character: str) -> int:
    """As `bytes.count`, several times faster."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _split_any(data: bytes, start: int, splitter: Splitter) -> tuple[list[list[str]], int]:
    """About a block of records, and the byte at which they end."""
    records, end, spanned = [], start, list[bytes]()

    def lines() -> Iterator[str]:
        for line in lines_from(data, start):
            spanned.append(line)
            yield line.decode()

    with csv_errors():
        for record in splitter.reader(lines()):
            if len(spanned) > 1:
                _refuse_open_quote(spanned, splitter)
            records.append(record)
            end += sum(map(len, spanned))
            spanned.clear()
            if end - start > BLOCK_BYTES:
                break
    return records, end


def _refuse_open_quote(lines: list[bytes], splitter: Splitter) -> None:
    """A stray quote is forgiven, unless it makes one record of several lines: it would swallow rows."""
    try:
        next(splitter.reader(map(bytes.decode, lines), strict=True))
    except csv.Error as error:
        raise Unreadable(f"A quote is not closed in the line {quote(lines[0].decode().strip())}.") from error


def _as_columns(records: list[list[str]], schema: dict[str, Any], first_row: int) -> pl.DataFrame:
    width = len(schema)
    for row, record in enumerate(records, first_row):
        if len(record) > width and any(map(str.strip, record[width:])):
            raise RaggedRow(row, len(record), width)
    padding = [""] * width
    squared = [record if len(record) == width else (record + padding)[:width] for record in records]
    return pl.DataFrame(list(zip(*squared, strict=True)) or None, schema, orient="col")


def _with_plain_spaces(lines: Iterable[str]) -> Iterator[str]:
    """The lines with a space for each tab and none at their end, outside quotes."""
    inside = 0
    for line in lines:
        parts = line.split('"')
        parts[inside::2] = [part.replace("\t", " ") for part in parts[inside::2]]
        inside = (inside + len(parts) - 1) % 2
        yield '"'.join(parts) if inside else '"'.join(parts).rstrip() + "\n"
