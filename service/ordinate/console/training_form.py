"""The training form: its controls, and the way from its answers to a request and back."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from pydantic import BaseModel

from ordinate.console.forms import Form, Pairs, as_text
from ordinate.console.wording import label
from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.http.fields import from_texts, validated
from ordinate.schemas.common import as_list
from ordinate.schemas.params import PARAMS
from ordinate.schemas.requests import TrainRequest
from ordinate.schemas.tables import Dataset

# Fields whose control has the field's own name and values.
_PLAIN_FIELDS = (
    *("target", "exclude", "features", "weight", "order_by", "group_by"),
    *("covariance", "folds", "split", "seed", "time_limit", "promote", "description"),
)
# Fields that map a column to a value. Each row of controls has `minimum.0.column` and `minimum.0.value`.
_PER_COLUMN_FIELDS = ("reference", "order", "minimum", "maximum")
# It may be one number with a decimal comma or a thousands mark, or two numbers.
_TWO_READINGS = {"number": re.compile(r"\d+,\d+"), "integer": re.compile(r"\d{1,3},\d{3}")}


@dataclass(frozen=True)
class Control:
    """`choices` is empty for a field that takes free text. `type` is that of its JSON Schema."""

    name: str
    help: str
    default: str
    choices: list[str]
    type: str


@cache
def controls(schema: type[BaseModel]) -> dict[str, Control]:
    found = {}
    for name, field in schema.model_json_schema()["properties"].items():
        members = [each for each in field.get("anyOf", [field]) if each.get("type") not in ("array", "null")]
        kinds = sorted(member.get("type", "") for member in members)
        kind = "number" if "number" in kinds else "".join(kinds[:1])
        default = as_text(field.get("default"))
        found[name] = Control(name, field.get("description", ""), default, _choices(members), kind)
    return found


def train_request(form: Form, dataset_id: str) -> TrainRequest:
    # With no target, the service would fall back on the live version's request, which the form does not show.
    if "target" not in form:
        raise InvalidInput("Choose the column to predict.")
    transformed = Counter(text.partition(":")[2] for text in form.getlist("transforms"))
    if twice := [column for column, count in transformed.items() if count > 1]:
        raise InvalidInput(f"Two transforms are ticked for {quote(twice[0])}. Choose one.")
    fields = from_texts(chain(_request_pairs(form), _per_column_pairs(form)))
    if chosen := interactions(form):
        fields["interactions"] = chosen
    return validated(TrainRequest, fields | {"dataset": dataset_id})


def training_answers(request: Mapping[str, Any]) -> Pairs:
    """The answers that train as an earlier request did. It undoes `train_request`."""
    given = changed_fields(request)
    given.pop("description", None)
    # As with `like`, forcing one version through or holding it back does not bind the next.
    if given.get("promote") != "if_better":
        given.pop("promote", None)
    for name in _PLAIN_FIELDS:
        yield from ((name, as_text(value)) for value in as_list(given.get(name, [])))
    algorithm = " ".join(as_list(given.get("algorithm", [])))
    yield "algorithm", algorithm
    if "params" in given:
        # With none given they would be tuned, so the defaults are spelt out.
        params = given["params"] or PARAMS[algorithm]().model_dump(exclude_none=True)
        for name, values in params.items():
            texts = (as_text(value) or "none" for value in as_list(values) or [None])
            yield f"{algorithm}.{name}", ", ".join(texts)
    for column, transform in given.get("transforms", {}).items():
        yield "transforms", f"{transform}:{column}"
    for position, columns in enumerate(given.get("interactions", [])):
        for column in columns.split(":") if isinstance(columns, str) else columns:
            yield f"interaction.{position}", column
    for name in _PER_COLUMN_FIELDS:
        for position, (column, value) in enumerate(given.get(name, {}).items()):
            yield f"{name}.{position}.column", column
            yield f"{name}.{position}.value", "none" if value is None else "\n".join(map(str, as_list(value)))


def changed_fields(request: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not at their defaults."""
    declared = TrainRequest.model_fields
    return {
        name: value for name, value in request.items() if name in declared and value != declared[name].default
    }


def interactions(form: Form) -> list[list[str]]:
    return [form.getlist(name) for name in form if name.startswith("interaction.")]


def per_column_rows(form: Form) -> dict[str, list[tuple[str, str]]]:
    """By field, the column and the value of each row of controls that has either."""
    rows: dict[str, list[tuple[str, str]]] = {field: [] for field in _PER_COLUMN_FIELDS}
    for row in dict.fromkeys(name.rpartition(".")[0] for name in form):
        if (field := row.partition(".")[0]) in rows:
            rows[field].append((form.get(f"{row}.column", ""), form.get(f"{row}.value", "")))
    return rows


def unusable_columns(form: Form, dataset: Dataset) -> list[str]:
    """Those that the answers name, and that the form for this table cannot offer in their place."""
    numbers = {column.name for column in dataset.columns if column.type == "number"}
    names = {column.name for column in dataset.columns}
    transformed = (text.partition(":")[2] for text in form.getlist("transforms"))
    must_be_numbers = [*form.getlist("target"), *form.getlist("weight"), *transformed]
    must_exist = [
        *chain(*map(form.getlist, ("features", "order_by", "group_by")), *interactions(form)),
        *(column for rows in per_column_rows(form).values() for column, _ in rows if column),
    ]
    unusable = [name for name in must_be_numbers if name not in numbers]
    return list(dict.fromkeys(unusable + [name for name in must_exist if name not in names]))


def _request_pairs(form: Form) -> Pairs:
    """The form has the parameters of every algorithm, as `svr.C`; only the chosen one's count."""
    for name, text in dict.fromkeys(form.multi_items()):
        algorithm, _, parameter = name.partition(".")
        if name in _PLAIN_FIELDS:
            yield name, text
        elif name == "algorithm":
            yield from ((name, choice) for choice in text.split())
        elif name == "transforms":
            transform, _, column = text.partition(":")
            yield f"transforms.{column}", transform
        elif algorithm == form.get("algorithm") and algorithm in PARAMS:
            control = controls(PARAMS[algorithm]).get(parameter)
            yield from ((f"params.{parameter}", value) for value in _listed(text.strip(), control))


def _per_column_pairs(form: Form) -> Pairs:
    for field, rows in per_column_rows(form).items():
        columns = [column for column, _ in rows]
        for column, text in rows:
            values = [line.strip() for line in text.splitlines() if line.strip()]
            if not (column and values) or columns.count(column) > 1:
                raise InvalidInput(f"Under “{label(field)}”, give each row a column of its own and a value.")
            if field == "order" and len(values) == 1:
                raise InvalidInput(f"Write the levels of {quote(column)} in their order, one per line.")
            yield from ((f"{field}.{column}", value) for value in values)


def _listed(text: str, control: Control | None) -> list[str]:
    unclear = _TWO_READINGS.get(control.type) if control else None
    if control and unclear and unclear.fullmatch(text):
        raise InvalidInput(
            f"{quote(text)} for {control.name} could be one number or two. "
            "Write one number with no comma, or put a space after the comma."
        )
    return text.replace(",", " ").split()


def _choices(members: list[dict[str, Any]]) -> list[str]:
    listed = [[True, False] if member.get("type") == "boolean" else member.get("enum") for member in members]
    return [as_text(value) for values in listed for value in values or ()] if all(listed) else []
