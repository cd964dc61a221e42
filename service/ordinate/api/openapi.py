"""The parts of the OpenAPI document that FastAPI cannot derive, since routes read their own bodies."""

import json
import re
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from ordinate.api.fields import OBJECT_FIELDS
from ordinate.api.parameters import REF_HELP
from ordinate.schemas.common import Problem

Json = dict[str, Any]

# Marks an operation that checks its own query.
OWN_QUERY = "x-own-query"
BINARY = {"type": "string", "format": "binary"}

_SCHEMAS = "#/components/schemas/"
_PUBLIC_TAG = "health"
_described: dict[str, type[BaseModel]] = {"Problem": Problem}


def reference(schema: type[BaseModel]) -> Json:
    """A link to a schema that no FastAPI signature mentions."""
    _described[schema.__name__] = schema
    return {"$ref": _SCHEMAS + schema.__name__}


def takes(query: type[BaseModel] | None, body: type[BaseModel] | None, *, file: bool = False) -> Json:
    """The `openapi_extra` of a route with these fields in its query, this JSON body, and perhaps a file."""
    content: Json = {"application/json": {"schema": reference(body)}} if body else {}
    if file:
        form = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
        content |= {"application/octet-stream": {"schema": BINARY}, "multipart/form-data": {"schema": form}}
    required = file or any(field.is_required() for field in (body.model_fields.values() if body else ()))
    return {
        OWN_QUERY: True,
        "parameters": _query_parameters(query) if query else [],
        "requestBody": {"required": required, "content": content},
    }


def describe(app: FastAPI) -> None:
    derive = app.openapi

    def complete() -> Json:
        if app.openapi_schema is None:
            _complete(derive())
        return derive()

    app.openapi = complete  # type: ignore[method-assign]


def _query_parameters(schema: type[BaseModel]) -> list[Json]:
    parameters = []
    for name, field in schema.model_json_schema()["properties"].items():
        description = field.pop("description", "")
        if name in OBJECT_FIELDS:
            field, description = {"type": "string"}, f"{description} As JSON, or dotted: `{name}.key=value`."
        parameters.append({"name": name, "in": "query", "description": description, "schema": _plain(field)})
    return parameters


def _plain(field: Json) -> Json:
    """A query has no null, and a generated client must not send a default that the body also gives."""
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    if any(choice.get("type") == "array" for choice in choices):
        return {"type": "array", "items": {"type": "string"}}
    return {key: value for key, value in choices[0].items() if key not in ("default", "title")}


def _complete(document: Json) -> None:
    components = document["components"]
    wanted = [(schema, "validation") for schema in _described.values()]
    components["schemas"] |= models_json_schema(wanted, ref_template=_SCHEMAS + "{model}")[1]["$defs"]  # type: ignore[arg-type]
    components["schemas"] = dict(sorted(components["schemas"].items()))
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    examples = json.loads(files(__package__).joinpath("examples.json").read_text())
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation.pop(OWN_QUERY, None)
            operation["summary"], _, rest = operation.pop("description").partition("\n\n")
            if rest:
                operation["description"] = rest
            if _PUBLIC_TAG not in operation["tags"]:
                operation["security"] = [{"key": []}, {}]
            _add_path_parameters(path, operation)
            _add_examples(operation, examples)


def _add_path_parameters(path: str, operation: Json) -> None:
    parameters = operation.setdefault("parameters", [])
    for name in reversed(re.findall(r"{(\w+)}", path)):
        if not any(parameter["name"] == name and parameter["in"] == "path" for parameter in parameters):
            schema = {"type": "string", "examples": ["1" if name == "version" else "sales"]}
            about = REF_HELP if name == "ref" else f"The model's {name}."
            parameters.insert(
                0, {"name": name, "in": "path", "required": True, "description": about, "schema": schema}
            )


def _add_examples(operation: Json, examples: Json) -> None:
    successes = [reply for status, reply in operation["responses"].items() if status.startswith("2")]
    for part in (operation.get("requestBody", {}), *successes):
        if media := part.get("content", {}).get("application/json"):
            schema = media["schema"]
            name = (schema.get("anyOf") or [schema])[0].get("$ref", "").removeprefix(_SCHEMAS)
            if name in examples:
                media["example"] = examples[name]
            elif (item := name.removeprefix("Page_").removesuffix("_")) in examples:
                media["example"] = {"items": [examples[item]], "next": None}
