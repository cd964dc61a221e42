"""A request's fields, from its query, its form and its JSON body alike."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.http.body import ParsedBody, parse_body, query_pairs, read_json
from ordinate.http.call import Call
from ordinate.http.errors import invalid_fields
from ordinate.tables.source import Source

Fields = TypeVar("Fields", bound=BaseModel)

OBJECT_FIELDS = ("params", "types", "tags", "transforms", "reference", "order", "minimum", "maximum")
# Where the word null stands for no value, and is not text.
_NULLABLE = ("params.", "minimum.", "maximum.")
_LONGEST_CACHED_QUERY = 512


class NoTable(InvalidInput):
    code = "no_table"

    def __init__(self) -> None:
        super().__init__(
            "The request has no table.",
            advice='Send a file as the body or as the form part `file`, or JSON {"rows": [...]}.',
        )


async def read_table_and(call: Call, schema: type[Fields]) -> tuple[Source, Fields]:
    posted = await parse_body(call)
    if posted.table is None:
        raise NoTable
    return posted.table, fields_of(schema, call.scope["query_string"], posted)


async def read_fields(call: Call, schema: type[Fields]) -> Fields:
    """For a body that is a JSON object and no table."""
    document = await read_json(call)
    if not isinstance(document, dict):
        raise InvalidInput("The body must be a JSON object.")
    return fields_of(schema, call.scope["query_string"], ParsedBody(None, document))


def fields_of(schema: type[Fields], query: bytes, posted: ParsedBody | None = None) -> Fields:
    """Text is converted to each field's type. JSON has types, and is held to them wherever it is sent."""
    pairs = [*query_pairs(query), *(posted.form if posted else ())]
    in_body, in_query = posted.fields if posted else {}, from_texts(pairs)
    if twice := in_query.keys() & in_body.keys():
        raise InvalidInput(f"{quote(min(twice))} is in both the query and the body. Give it once.")
    fields = in_body | in_query
    if json_names := in_body.keys() | {name for name, _ in pairs if name in OBJECT_FIELDS}:
        try:
            return schema.model_validate(fields, strict=True, context={"strict": True})
        except ValidationError as error:
            details = error.errors(include_input=False, include_url=False)
            if in_json := [detail for detail in details if json_names.intersection(detail["loc"][:1])]:
                raise invalid_fields(in_json) from None
    return validated(schema, fields)


def shared_fields_of(schema: type[Fields], query: bytes) -> Fields:
    """From a query alone. Requests with the same one share the result, so never change it."""
    if len(query) > _LONGEST_CACHED_QUERY:
        return fields_of(schema, query)
    return _cached_fields_of(schema, query)  # type: ignore[no-any-return]


_cached_fields_of = lru_cache(maxsize=2048)(fields_of)


def validated(schema: type[Fields], fields: dict[str, Any], *, strict: bool = False) -> Fields:
    try:
        return schema.model_validate(fields, strict=strict, context={"strict": strict})
    except ValidationError as error:
        raise invalid_fields(error.errors(include_input=False, include_url=False)) from None


def from_texts(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Lists repeat, and objects are dotted (`params.C=1&params.C=10`) or JSON (`params={}`)."""
    repeated: dict[str, list[Any]] = {}
    for name, text in pairs:
        is_null = name.startswith(_NULLABLE) and text.lower() in ("null", "none", "")
        repeated.setdefault(name, []).append(None if is_null else text)
    fields: dict[str, Any] = {}
    for name, values in sorted(repeated.items()):
        value = values[0] if len(values) == 1 else values
        head, dot, key = name.partition(".")
        if head not in OBJECT_FIELDS:
            fields[name] = value
        elif not dot:
            fields[head] = _json_object(head, value)
        elif head in repeated:
            raise InvalidInput(f"`{head}` is given both as JSON and dotted. Give it once.")
        else:
            fields.setdefault(head, {})[key] = value
    return fields


def _json_object(name: str, text: Any) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(value := orjson.loads(text), dict):
            return value
    raise InvalidInput(f"`{name}` is an object. Write {name}.key=value, or give it as JSON.")
