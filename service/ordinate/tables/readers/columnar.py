"""Parquet and Arrow, whose columns come typed."""

import io
from collections.abc import Callable

import numpy as np
import polars as pl

from ordinate.formatting import quote
from ordinate.tables.errors import Unreadable, check_expanded, check_shape, library_errors
from ordinate.tables.grid import Cells, Dialect, Format, Grid, Wanted, tidy_names
from ordinate.tables.readers.footers import Extent, arrow_extent, parquet_extent
from ordinate.tables.types.times import in_range


def read_parquet(data: bytes, wanted: Wanted) -> Grid:
    """The columns of a Parquet file."""
    with library_errors("Parquet file"):
        return _read(data, parquet_extent(data), pl.read_parquet, "parquet", wanted)


def read_arrow(data: bytes, wanted: Wanted) -> Grid:
    """The columns of an Arrow IPC file or stream."""
    with library_errors("Arrow data"):
        if data.startswith(b"ARROW1"):
            return _read(data, arrow_extent(data), pl.read_ipc, "arrow_file", wanted)
        return _read(data, arrow_extent(data), pl.read_ipc_stream, "arrow_stream", wanted)


def _read(
    data: bytes, extent: Extent, load: Callable[[io.BytesIO], pl.DataFrame], kind: Format, wanted: Wanted
) -> Grid:
    check_expanded(extent.size, wanted.limits)
    check_shape(extent.row_count, extent.column_count, wanted.limits)
    frame = load(io.BytesIO(data))
    names = tidy_names(frame.columns, exact=True)
    columns = [
        _cells(name, series) if wanted.needs(name) else Cells.unread(name, frame.height)
        for name, series in zip(names, frame, strict=True)
    ]
    # A dictionary stores a long text once, however many rows repeat it.
    lengths = (cells.text.str.len_bytes().cast(pl.Int64).sum() for cells in columns if cells.text is not None)
    check_expanded(int(sum(lengths)), wanted.limits)
    return Grid(columns, frame.height, Dialect(kind))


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
