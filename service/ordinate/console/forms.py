"""Form controls from the request schemas, and requests from what the forms send back."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict

from ordinate.errors import InvalidInput
from ordinate.http.body import parse_body
from ordinate.http.call import Call
from ordinate.http.fields import from_texts, validated
from ordinate.schemas.requests import TrainRequest
from ordinate.schemas.tables import ReadOptions
from ordinate.tables.source import Source

Form = ImmutableMultiDict[str, str]
Pairs = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Control:
    """`choices` is empty for a field that takes free text."""

    name: str
    help: str
    default: str
    choices: list[str]


@cache
def controls(schema: type[BaseModel]) -> dict[str, Control]:
    return {
        name: Control(name, field.get("description", ""), _text(field.get("default")), _choices(field))
        for name, field in schema.model_json_schema()["properties"].items()
    }


async def read_form(call: Call) -> Form:
    return (await _read(call))[1]


async def read_upload(call: Call) -> tuple[Source, Form]:
    table, form = await _read(call)
    if table is None:
        raise InvalidInput("Choose a file that holds a table; this one is empty.", code="no_table")
    return table, form


def read_options(form: Form) -> ReadOptions:
    return validated(ReadOptions, from_texts(_reading_pairs(form)))


def train_request(form: Form, dataset_id: str) -> TrainRequest:
    return validated(TrainRequest, from_texts(_training_pairs(form)) | {"dataset": dataset_id})


async def _read(call: Call) -> tuple[Source | None, Form]:
    """A field that was left blank counts as not given."""
    posted = await parse_body(call)
    return posted.table, Form([(name, text) for name, text in posted.form if text])


def _reading_pairs(form: Form) -> Pairs:
    for name, text in form.multi_items():
        if name == "types":
            # The column goes in the value, since browsers alter quotes in a field's name.
            kind, _, column = text.partition(":")
            yield f"types.{column}", kind
        elif name == "missing":
            yield from ((name, line) for line in text.splitlines())
        elif name == "no_placeholders":
            yield "missing", ""
        elif name in ReadOptions.model_fields:
            yield name, text


def _training_pairs(form: Form) -> Pairs:
    """The form has the parameters of every algorithm, as `svr.C`; only the chosen one's count."""
    for name, text in dict.fromkeys(form.multi_items()):
        algorithm, _, parameter = name.partition(".")
        if name in TrainRequest.model_fields:
            yield name, text
        elif algorithm == form.get("algorithm"):
            yield from ((f"params.{parameter}", value) for value in text.replace(", ", " ").split())


def _choices(field: dict[str, Any]) -> list[str]:
    members = [m for m in field.get("anyOf", [field]) if m.get("type") not in ("array", "null")]
    listed = [[True, False] if member.get("type") == "boolean" else member.get("enum") for member in members]
    return [_text(value) for values in listed for value in values or ()] if all(listed) else []


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
