"""Reading a posted form, and the reading options that every form with a file has."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from starlette.datastructures import ImmutableMultiDict

from ordinate.http.body import parse_body, query_pairs
from ordinate.http.call import Call
from ordinate.http.fields import NoTable, from_texts, validated
from ordinate.schemas.tables import ReadOptions
from ordinate.tables.source import Source

Form = ImmutableMultiDict[str, str]
Pairs = Iterator[tuple[str, str]]


class Upload(NamedTuple):
    table: Source | None
    filename: str | None
    form: Form

    def required_table(self) -> Source:
        if self.table is None:
            raise NoTable
        return self.table


async def read_upload(call: Call) -> Upload:
    """A field that was left blank counts as not given."""
    body = await parse_body(call)
    return Upload(body.table, body.filename, Form([(name, text) for name, text in body.form if text]))


async def read_form(call: Call) -> Form:
    return (await read_upload(call)).form


def query_form(call: Call) -> Form:
    return Form(query_pairs(call.scope["query_string"]))


def read_options(form: Form) -> ReadOptions:
    return validated(ReadOptions, from_texts(_option_pairs(form)))


def reading_answers(fields: Mapping[str, Any]) -> Pairs:
    """The answers that give the reading options among a request's fields. It undoes `read_options`."""
    for name in ReadOptions.model_fields:
        value = fields.get(name)
        if value is None:
            continue
        if name == "types":
            yield from ((name, f"{kind}:{column}") for column, kind in value.items())
        elif name == "missing":
            yield name, "\n".join(map(as_text, value)).strip("\n")
            if "" in value or not value:
                yield "no_placeholders", "on"
        else:
            yield name, as_text(value)


def as_text(value: object) -> str:
    """A value as it is written in a form."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _option_pairs(form: Form) -> Pairs:
    for name, text in form.multi_items():
        if name == "types":
            # The column goes in the value, since browsers alter quotes in a field's name.
            kind, _, column = text.partition(":")
            yield f"types.{column}", kind
        elif name == "missing":
            yield from ((name, line) for line in text.splitlines() if line)
        elif name == "no_placeholders":
            yield "missing", ""
        elif name in ReadOptions.model_fields:
            yield name, text
