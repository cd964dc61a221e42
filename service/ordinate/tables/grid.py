"""What every format is read into: named columns whose types are not yet decided."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import polars as pl

from ordinate.arrays import Indices, Mask
from ordinate.errors import OrdinateError
from ordinate.formatting import quote
from ordinate.schemas.common import Note
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import level_text, match_key, tidy
from ordinate.tables.lines import add_lines, place_of

Format = Literal["text", "workbook", "json", "parquet", "arrow_file", "arrow_stream"]
_LONGEST_NAME = 1000


@dataclass(frozen=True)
class Wanted:
    """What the caller needs of a file. The sets hold names folded by `match_key`."""

    options: ReadOptions
    limits: Limits
    names: frozenset[str] = frozenset()
    """Columns that the file should have: they show which row is the header."""
    as_text: frozenset[str] = frozenset()
    """Columns to leave as written, even where they look like numbers."""
    optional: frozenset[str] = frozenset()
    """Columns to read besides `names`, if the file has them."""
    keeps_all: bool = False
    """Every column is passed through, as it is written."""
    predicting: bool = False
    """Only `names` are needed, and every row sent needs an answer."""
    trained_on_commas: bool = False
    trained_encoding: str | None = None
    trained_with_labels: bool = False

    def needs(self, name: str) -> bool:
        return (
            not self.predicting or self.keeps_all or self.requires(name) or match_key(name) in self.optional
        )

    def requires(self, name: str) -> bool:
        return self.predicting and match_key(name) in self.names

    def stays_text(self, name: str) -> bool:
        return self.keeps_all or match_key(name) in self.as_text


@dataclass(frozen=True)
class Dialect:
    """How a file was written, so that a reply can be written alike."""

    format: Format
    separator: str | None = None
    decimal: str = "."
    marked_utf8: bool = False
    """The file was not bare UTF-8, so its reader may need a byte-order mark."""
    line_end: str = "\n"
    encoding: str | None = None
    """The legacy encoding, if the file was in one."""


@dataclass(frozen=True)
class Cells:
    """One column. `values` has the cells that came typed, `text` every cell as written; one may be None."""

    name: str
    values: pl.Series | None = None
    text: pl.Series | None = None
    repeated: bool = False
    nested: Mask | None = None
    """The cells that hold a list or an object, if any does."""

    @classmethod
    def unread(cls, name: str, row_count: int) -> Self:
        """A column that nobody asked for: only its name matters."""
        return cls(name, pl.Series().clear(row_count))

    @property
    def as_sent(self) -> pl.Series:
        series = self.values if self.text is None else self.text
        assert series is not None
        return series

    def written(self) -> pl.Series:
        """Every cell as text."""
        series = self.as_sent
        if series.dtype.is_float():
            return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return series.cast(pl.String)

    def cell(self, row: int) -> str | None:
        """One cell as tidy text; None if it is blank."""
        value = self.as_sent[row]
        return None if value is None else level_text(value)

    def text_bytes(self) -> int:
        return 0 if self.text is None else int(self.text.str.len_bytes().cast(pl.Int64).sum())

    def blank(self) -> Mask:
        series = self.as_sent
        if series.dtype == pl.String:
            return (series.str.strip_chars() == "").fill_null(True).to_numpy()
        return series.is_null().to_numpy()

    def take(self, rows: Mask | slice) -> Self:
        def cut(series: pl.Series | None) -> pl.Series | None:
            if series is None:
                return None
            return series[rows] if isinstance(rows, slice) else series.filter(rows)

        nested = None if self.nested is None else self.nested[rows]
        return replace(self, values=cut(self.values), text=cut(self.text), nested=nested)


@dataclass(frozen=True)
class Grid:
    """A file's columns. `marks` are the decimal marks that its reader saw plain signs of."""

    columns: list[Cells]
    row_count: int
    dialect: Dialect
    notes: list[Note] = field(default_factory=list)
    marks: frozenset[str] = frozenset()
    headerless_width: int | None = None
    lines: Indices | None = None
    """Each row's line, from 1, in a text file or a sheet."""
    has_labels: bool = False
    """Whether lines of text stood between the header and the rows."""
    has_given_end: bool = False
    """Whether the user said where the rows end."""

    @property
    def names(self) -> list[str]:
        return [cells.name for cells in self.columns]

    def take(self, rows: Mask) -> Self:
        """The rows where the mask is true."""
        count = int(np.count_nonzero(rows))
        if count == self.row_count:
            return self
        chosen = slice(count) if rows[:count].all() else rows
        columns = [cells.take(chosen) for cells in self.columns]
        lines = None if self.lines is None else self.lines[chosen]
        return replace(self, columns=columns, row_count=count, lines=lines)

    def place(self, row: int) -> str:
        """Where a row is, as a message says it."""
        return place_of(row, self.lines)

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Give any error that is raised about these rows their lines."""
        try:
            yield
        except OrdinateError as error:
            add_lines(error, self.lines)
            raise

    def noting(self, code: str, message: str, column: str | None = None) -> Self:
        return replace(self, notes=[*self.notes, Note(code=code, column=column, message=message)])


def unnamed(index: int) -> str:
    """The name of the column at `index`, whose header cell is blank."""
    return f"unnamed_{index + 1}"


def tidy_names(header: Sequence[str], *, exact: bool = False) -> list[str]:
    """Names for a header's cells. With `exact`, two that differ only in spacing or form stay apart."""
    tidied = [tidy(name)[:_LONGEST_NAME] for name in header]
    counts = Counter(tidied)
    kept = (raw if exact and counts[name] > 1 else name for raw, name in zip(header, tidied, strict=True))
    return [name or unnamed(index) for index, name in enumerate(kept)]


def number_repeats(names: Sequence[str]) -> list[str]:
    """The names made distinct: a second `a` becomes `a_2`."""
    taken, seen, distinct = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name}_{seen[name]}" in taken:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return distinct


def with_distinct_names(grid: Grid) -> Grid:
    """The grid with its repeated names numbered, and a note for each."""
    counts = Counter(grid.names)
    if len(counts) == len(grid.columns):
        return grid
    columns, notes = [], list(grid.notes)
    for cells, name in zip(grid.columns, number_repeats(grid.names), strict=True):
        columns.append(replace(cells, name=name, repeated=name == cells.name and counts[name] > 1))
        if name != cells.name:
            message = f"The header repeats {quote(cells.name)}; the later column is called {quote(name)}."
            notes.append(Note(code="renamed_column", column=name, message=message))
    return replace(grid, columns=columns, notes=notes)
