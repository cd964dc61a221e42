"""Batch replies: the kept columns, then the added ones."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl
from numpy.typing import NDArray

from ordinate.tables.grid import number_repeats
from ordinate.tables.read import Batch

# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
_FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_SIGNED_NUMBER = r"^ *(?:[+-] ?[$€£]?[0-9.,][0-9.,'\xa0\u202f ]*(?:[eE][+-]?[0-9]+)?[\xa0 ]?[%$€£]?|-+) *$"


def write_csv(batch: Batch, added: Mapping[str, NDArray[Any]]) -> bytes:
    """CSV in UTF-8, with the upload's separator, decimal mark and line end."""
    dialect = batch.dialect
    columns = _columns(batch, added)
    names = number_repeats(_defuse(pl.Series(list(columns), dtype=pl.String)).to_list())
    frame = pl.DataFrame(dict(zip(names, map(_defuse, columns.values()), strict=True)))
    out = io.BytesIO()
    frame.write_csv(
        out,
        include_bom=dialect.marked_utf8,
        separator=dialect.separator or ",",
        line_terminator=dialect.line_end,
        decimal_comma=dialect.separator is not None and dialect.decimal == ",",
    )
    return out.getvalue()


def write_arrow(batch: Batch, added: Mapping[str, NDArray[Any]]) -> bytes:
    """An Arrow IPC stream, or an IPC file if the upload was one."""
    frame = pl.DataFrame(_columns(batch, added))
    write = frame.write_ipc if batch.dialect.format == "arrow_file" else frame.write_ipc_stream
    out = io.BytesIO()
    write(out, compat_level=pl.CompatLevel.oldest())
    return out.getvalue()


def _columns(batch: Batch, added: Mapping[str, NDArray[Any]]) -> dict[str, pl.Series]:
    """An added column keeps its name; a kept one that has the same name is numbered."""
    kept_names = number_repeats([*added, *batch.kept.columns])[len(added) :]
    kept = dict(zip(kept_names, batch.kept, strict=True))
    return kept | {name: pl.Series(values, nan_to_null=True) for name, values in added.items()}


def _defuse(series: pl.Series) -> pl.Series:
    if series.dtype != pl.String:
        return series
    risky = series.str.contains(_FORMULA) & ~series.str.contains(_SIGNED_NUMBER)
    return ("'" + series).zip_with(risky, series) if risky.any() else series
