"""A request's fields, from its query, its form and its JSON body alike."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.http.body import Posted, query_pairs, read_json, read_posted
from ordinate.http.call import Call
from ordinate.http.errors import invalid_fields
from ordinate.tables.source import Source

Fields = TypeVar("Fields", bound=BaseModel)

OBJECT_FIELDS = ("params", "types", "tags")


class NoTable(InvalidInput):
    code = "no_table"

    def __init__(self) -> None:
        super().__init__('Send a table: a file as the body or the form part `file`, or JSON {"rows": [...]}.')


async def read_table_and(call: Call, schema: type[Fields]) -> tuple[Source, Fields]:
    posted = await read_posted(call)
    if posted.table is None:
        raise NoTable
    return posted.table, fields_of(schema, call.scope["query_string"], posted)


async def read_fields(call: Call, schema: type[Fields]) -> Fields:
    """For a body that is a JSON object and no table."""
    document = await read_json(call)
    if not isinstance(document, dict):
        raise InvalidInput("The body must be a JSON object.")
    return fields_of(schema, call.scope["query_string"], Posted(None, document))


def fields_of(schema: type[Fields], query: bytes, posted: Posted | None = None) -> Fields:
    typed = posted.fields if posted else {}
    texts = from_texts([*query_pairs(query), *(posted.form if posted else ())])
    if twice := texts.keys() & typed.keys():
        raise InvalidInput(f"{quote(min(twice))} is in both the query and the body. Give it once.")
    # JSON has types and is held to them, unless there is text beside it to convert.
    return validated(schema, typed | texts, strict=not texts)


def validated(schema: type[Fields], fields: dict[str, Any], *, strict: bool = False) -> Fields:
    try:
        return schema.model_validate(fields, strict=strict, context={"strict": strict})
    except ValidationError as error:
        raise invalid_fields(error.errors(include_input=False, include_url=False)) from None


def from_texts(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Lists repeat, and objects are dotted (`params.C=1&params.C=10`) or JSON (`params={}`)."""
    repeated: dict[str, list[Any]] = {}
    for name, text in pairs:
        is_null = name.startswith("params.") and text.lower() in ("null", "none")
        repeated.setdefault(name, []).append(None if is_null else text)
    fields: dict[str, Any] = {}
    for name, values in sorted(repeated.items()):
        value = values[0] if len(values) == 1 else values
        head, dot, key = name.partition(".")
        if head not in OBJECT_FIELDS:
            fields[name] = value
        elif dot:
            fields.setdefault(head, {})[key] = value
        else:
            fields[head] = _json_object(head, value)
    return fields


def _json_object(name: str, text: Any) -> dict[str, Any]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(value := orjson.loads(text), dict):
            return value
    raise InvalidInput(f"`{name}` is an object. Write {name}.key=value, or give it as JSON.")
