"""The shapes in which JSON holds a table. Light enough for the serving process."""

import codecs
from itertools import chain
from typing import Any

import orjson

from ordinate.formatting import counted, quote
from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable, check_shape
from ordinate.tables.source import ParsedJson

# What pandas writes beside `data`, with `orient` as "split" or "table".
_PANDAS_KEYS = {"data", "columns", "index", "schema"}


def parse_json(text: bytes) -> Any:
    """A JSON document. JSON Lines gives a list."""
    text = text.removeprefix(codecs.BOM_UTF8)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        return _parse_lines(text, error)


def split_table(document: Any, limits: Limits) -> tuple[ParsedJson | None, dict[str, Any]]:
    """A document's table, if it has one, and its other fields."""
    if type(document) is list:
        return ParsedJson(None, document), {}
    if type(document) is not dict:
        raise Unreadable("The JSON must be an object or a list.", code="invalid_json")
    if "rows" in document and (len(document) == 1 or not _is_column_named("rows", document)):
        fields = dict(document)
        return from_rows(fields.pop("columns", None), fields.pop("rows")), fields
    if type(document.get("data")) is list and not _is_column_named("data", document):
        fields = {name: value for name, value in document.items() if name not in _PANDAS_KEYS}
        return _from_pandas(document), fields
    if _holds_columns(document):
        return from_columns(document, limits), {}
    return None, document


def _parse_lines(text: bytes, whole: orjson.JSONDecodeError) -> list[Any]:
    rows: list[Any] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if line.strip():
                rows.append(orjson.loads(line))
        except orjson.JSONDecodeError as error:
            at, cause = (number, error) if rows else (whole.lineno, whole)
            raise Unreadable(
                f"The JSON is not valid at line {at}, column {cause.colno}: {cause.msg}. "
                "JSON has no NaN or infinity; send null for no value.",
                code="invalid_json",
            ) from None
    return rows


def _is_column_named(name: str, document: dict[str, Any]) -> bool:
    """Whether `rows` or `data` is only the name of one column among others."""
    first = document[name][:1] if type(document[name]) is list else []
    if first and type(first[0]) in (list, dict):
        return False
    return len(document.keys() - {"columns"}) > 1 and _holds_columns(document)


def from_rows(columns: Any, rows: Any) -> ParsedJson:
    """Objects in `rows`, or lists that follow `columns`."""
    if type(rows) is not list:
        raise Unreadable(
            "`rows` is a list: of objects, or of lists that follow `columns`.", code="invalid_request"
        )
    if columns is None:
        return ParsedJson(None, rows)
    # A frame that was made from an array numbers its columns.
    if type(columns) is not list or not all(type(name) in (str, int) for name in columns):
        raise Unreadable("`columns` is a list of names.", code="invalid_request")
    return ParsedJson(list(map(str, columns)), rows)


def _from_pandas(document: dict[str, Any]) -> ParsedJson:
    """The labels of the rows are no column, unless they have a name of their own."""
    rows, schema = document["data"], document.get("schema")
    if type(schema) is dict and schema.get("primaryKey") == ["index"]:
        for row in rows:
            if type(row) is dict:
                row.pop("index", None)
    return from_rows(document.get("columns"), rows)


def _holds_columns(document: dict[str, Any]) -> bool:
    """Whether an object's values are all lists of cells, or all objects of cells, as pandas writes."""
    parts = list(document.values())
    if set(map(type, parts)) not in ({list}, {dict}):
        return False
    firsts: list[Any] = [next(iter(part.values() if isinstance(part, dict) else part), []) for part in parts]
    return not any(isinstance(first, list | dict) for first in firsts)


def from_columns(document: dict[str, Any], limits: Limits) -> ParsedJson:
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
            raise Unreadable(
                f"Column {quote(name)} has {counted(len(column), 'value')}, and {quote(names[0])} has "
                f"{len(columns[0])}. Give null for 'no value'.",
                code="ragged_row",
            )
    return ParsedJson(names, list(map(list, zip(*columns, strict=True))))


def _is_by_row(document: dict[str, Any], inner_keys: list[str]) -> bool:
    """Whether the outer keys label rows: they alone are numbers, or each object mixes text and numbers."""
    if all(map(str.isdecimal, inner_keys)):
        return False
    kinds = (set(map(type, part.values())) for part in document.values())
    return all(map(str.isdecimal, document)) or all(str in each and each & {int, float} for each in kinds)
