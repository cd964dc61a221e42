"""JSON and JSON Lines."""

import math
from collections.abc import Sequence
from itertools import chain
from types import NoneType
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
from ordinate.tables.types.numbers import matches

_SHAPES = 'Send {"rows": [{"a": 1}]}, {"columns": ["a"], "rows": [[1]]}, a list of objects, or JSON Lines.'
_CELL_DEPTH = 3

# The names, and the values of each column; None for one that is not needed.
_NamedColumns = tuple[list[str], list[Sequence[Any] | None]]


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
        if source.columns is None:
            names, columns = _from_objects(source.rows, wanted)
        else:
            names, columns = _from_lists(source.columns, source.rows, wanted)
        "".join(names).encode()  # Raises on a lone surrogate, as polars does for a cell.
        cells = [
            _cells(name, values, wanted) if values is not None else Cells.unread(name, len(source.rows))
            for name, values in zip(names, columns, strict=True)
        ]
    except UnicodeEncodeError as error:
        detail = "The JSON holds a lone surrogate, which is not text."
        raise Unreadable(detail, code="invalid_json") from error
    return Grid(cells, len(source.rows), Dialect("json"))


def _invalid_row(row: int, message: str) -> InvalidInput:
    entry = ErrorEntry(f"The row {message}.", row)
    return InvalidInput(f"Row {row} {message}. {_SHAPES}", [entry], code="invalid_row")


def _from_lists(header: list[str], rows: list[Any], wanted: Wanted) -> _NamedColumns:
    width = len(header)
    check_shape(len(rows), width, wanted.limits)
    for index, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != width:
            raise _invalid_row(index, f"is not a list of {width} values, one for each of `columns`")
    names = tidy_names(header, exact=True)
    return names, [[row[at] for row in rows] if wanted.needs(name) else None for at, name in enumerate(names)]


def _from_objects(rows: list[Any], wanted: Wanted) -> _NamedColumns:
    for index, row in enumerate(rows):
        if not isinstance(row, dict):
            raise _invalid_row(index, "is not an object, and the table has no `columns`")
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
        entries = (ErrorEntry("The column is absent.", index, key) for index in lacking)
        raise InvalidInput(detail, entries, code="missing_column") from None


def _cells(name: str, values: Sequence[Any], wanted: Wanted) -> Cells:
    kinds = set(map(type, values)) - {NoneType}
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
    """JSON has null, so a NaN in place of a number is a mistake in the caller's arithmetic, not a blank."""
    if wanted.requires(cells.name) and match_key(cells.name) not in wanted.as_text:
        nan = matches(cells.written(), r"(?i)^\s*-?nan\s*$")
        if nan.any():
            unread = UnreadCells(cells.name, nan, cells.written(), "is not a number")
            raise InvalidCells([unread], "Send null for 'no value'.")
    return cells
