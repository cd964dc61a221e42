"""A stored table as a file."""

import polars as pl

from ordinate.tables.grid import Dialect
from ordinate.tables.read import Batch
from ordinate.tables.table import Table
from ordinate.tables.write import write_arrow, write_csv


def as_csv(table: Table) -> bytes:
    frame = pl.DataFrame(map(_plain, table.frame))
    return write_csv(Batch(table, frame, Dialect("text")), {})


def as_arrow(table: Table, *, is_file: bool = False) -> bytes:
    """An IPC stream, or an IPC file."""
    return write_arrow(Batch(table, table.frame, Dialect("arrow_file" if is_file else "arrow_stream")), {})


def _plain(series: pl.Series) -> pl.Series:
    """Whole numbers without `.0`, and days without a time."""
    if series.dtype == pl.String:
        return series
    plain = series.cast(pl.Int64 if series.dtype == pl.Float64 else pl.Date, strict=False)
    return plain if plain.cast(series.dtype).equals(series) else series
