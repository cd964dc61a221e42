"""Batch replies: the kept columns, then the added ones."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl

from ordinate.arrays import Floats
from ordinate.tables.grid import Dialect, number_repeats
from ordinate.tables.read import Batch

Added = Mapping[str, Floats | list[str]]

# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
_FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_SIGNED_NUMBER = r"^ *(?:[+-] ?[$€£]?[0-9.,][0-9.,'\xa0\u202f ]*(?:[eE][+-]?[0-9]+)?[\xa0 ]?[%$€£]?|-+) *$"


def write_csv(batch: Batch, added: Added) -> bytes:
    """CSV in UTF-8, with the upload's separator, decimal mark and line end."""
    dialect = batch.dialect
    has_commas = dialect.separator is not None and dialect.decimal == ","
    columns = _columns([_as_written(series) for series in _kept(batch)], added)
    names = number_repeats(_escape_formulas(pl.Series(list(columns), dtype=pl.String)).to_list())
    frame = pl.DataFrame(dict(zip(names, map(_escape_formulas, columns.values()), strict=True)))
    out = io.BytesIO()
    frame.write_csv(
        out,
        include_bom=dialect.marked_utf8,
        separator=dialect.separator or ",",
        line_terminator=dialect.line_end,
        decimal_comma=has_commas,
    )
    return out.getvalue()


def write_arrow(batch: Batch, added: Added) -> bytes:
    """An Arrow IPC stream, or an IPC file if the upload was one."""
    frame = pl.DataFrame(_columns(_kept(batch), added))
    write = frame.write_ipc if batch.dialect.format == "arrow_file" else frame.write_ipc_stream
    out = io.BytesIO()
    write(out, compat_level=pl.CompatLevel.oldest())
    return out.getvalue()


def kept_as_json(batch: Batch) -> dict[str, list[Any]]:
    return {series.name: _as_json(series).to_list() for series in _kept(batch)}


def _as_json(series: pl.Series) -> pl.Series:
    """What JSON has no type for, such as a date or a decimal, goes as text."""
    dtype = series.dtype
    is_number = dtype.is_float() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128))
    return series if is_number or dtype in (pl.String, pl.Boolean, pl.Null) else _as_written(series)


def _kept(batch: Batch) -> list[pl.Series]:
    return [_as_shown(series, batch.dialect) for series in batch.kept]


def _as_shown(series: pl.Series, dialect: Dialect) -> pl.Series:
    """A workbook stores 1001 as a float and a day as its midnight, but shows neither so."""
    if dialect.format != "workbook":
        return series
    if series.dtype.is_float() and ((series == series.round()) & (series.abs() <= 2**53)).all():
        return series.cast(pl.Int64)
    if series.dtype == pl.Datetime and (series == series.dt.truncate("1d")).all():
        return series.cast(pl.Date)
    return series


def _as_written(series: pl.Series) -> pl.Series:
    """A kept column as text, with no zeros that the sender did not write."""
    if series.dtype.is_float():
        return series.cast(pl.String).str.strip_suffix(".0")
    if series.dtype == pl.Datetime:
        return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("%:z" if series.dtype.time_zone else ""))  # type: ignore[attr-defined]
    return series.cast(pl.String)


def _columns(kept: list[pl.Series], added: Added) -> dict[str, pl.Series]:
    """An added column keeps its name; a kept one that has the same name is numbered."""
    kept_names = number_repeats([*added, *(series.name for series in kept)])[len(added) :]
    columns = dict(zip(kept_names, kept, strict=True))
    return columns | {name: _series(values) for name, values in added.items()}


def _series(values: Floats | list[str]) -> pl.Series:
    if isinstance(values, list):
        return pl.Series([text or None for text in values], dtype=pl.String)
    return pl.Series(values, nan_to_null=True)


def _escape_formulas(series: pl.Series) -> pl.Series:
    if series.dtype != pl.String or not (risky := series.str.contains(_FORMULA)).any():
        return series
    return ("'" + series).zip_with(risky & ~series.str.contains(_SIGNED_NUMBER), series)
