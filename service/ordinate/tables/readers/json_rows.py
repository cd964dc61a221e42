"""JSON and JSON Lines."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson
import polars as pl

from ordinate.errors import ErrorEntry, InvalidInput, TooLarge
from ordinate.formatting import quote
from ordinate.settings import Limits
from ordinate.tables.columns import level_text, match_key
from ordinate.tables.errors import BadCells, Misfits, Unreadable, check_shape
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted, tidy_names
from ordinate.tables.source import ParsedJson, holds_columns

_SHAPES = 'Send {"rows": [{"a": 1}]}, {"columns": ["a"], "rows": [[1]]}, a list of objects, or JSON Lines.'
_CELL_DEPTH = 3
_NONE = type(None)


def parse_json(text: bytes, limits: Limits) -> ParsedJson:
    """The table in a JSON or JSON Lines file."""
    if len(text) > limits.max_json_bytes:
        limit = f"{limits.max_json_bytes} bytes (ORDINATE_MAX_JSON_BYTES)"
        raise TooLarge(f"The JSON is over {limit}. Send a table of this size as CSV or Arrow.")
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return ParsedJson(None, _parse_lines(text, error))
    if isinstance(document, list):
        return ParsedJson(None, document)
    if holds_columns(document):
        return _from_columns(document, limits)
    if isinstance(document.get("rows"), list) and (fields := document.keys() - {"rows", "columns"}):
        detail = f"This JSON came as a file, so {quote(min(fields))} would be ignored. Give it in the query."
        raise Unreadable(detail, code="invalid_json")
    rows = document.get("rows", document.get("data"))
    return (
        ParsedJson(document.get("columns"), rows) if isinstance(rows, list) else ParsedJson(None, [document])
    )


def _from_columns(document: dict[str, Any], limits: Limits) -> ParsedJson:
    """Lists of cells by name, or objects of cells by name and row label. The labels are no column."""
    names, columns = list(document), list(document.values())
    if isinstance(columns[0], dict):
        labels = list(dict.fromkeys(chain.from_iterable(columns)))
        if _is_by_row(document, labels):
            return ParsedJson(None, columns)
        check_shape(len(labels), len(names), limits)
        columns = [list(map(column.get, labels)) for column in columns]
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            lengths = f"{quote(name)} has {len(column)} values, and {quote(names[0])} has {len(columns[0])}"
            raise Unreadable(f"Column {lengths}. Give null for 'no value'.", code="ragged_row")
    return ParsedJson(names, list(map(list, zip(*columns, strict=True))))


def _is_by_row(document: dict[str, Any], inner_keys: list[str]) -> bool:
    """Whether the outer keys label rows: they alone are numbers, or each object mixes text and numbers."""
    if all(map(str.isdecimal, inner_keys)):
        return False
    kinds = (set(map(type, part.values())) for part in document.values())
    return all(map(str.isdecimal, document)) or all(str in each and each & {int, float} for each in kinds)


def _parse_lines(text: bytes, whole: orjson.JSONDecodeError) -> list[Any]:
    rows: list[Any] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            rows.extend([orjson.loads(line)] if line.strip() else ())
        except orjson.JSONDecodeError as error:
            at, cause = (number, error) if rows else (whole.lineno, whole)
            detail = f"The JSON is not valid at line {at}, column {cause.colno}: {cause.msg}."
            fix = " A missing value is null, not NaN." if b"NaN" in line else ""
            raise Unreadable(detail + fix, code="invalid_json") from error
    return rows


def read_json(source: ParsedJson, wanted: Wanted) -> Grid:
    """The columns of parsed JSON. At predict, every row must have every needed key."""
    try:
        names, columns = (
            _from_objects(source.rows, wanted) if source.columns is None else _from_lists(source, wanted)
        )
        "".join(names).encode()
        cells = [
            _cells(name, values, wanted) if values is not None else Cells.unread(name, len(source.rows))
            for name, values in zip(names, columns, strict=True)
        ]
    except UnicodeEncodeError as error:
        raise Unreadable(
            "The JSON holds a lone surrogate, which is not text.", code="invalid_json"
        ) from error
    return Grid(cells, len(source.rows), Dialect("json"))


def _refuse_row(row: int, message: str, fix: str = _SHAPES) -> InvalidInput:
    return InvalidInput(
        f"Row {row} {message}. {fix}", [ErrorEntry(f"The row {message}.", row)], code="invalid_row"
    )


def _from_lists(source: ParsedJson, wanted: Wanted) -> tuple[list[str], list[Sequence[Any] | None]]:
    if not isinstance(source.columns, list) or not all(
        isinstance(name, str | int) for name in source.columns
    ):
        raise Unreadable(f"`columns` must be a list of names. {_SHAPES}")
    width = len(source.columns)
    check_shape(len(source.rows), width, wanted.limits)
    for index, row in enumerate(source.rows):
        if not isinstance(row, list) or len(row) != width:
            raise _refuse_row(index, f"is not a list of {width} values, one for each of `columns`")
    names = tidy_names([str(name) for name in source.columns], exact=True)
    return names, [
        [row[at] for row in source.rows] if wanted.needs(name) else None for at, name in enumerate(names)
    ]


def _from_objects(rows: list[Any], wanted: Wanted) -> tuple[list[str], list[Sequence[Any] | None]]:
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise _refuse_row(index, "is not an object, and the table has no `columns`")
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    check_shape(len(rows), len(keys), wanted.limits)
    names = tidy_names(keys, exact=True)
    pairs = zip(names, keys, strict=True)
    return names, [_values_of(key, rows, wanted) if wanted.needs(name) else None for name, key in pairs]


def _values_of(key: str, rows: list[dict[str, Any]], wanted: Wanted) -> list[Any]:
    if not wanted.predicting:
        return [row.get(key) for row in rows]
    try:
        return [row[key] for row in rows]
    except KeyError:
        lacking = [index for index, row in enumerate(rows) if key not in row]
        detail = f"Row {lacking[0]} has no {quote(key)}. Give every column in every row; null is 'no value'."
        faults = (ErrorEntry("The column is absent.", index, key) for index in lacking)
        raise InvalidInput(detail, faults, code="missing_column") from None


def _cells(name: str, values: Sequence[Any], wanted: Wanted) -> Cells:
    kinds = set(map(type, values)) - {_NONE}
    if kinds <= {int, float} and (series := _numbers(values, kinds)) is not None:
        return Cells(name, series)
    if kinds == {bool}:
        return Cells(name, pl.Series(values, dtype=pl.Boolean))
    if kinds == {str}:
        return _without_nan(Cells(name, text=pl.Series(values, dtype=pl.String)), wanted)
    return _without_nan(_mixed(name, values, wanted.limits), wanted)


def _numbers(values: Sequence[Any], kinds: set[type]) -> pl.Series | None:
    try:
        series = pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64)
    except (TypeError, OverflowError):
        return None
    return series if kinds == {int} or series.is_finite().all() else None


def _mixed(name: str, values: Sequence[Any], limits: Limits) -> Cells:
    numbers = [float(v) if type(v) in (int, float) and abs(v) < 1e308 else None for v in values]
    nested = np.array([isinstance(value, list | dict) for value in values])
    text = pl.Series([_written(value, limits) for value in values], dtype=pl.String)
    return Cells(name, pl.Series(numbers, dtype=pl.Float64), text, nested=nested if nested.any() else None)


def _written(value: Any, limits: Limits) -> str | None:
    if isinstance(value, float) and math.isnan(value):
        return "not-a-number"
    if not isinstance(value, list | dict):
        return value if value is None or isinstance(value, str) else level_text(value)
    level = [value]
    for _ in range(limits.max_json_depth - _CELL_DEPTH):
        inner = chain.from_iterable(each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [each for each in inner if isinstance(each, list | dict)]):
            return "[...]" if isinstance(value, list) else "{...}"
    detail = f"The JSON is nested more than {limits.max_json_depth} deep (ORDINATE_MAX_JSON_DEPTH)."
    raise Unreadable(detail, code="invalid_json")


def _without_nan(cells: Cells, wanted: Wanted) -> Cells:
    """JSON has null, so a NaN that is sent for a number is a caller's failed sum, not a blank."""
    if wanted.predicting and match_key(cells.name) not in wanted.as_text:
        nan = cells.written().str.contains(r"(?i)^\s*-?nan\s*$").fill_null(False).to_numpy()
        if nan.any():
            raise BadCells(
                [Misfits(cells.name, nan, cells.written(), "is not a number")], "Send null for 'no value'."
            )
    return cells
