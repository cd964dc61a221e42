"""A request's rows as a model takes them, with the columns that pass through to the reply or the records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from ordinate import tables
from ordinate.arrays import Floats
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import quote
from ordinate.model.features import UNSEEN, source_matrix
from ordinate.schemas.predictions import PredictRequest
from ordinate.schemas.tables import ReadOptions
from ordinate.serving.rows import RowReader
from ordinate.serving.small_csv import split_small_csv
from ordinate.settings import Limits
from ordinate.tables.columns import Reading, find_column, level_text, match_key
from ordinate.tables.source import ParsedJson, Source
from ordinate.tables.types.levels import are_levels, level_of

ALL_COLUMNS = "*"
_READ_OPTIONS = frozenset(ReadOptions.model_fields)
_SINGLE_VALUES = {str, int, float, bool, type(None)}
_AS_WRITTEN = Reading()

# A table, or a source matrix that a protocol has made of plain numbers.
RequestRows = Source | Floats


@dataclass(slots=True)
class Inputs:
    """`batch` is there if the table reader read the rows; the others, if the request asks for them."""

    source: Floats
    batch: "tables.Batch | None" = None
    kept: dict[str, list[Any]] | None = None
    ids: list[str] | None = None
    unseen: Mapping[tuple[int, int], str] | None = None
    """By row and feature, the levels that the model lacks."""


def read_directly(
    reader: RowReader, table: RequestRows, request: PredictRequest, most_rows: float
) -> Inputs | None:
    """Without a data frame. None if the table is longer than `most_rows`, or needs the table reader."""
    if isinstance(table, np.ndarray):
        return Inputs(table) if len(table) <= most_rows else None
    if not _READ_OPTIONS.isdisjoint(request.__pydantic_fields_set__):
        return None
    separator = None
    if isinstance(table, bytes) and not request.keep and (split := split_small_csv(table, reader.names)):
        table, separator = split
    if not isinstance(table, ParsedJson) or len(table.rows) > most_rows:
        return None
    source = reader.read(table, separator)
    if source is None:
        return None
    inputs = Inputs(source)
    try:
        if request.keep:
            inputs.kept = {name: _column(table, name) for name in _kept_names(table, request.keep)}
        if request.record_by:
            inputs.ids = _ids(_column(table, request.record_by), request.record_by)
            inputs.unseen = {
                (row, position): level_text(cells[row]) or ""
                for position, rows in _unseen_rows(reader, source)
                for cells in [_column(table, reader.names[position])]
                for row in rows
            }
    except (LookupError, ValueError):
        return None
    return inputs


def read_as_table(
    reader: RowReader,
    table: Source,
    request: PredictRequest,
    limits: Limits,
    read_batch: Callable[..., "tables.Batch"] | None = None,
) -> Inputs:
    """By the table reader, which takes any source and words every refusal."""
    keep = list(request.keep or ())
    id_column = request.record_by
    is_kept = id_column is None or ALL_COLUMNS in keep or match_key(id_column) in map(match_key, keep)
    passed = keep if is_kept or id_column is None else [*keep, id_column]
    columns = [feature.column for feature in reader.features]
    batch = (read_batch or tables.read_batch)(table, columns, request, limits, keep=passed)
    inputs = Inputs(source_matrix(batch.table, reader.features), batch)
    if id_column is not None:
        sent = batch.kept[find_column(id_column, batch.kept.columns)]
        inputs.ids = _ids(
            sent.fill_nan(None).to_list() if sent.dtype.is_float() else sent.to_list(), id_column
        )
        inputs.unseen = {
            (row, position): level
            for position, rows in _unseen_rows(reader, inputs.source)
            for row, level in zip(rows, batch.table.frame[reader.names[position]].gather(rows), strict=True)
        }
        if not is_kept:
            batch.kept.drop_in_place(sent.name)
    return inputs


def _kept_names(table: ParsedJson, keep: list[str]) -> list[str]:
    if ALL_COLUMNS not in keep:
        return keep
    return table.columns or list({name: None for row in table.rows for name in row})


def _column(table: ParsedJson, name: str) -> list[Any]:
    key = name if table.columns is None else table.columns.index(name)
    cells = list(map(itemgetter(key), table.rows))
    if not _SINGLE_VALUES.issuperset(map(type, cells)):
        raise ValueError("a list or an object is no cell")
    return cells


def _ids(cells: list[Any], name: str) -> list[str]:
    """As levels are read, so that 7, 7.0 and "7" are one id."""
    kinds = set(map(type, cells))
    if kinds == {int}:
        return list(map(str, cells))
    if kinds == {str} and are_levels(cells):
        return cells
    ids = ["" if cell is None else level_of(cell, _AS_WRITTEN, ()) or "" for cell in cells]
    if not all(ids):
        raise InvalidInput(
            f"Row {ids.index('')} has no id in {quote(name)}. With `record_by`, every row needs one.",
            (ErrorEntry("The id is blank.", row, name) for row, text in enumerate(ids) if not text),
            code="missing_id",
        )
    return ids


def _unseen_rows(reader: RowReader, source: Floats) -> list[tuple[int, list[int]]]:
    if not reader.category_positions or UNSEEN not in (
        source.ravel().tolist() if len(source) == 1 else source
    ):
        return []
    return [(at, np.flatnonzero(source[:, at] == UNSEEN).tolist()) for at in reader.category_positions]
