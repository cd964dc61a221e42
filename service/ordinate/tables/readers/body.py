"""The rows below a text file's header.

Columns of plain numbers, which make up most of a large file, are converted a block at a time and
their text is let go. Any other column is kept as text, for the one grammar of cells to read.
"""

import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.settings import Limits
from ordinate.tables.errors import Mask, check_shape
from ordinate.tables.layout.footnotes import RaggedRow
from ordinate.tables.readers.kernels import NOT_PLAIN, UNSURE, Offsets, parse_plain
from ordinate.tables.readers.records import Block, Splitter, count_byte
from ordinate.tables.types.blanks import without_missing

Result = TypeVar("Result")
Texts = dict[int, pl.Series]


@dataclass(frozen=True)
class Rows:
    """`values` is (width, rows), and holds for the columns that are not in `texts`."""

    values: NDArray[np.float64]
    texts: Texts
    field_counts: NDArray[np.int32]


@dataclass(frozen=True)
class _Piece:
    """One block's share of the rows. `values` has a line for each of `columns`."""

    columns: Offsets
    values: NDArray[np.float64]
    plain: Mask
    texts: Texts
    field_counts: NDArray[np.int32]


class _Surplus(Exception):
    """A block's row, and its number of fields, that has cells past the last column."""


@dataclass(frozen=True)
class Body:
    """`mark` is the decimal mark, or None if only the whole file can show it."""

    data: bytes
    start: int
    splitter: Splitter
    width: int
    mark: str | None
    limits: Limits

    def read(self, may_be_plain: Mask) -> Rows:
        """Every row; as numbers in the columns that may be plain, and prove to be."""
        values = _reserve(self.width, self._most_rows())
        plain, texts, counts = may_be_plain.copy(), [], [np.empty(0, np.int32)]
        for rows, piece in self._map(partial(self._convert, so_far=plain)):
            values[piece.columns, rows] = piece.values
            plain &= piece.plain
            texts.append(piece.texts)
            counts.append(piece.field_counts)
        others = np.flatnonzero(~plain).tolist()
        # A column that stopped being plain in a later block has lost its earlier text.
        if late := [at for at in others if not all(at in each for each in texts)]:
            again = self._map(lambda block: _texts(block, late))
            texts = [each | more for each, (_, more) in zip(texts, again, strict=True)]
        return Rows(
            values[:, : sum(map(len, counts))],
            {at: _joined(texts, at) for at in others},
            np.concatenate(counts),
        )

    def _most_rows(self) -> int:
        line_ends = (byte for byte in b"\n\r" if byte in self.data)
        lines = 1 + sum(count_byte(self.data, byte, self.start, len(self.data)) for byte in line_ends)
        return min(lines, self.limits.max_cells // self.width)

    def _map(self, work: Callable[[Block], Result]) -> Iterator[tuple[slice, Result]]:
        """Each block's rows, and the result of `work` on the block squared."""

        def square_and_work(block: Block) -> tuple[int, Result]:
            squared = self._squared(block)
            return len(squared.counts), work(squared)

        done = 0
        try:
            for count, result in self.splitter.map(square_and_work, self.data, self.start):
                check_shape(done + count, self.width, self.limits)
                yield slice(done, done + count), result
                done += count
        except _Surplus as surplus:
            raise RaggedRow(done + surplus.args[0], surplus.args[1], self.width) from None

    def _squared(self, block: Block) -> Block:
        """The block with `starts` and `ends` as (rows, width), and the counts that its records had."""
        width, counts = self.width, block.counts
        if (counts == width).all():
            return Block(block.chars, block.starts.reshape(-1, width), block.ends.reshape(-1, width), counts)
        firsts = np.cumsum(counts) - counts
        # A blank line is no row, except in a single column, where it is the only way to write a blank.
        rows = (counts > 1) | (width == 1)
        rows[counts == 1] |= block.filled(firsts[counts == 1])
        firsts, counts = firsts[rows], counts[rows]
        _refuse_surplus(block, firsts, counts, width)
        check_shape(len(counts), width, self.limits)
        cells = np.where(np.arange(width) < counts[:, None], firsts[:, None] + np.arange(width), -1)
        return Block(block.chars, np.append(block.starts, 0)[cells], np.append(block.ends, 0)[cells], counts)

    def _convert(self, block: Block, so_far: Mask) -> _Piece:
        plain = so_far.copy()  # Earlier blocks are still striking columns off.
        columns = np.flatnonzero(plain)
        values = np.empty((len(columns), len(block.counts)))
        verdicts = np.empty(values.shape, np.uint8)
        parse_plain(
            block.chars,
            block.starts,
            block.ends,
            columns,
            ord(self.mark or "."),
            not self.mark,
            values,
            verdicts,
        )
        if verdicts.any():
            verdicts[(verdicts == NOT_PLAIN).any(axis=1)] = NOT_PLAIN
            places, rows = np.nonzero(verdicts == UNSURE)
            values[places, rows], odd = self._parse_fully(block.text(rows * self.width + columns[places]))
            plain[columns[places[odd]]] = plain[columns[verdicts[:, 0] == NOT_PLAIN]] = False
        texts = _texts(block, np.flatnonzero(~plain).tolist())
        return _Piece(columns, values, plain, texts, _field_counts(block))

    def _parse_fully(self, text: pl.Series) -> tuple[NDArray[np.float64], Mask]:
        """The values of exponents and long numbers, and which cells are neither those nor missing."""
        if self.mark == ",":
            text = text.str.replace(",", ".", literal=True)
        values = text.cast(pl.Float64, strict=False).to_numpy(writable=True)
        odd = ~np.isfinite(values)
        if odd.any():
            words = without_missing(text.filter(odd))
            values[odd] = words.cast(pl.Float64, strict=False).to_numpy()
            odd[odd] = ~np.isfinite(values[odd]) & words.is_not_null().to_numpy()
        return values, odd


def _reserve(width: int, rows: int) -> NDArray[np.float64]:
    """An array in which rows that are never filled take no memory; numpy's own would use huge pages."""
    pages = mmap.mmap(-1, 8 * width * rows + 1, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, np.float64, width * rows).reshape(width, rows)


def _refuse_surplus(block: Block, firsts: Offsets, counts: Offsets, width: int) -> None:
    extra = np.maximum(counts - width, 0)
    rows = np.repeat(np.arange(len(counts)), extra)
    places = np.arange(len(rows)) - (np.cumsum(extra) - extra)[rows]
    for row in rows[block.filled(firsts[rows] + width + places)][:1].tolist():
        raise _Surplus(row, int(counts[row]))


def _field_counts(block: Block) -> NDArray[np.int32]:
    """How many fields each row had; none, if all of them were blank."""
    counts, width = block.counts.astype(np.int32), block.starts.shape[1]
    rows = np.flatnonzero(~block.filled(width * np.arange(len(counts))))
    filled = block.filled((rows[:, None] * width + np.arange(width)).ravel())
    counts[rows[~filled.reshape(-1, width).any(axis=1)]] = 0
    return counts


def _texts(block: Block, columns: list[int]) -> Texts:
    if not columns:
        return {}
    rows, width = block.starts.shape
    text = block.text((np.array(columns)[:, None] + width * np.arange(rows)).ravel())
    return {at: text.slice(place * rows, rows) for place, at in enumerate(columns)}


def _joined(texts: list[Texts], at: int) -> pl.Series:
    parts = [each.pop(at) for each in texts] or [pl.Series(dtype=pl.String)]
    return pl.concat(parts) if len(parts) > 1 else parts[0]
