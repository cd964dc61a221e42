"""A table of typed columns, and its stored form."""

import struct
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from ordinate.arrays import Indices, Mask
from ordinate.schemas.common import Note
from ordinate.schemas.tables import ColumnProfile, LevelCount
from ordinate.tables.columns import Column, find_column
from ordinate.tables.lines import as_runs, from_runs, place_of
from ordinate.tables.packed import PackedTable

PROFILED_LEVELS = 20
MICROSECONDS = 1e6
_LENGTH = struct.Struct("<Q")


class _Header(BaseModel):
    """What precedes the arrays of a stored table. `levels` is empty but for a category."""

    format: Literal[1, 2] = 2
    row_count: int
    columns: list[Column]
    notes: list[Note]
    dtypes: list[str]
    levels: list[list[str]]
    line_runs: list[tuple[int, int]] = []


@dataclass(frozen=True)
class Table:
    """Columns of finite Float64, String or Datetime("us") in UTC, with null for a missing value."""

    frame: pl.DataFrame
    columns: list[Column]
    notes: list[Note]
    lines: Indices | None = None
    """Each row's line, from 1, if the table came from one text file or sheet."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Numbers leave a reader process as arrays, in a fifth of the time that a frame takes."""
        parts = {
            each.name: each.to_numpy() if each.dtype == pl.Float64 and not each.has_nulls() else each
            for each in self.frame
        }
        return _from_parts, (parts, self.columns, self.notes, self.lines)

    @property
    def row_count(self) -> int:
        return self.frame.height

    def line(self, row: int) -> int | None:
        return None if self.lines is None else int(self.lines[row])

    def place(self, row: int) -> str:
        """Where a row is, as a message says it: `line 7`, or `row 5` if it has no line."""
        return place_of(row, self.lines)

    def take(self, rows: Mask | Indices) -> Self:
        """Some of the rows, with their lines."""
        frame = self.frame.filter(rows) if rows.dtype == bool else self.frame[rows]
        return replace(self, frame=frame, lines=None if self.lines is None else self.lines[rows])

    def column(self, name: str) -> Column:
        """The column that `name` means, by `find_column`."""
        return self.columns[self.frame.get_column_index(self._series(name).name)]

    def values(self, name: str) -> NDArray[np.float64]:
        """A number, or a datetime as epoch seconds; NaN where missing. The array may be read-only."""
        series = self._series(name)
        return series.to_numpy() if series.dtype == pl.Float64 else epoch_seconds(series)

    def codes(self, name: str) -> tuple[NDArray[np.int64], list[str]]:
        """A category's codes (-1 where missing) and its levels: most frequent first, ties by text."""
        series = self._series(name)
        levels = _count_levels(series).get_column("level")
        codes = series.cast(pl.Enum(levels)).to_physical().cast(pl.Int64).fill_null(-1)
        return codes.to_numpy(), levels.to_list()

    def profile(self) -> list[ColumnProfile]:
        """What each column holds."""
        return [_profile(column, series) for column, series in zip(self.columns, self.frame, strict=True)]

    def pack(self) -> PackedTable:
        return PackedTable(self.dump(), self.row_count, self.profile(), self.notes)

    def dump(self) -> bytes:
        """The stored form: a JSON header, then one array per column. Equal tables give equal bytes."""
        packed = [self._pack_column(column) for column in self.columns]
        header = _Header(
            row_count=self.row_count,
            columns=self.columns,
            notes=self.notes,
            dtypes=[array.dtype.str for array, _ in packed],
            levels=[levels for _, levels in packed],
            line_runs=as_runs(self.lines),
        )
        text = header.model_dump_json().encode()
        return b"".join([_LENGTH.pack(len(text)), text, *(array.data for array, _ in packed)])

    @classmethod
    def load(cls, data: bytes) -> Self:
        """The table that `dump` stored."""
        offset = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        header = _Header.model_validate_json(data[_LENGTH.size : offset])
        series = {}
        for column, dtype, levels in zip(header.columns, header.dtypes, header.levels, strict=True):
            array = np.frombuffer(data, dtype, header.row_count, offset)
            series[column.name] = _unpack(column, array, levels)
            offset += array.nbytes
        return cls(
            pl.DataFrame(series), header.columns, header.notes, from_runs(header.line_runs, header.row_count)
        )

    def _series(self, name: str) -> pl.Series:
        found = self.frame.get_column(name, default=None)
        return self.frame.get_column(find_column(name, self.frame.columns)) if found is None else found

    def _pack_column(self, column: Column) -> tuple[NDArray[Any], list[str]]:
        if column.type == "category":
            codes, levels = self.codes(column.name)
            return codes.astype(np.min_scalar_type(-len(levels) - 1)), levels
        array = self._series(column.name).to_numpy()
        return (array.view(np.int64) if column.type == "datetime" else _narrow(array)), []


def _from_parts(
    parts: dict[str, Any], columns: list[Column], notes: list[Note], lines: Indices | None
) -> Table:
    return Table(pl.DataFrame(parts), columns, notes, lines)


def epoch_seconds(times: pl.Series) -> NDArray[np.float64]:
    """Datetime("us") as seconds since 1970; NaN where missing."""
    return np.asarray(times.to_physical().to_numpy() / MICROSECONDS)


def _narrow(values: NDArray[np.float64]) -> NDArray[Any]:
    """The values in the smallest type that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.int8, np.int16, np.float32):
            parts = (values[:64], values)
            if all(np.array_equal(part.astype(dtype), part, equal_nan=True) for part in parts):
                return values.astype(dtype)
    return np.ascontiguousarray(values)


def _unpack(column: Column, array: NDArray[Any], levels: list[str]) -> pl.Series:
    if column.type == "category":
        return pl.Series([None, *levels], dtype=pl.String).gather(array.astype(np.int64) + 1)
    if column.type == "datetime":
        return pl.Series(array.view("datetime64[us]").copy())
    return pl.Series(array.astype(np.float64), nan_to_null=True)


def _count_levels(series: pl.Series) -> pl.DataFrame:
    counts = series.drop_nulls().alias("level").value_counts()
    return counts.sort("count", "level", descending=[True, False])


def _profile(column: Column, series: pl.Series) -> ColumnProfile:
    profile = ColumnProfile(name=column.name, type=column.type, missing=series.null_count())
    if column.type == "category":
        counts = _count_levels(series)
        commonest = counts.head(PROFILED_LEVELS).iter_rows()
        profile.level_count = counts.height
        profile.levels = [LevelCount(level=level, count=count) for level, count in commonest]
    else:
        profile.minimum, profile.maximum = _bound(series.min()), _bound(series.max())
    return profile


def _bound(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime) else value
