"""JSON and JSON Lines."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ordinate.errors import ErrorEntry, InvalidInput, TooLarge
from ordinate.formatting import quote
from ordinate.settings import Limits
from ordinate.tables.columns import level_text, match_key
from ordinate.tables.errors import Unreadable, check_shape
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted, tidy_names
from ordinate.tables.json_shapes import parse_json, split_table
from ordinate.tables.source import ParsedJson
from ordinate.tables.types.errors import InvalidCells, UnreadCells

_SHAPES = 'Send {"rows": [{"a": 1}]}, {"columns": ["a"], "rows": [[1]]}, a list of objects, or JSON Lines.'
_CELL_DEPTH = 3
_NONE = type(None)


def table_in_text(text: bytes, limits: Limits, *, is_file: bool) -> ParsedJson:
    """The table in JSON or JSON Lines. A file cannot carry a request's fields, as a body does."""
    if len(text) > limits.max_json_bytes:
        limit = f"{limits.max_json_bytes} bytes (ORDINATE_MAX_JSON_BYTES)"
        raise TooLarge(f"The JSON is over {limit}. Send a table of this size as CSV or Arrow.")
    document = parse_json(text)
    table, fields = split_table(document, limits)
    if table is None:
        return ParsedJson(None, [document])
    if is_file and fields and "rows" in document:
        detail = f"This JSON came as a file, so {quote(min(fields))} would be ignored. Give it in the query."
        raise Unreadable(detail, code="invalid_json")
    return table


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
    assert source.columns is not None
    width = len(source.columns)
    check_shape(len(source.rows), width, wanted.limits)
    for index, row in enumerate(source.rows):
        if not isinstance(row, list) or len(row) != width:
            raise _refuse_row(index, f"is not a list of {width} values, one for each of `columns`")
    names = tidy_names(source.columns, exact=True)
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
    if not wanted.requires(key):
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
    numbers = [float(value) if _fits_float(value) else None for value in values]
    nested = np.array([isinstance(value, list | dict) for value in values])
    text = pl.Series([_written(value, limits) for value in values], dtype=pl.String)
    return Cells(name, pl.Series(numbers, dtype=pl.Float64), text, nested=nested if nested.any() else None)


def _fits_float(value: Any) -> bool:
    """A longer whole number is a code, and stays text."""
    return math.isfinite(value) if type(value) is float else type(value) is int and abs(value) < 10**15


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
    if wanted.requires(cells.name) and match_key(cells.name) not in wanted.as_text:
        nan = cells.written().str.contains(r"(?i)^\s*-?nan\s*$").fill_null(False).to_numpy()
        if nan.any():
            raise InvalidCells(
                [UnreadCells(cells.name, nan, cells.written(), "is not a number")],
                "Send null for 'no value'.",
            )
    return cells
