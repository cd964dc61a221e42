"""Parquet and Arrow, whose columns come typed."""

import io
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import polars as pl

from ordinate.formatting import quote
from ordinate.tables.errors import Unreadable, check_expanded, check_shape, library_errors
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted, tidy_names
from ordinate.tables.types.times import in_range

Columnar = Literal["parquet", "arrow_file", "arrow_stream"]


def read_columnar(data: bytes, kind: Columnar, wanted: Wanted) -> Grid:
    """The columns of a Parquet file, or of an Arrow IPC file or stream."""
    with library_errors("Parquet file" if kind == "parquet" else "Arrow data"):
        frame = _load(data, kind)
    check_shape(frame.height, frame.width, wanted.limits)
    names = tidy_names(frame.columns, exact=True)
    columns = [
        _cells(name, series) if wanted.needs(name) else Cells.unread(name, frame.height)
        for name, series in zip(names, frame, strict=True)
    ]
    # A dictionary stores a long text once, however many rows repeat it.
    check_expanded(sum(cells.text_bytes() for cells in columns), wanted.limits)
    return Grid(columns, frame.height, Dialect(kind))


def _load(data: bytes, kind: Columnar) -> pl.DataFrame:
    """polars is the quicker, but has no 256-bit decimals and no zones such as +05:30."""
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        if kind == "parquet":
            return pl.read_parquet(data)
        if kind == "arrow_file":
            return pl.read_ipc(data)
        # Given bytes, polars would first copy them all.
        return pl.read_ipc_stream(io.BufferedReader(io.BytesIO(data)))
    from arro3.io import read_ipc, read_ipc_stream, read_parquet

    readers: Any = {"parquet": read_parquet, "arrow_file": read_ipc, "arrow_stream": read_ipc_stream}
    table = readers[kind](io.BytesIO(data)).read_all()
    columns = zip(table.column_names, table.columns, strict=True)
    return pl.DataFrame([pl.Series(_in_common_type(column)).alias(name) for name, column in columns])


def _in_common_type(column: Any) -> Any:
    from arro3.core import DataType

    if DataType.is_decimal256(column.type):
        # Whole numbers of this size are codes, whose digits a float would lose.
        return column.cast(
            DataType.string() if str(column.type).strip().endswith(" 0)>") else DataType.float64()
        )
    if DataType.is_timestamp(column.type) and (column.type.tz or "").startswith(("+", "-")):
        return column.cast(DataType.string())
    return column


def _cells(name: str, series: pl.Series) -> Cells:
    dtype = series.dtype
    if dtype in (pl.Date, pl.Datetime) and not _has_usual_years(series):
        raise Unreadable(f"Column {quote(name)} has a date outside the years 1 to 9999.")
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Null):
        return Cells(name, series)
    if dtype == pl.Duration:
        return Cells(name, series.dt.total_microseconds() / 3.6e9)  # Hours, as 1:30:00 is read in text.
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Time):
        return Cells(name, text=series.cast(pl.String))
    label = pl.Series([f"a value of type {dtype.base_type()}"]).new_from_index(0, len(series))
    return Cells(name, text=label, nested=np.ones(len(series), bool))


def _has_usual_years(series: pl.Series) -> bool:
    times = series.to_numpy().astype("datetime64[s]")
    return bool((in_range(times) | series.is_null().to_numpy()).all())
