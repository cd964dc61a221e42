"""From a source to a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import Column, find_column
from ordinate.tables.source import ParsedJson, Source, looks_like_json
from ordinate.tables.table import Table, epoch_seconds


@dataclass(frozen=True)
class Batch:
    table: Table
    kept: pl.DataFrame
    dialect: None = None


def _frame(source: Source) -> pl.DataFrame:
    if isinstance(source, Path):
        source = source.read_bytes()
    if isinstance(source, bytes) and looks_like_json(source):
        body = orjson.loads(source)
        source = ParsedJson(None, body) if isinstance(body, list) else ParsedJson(body.get("columns"), body["rows"])
    if isinstance(source, ParsedJson):
        return pl.DataFrame(source.rows, schema=source.columns, orient="row", infer_schema_length=None)
    return pl.read_csv(source, infer_schema_length=None, null_values=["NA", "?"])


def _typed(series: pl.Series, kind: str) -> pl.Series:
    if kind == "datetime":
        return series.str.to_datetime(time_unit="us")
    return series.cast(pl.Float64 if kind == "number" else pl.String)


def _kind(series: pl.Series) -> Any:
    if series.dtype.is_numeric():
        return "number"
    return "datetime" if series.cast(pl.String).str.contains(r"^\d{4}-\d\d-\d\d").all() else "category"


def read_table(
    source: Source, options: ReadOptions, limits: Limits, *, only: Sequence[str] | None = None, ignore: Sequence[str] = ()
) -> Table:
    frame = _frame(source)
    columns = [Column(s.name, options.types.get(s.name) or _kind(s)) for s in frame]
    return Table(pl.DataFrame([_typed(frame[c.name], c.type) for c in columns]), columns, [])


def read_batch(
    source: Source, columns: Sequence[Column], options: ReadOptions, limits: Limits, *, keep: Sequence[str] = (), labelled: bool = False
) -> Batch:
    frame = _frame(source)
    typed = {c.name: _typed(frame[find_column(c.name, frame.columns)], c.type) for c in columns}
    return Batch(Table(pl.DataFrame(typed), list(columns), []), pl.DataFrame([frame[name] for name in keep]))


def read_times(cells: list[Any], column: Column) -> NDArray[np.float64]:
    return epoch_seconds(_typed(pl.Series(cells, dtype=pl.String), "datetime"))
