"""The parts of the OpenAPI document that FastAPI cannot derive, since routes read their own bodies."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from ordinate.errors import Busy, TooLarge
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import OBJECT_FIELDS
from ordinate.http.parameters import REF_HELP
from ordinate.http.portable_schemas import JsonObject, describe_default, members_of, merge_objects, simplify
from ordinate.schemas.common import Problem
from ordinate.schemas.params import PARAMS

# Marks an operation that checks its own query.
OWN_QUERY = "x-own-query"
BINARY = {"type": "string", "format": "binary"}

_ASSETS = "/docs/assets"
_SCHEMAS = "#/components/schemas/"
_PARAMETER_KEYS = ("title", "description", "default")
_PUBLIC_TAG = "health"
_FILE = "application/octet-stream"
_FORM = "multipart/form-data"
_FILE_FORM = {"type": "object", "properties": {"file": BINARY}, "required": ["file"]}
_UNTYPED_FORM = {"type": "object", "description": "The file goes in the part `file`."}
_TEXTS = {"type": "array", "items": {"type": "string"}}
_PATH_HELP = {"ref": REF_HELP, "name": "The model's name.", "version": "A version's number, or an alias."}
_described: dict[str, type[BaseModel]] = {"Problem": Problem}


def reference(schema: type[BaseModel]) -> JsonObject:
    """A link to a schema that no FastAPI signature mentions."""
    _described[schema.__name__] = schema
    return {"$ref": _SCHEMAS + schema.__name__}


def takes(query: type[BaseModel] | None, body: type[BaseModel] | None, *, file: bool = False) -> JsonObject:
    """The `openapi_extra` of a route with these fields in its query, this JSON body, and perhaps a file."""
    content: JsonObject = {"application/json": {"schema": reference(body)}} if body else {}
    if file:
        # Generators use the first type alone, and do not compile if a later one has named fields.
        content |= {_FILE: {"schema": BINARY}, _FORM: {"schema": _UNTYPED_FORM}}
    required = file or any(field.is_required() for field in (body.model_fields.values() if body else ()))
    return {
        OWN_QUERY: True,
        "parameters": list(_query_parameters(query)) if query else [],
        "requestBody": {"required": required, "content": content},
    }


class DocumentedApp(FastAPI):
    """An app with the complete document, and a page at /docs that needs no internet."""

    def __init__(self, **options: Any) -> None:
        super().__init__(docs_url=None, redoc_url=None, **options)
        self.mount(_ASSETS, StaticFiles(packages=[("fastapi_offline", "static")]))
        self.add_api_route("/docs", self._docs_page, include_in_schema=False)

    def openapi(self) -> JsonObject:
        if self.openapi_schema is None:
            _complete(super().openapi())
        return super().openapi()

    async def _docs_page(self, call: ThisCall) -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url=call.url("/openapi.json"),
            title=f"{self.title} API",
            swagger_js_url=call.url(f"{_ASSETS}/swagger-ui-bundle.js"),
            swagger_css_url=call.url(f"{_ASSETS}/swagger-ui.css"),
            swagger_favicon_url=call.url(f"{_ASSETS}/favicon.png"),
            swagger_ui_parameters={"validatorUrl": None},
        )


def _query_parameters(schema: type[BaseModel]) -> Iterator[JsonObject]:
    for name, field in schema.model_json_schema()["properties"].items():
        description = describe_default(field).get("description", "")
        if name == "params":
            # One by one, since a parameter of that name collides with a variable in generated Python.
            yield from _algorithm_parameters()
        elif name in OBJECT_FIELDS:
            description += f" As JSON, or dotted: `{name}.key=value`."
            yield _in_query(name, description, {"type": "string"})
        else:
            yield _in_query(name, description, _query_schema(field))


def _algorithm_parameters() -> Iterator[JsonObject]:
    meanings: dict[str, list[str]] = {}
    for algorithm, schema in PARAMS.items():
        for name, field in schema.model_fields.items():
            meanings.setdefault(name, []).append(f"`{algorithm}`: {field.description}")
    for name, texts in meanings.items():
        yield _in_query(f"params.{name}", f"{' '.join(texts)} Several values are searched.", _TEXTS)


def _in_query(name: str, description: str, schema: JsonObject) -> JsonObject:
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _query_schema(field: JsonObject) -> JsonObject:
    """A query has no null, and a list in it may have one item."""
    members = members_of(field)
    if any(member.get("type") == "array" for member in members):
        return _TEXTS
    first = members[0] if len(members) == 1 else {"type": "string"}
    return simplify({key: value for key, value in first.items() if key not in _PARAMETER_KEYS}, is_field=True)


def _complete(document: JsonObject) -> None:
    components = document["components"]
    wanted = [(schema, "validation") for schema in _described.values()]
    schemas = models_json_schema(wanted, ref_template=_SCHEMAS + "{model}")[1]["$defs"]  # type: ignore[arg-type]
    schemas = components["schemas"] | schemas
    components["schemas"] = {name: simplify(schemas[name]) for name in sorted(schemas)}
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    examples = json.loads(files(__package__).joinpath("examples.json").read_bytes())
    for path, operations in document["paths"].items():
        for operation in operations.values():
            _complete_operation(path, operation)
            _add_examples(operation, examples)
            _merge_reply_choices(operation, components["schemas"])


def _complete_operation(path: str, operation: JsonObject) -> None:
    operation.pop(OWN_QUERY, None)
    operation["summary"], _, rest = operation.pop("description").partition("\n\n")
    if rest:
        operation["description"] = rest
    replies = operation["responses"]
    if body := operation.get("requestBody"):
        replies = {str(status): reply for status, reply in documented(TooLarge, Busy).items()} | replies
        _put_file_first(operation, body["content"])
    replies = operation["responses"] = dict(sorted(replies.items()))
    if _PUBLIC_TAG in operation["tags"]:
        del replies["401"]
    else:
        operation["security"] = [{"key": []}, {}]
    # The other servers' protocols answer 400 in its place.
    if "400" in replies:
        del replies["422"]
    # A generated client drops a reply whose media types it does not know.
    if "image/png" in (content := replies.get("200", {}).get("content", {})):
        content[_FILE] = {"schema": BINARY}
    # A generated Go client declares an operation once for each of its tags, in one package.
    del operation["tags"][1:]
    for parameter in operation.get("parameters", ()):
        if "default" in (schema := parameter["schema"]):
            parameter.update(describe_default(parameter | {"default": schema["default"]}))
        parameter["schema"] = _query_schema(schema)
    _add_path_parameters(path, operation)


def _put_file_first(operation: JsonObject, content: JsonObject) -> None:
    """Where uploading is the route's purpose, generated clients take a file and not JSON."""
    if _FORM in content and ("datasets" in operation["tags"] or "application/json" not in content):
        others = {kind: media for kind, media in content.items() if kind != _FORM}
        operation["requestBody"]["content"] = {_FORM: {"schema": _FILE_FORM}} | others


def _add_path_parameters(path: str, operation: JsonObject) -> None:
    parameters = operation.setdefault("parameters", [])
    for name in reversed(re.findall(r"{(\w+)}", path)):
        if not any(parameter["name"] == name and parameter["in"] == "path" for parameter in parameters):
            schema = {"type": "string", "examples": ["1" if name == "version" else "sales"]}
            about = {"description": _PATH_HELP[name], "schema": schema}
            parameters.insert(0, {"name": name, "in": "path", "required": True, **about})


def _add_examples(operation: JsonObject, examples: JsonObject) -> None:
    successes = [reply for status, reply in operation["responses"].items() if status.startswith("2")]
    for part in (operation.get("requestBody", {}), *successes):
        if media := part.get("content", {}).get("application/json"):
            name = _schema_name(media)
            if name in examples:
                media["example"] = examples[name]
            elif (item := name.removeprefix("Page_").removesuffix("_")) in examples:
                media["example"] = {"items": [examples[item]], "next": None}


def _merge_reply_choices(operation: JsonObject, schemas: JsonObject) -> None:
    media = operation["responses"].get("200", {}).get("content", {}).get("application/json")
    if media and "anyOf" in media["schema"]:
        name = f"{operation['operationId'].title().replace('_', '')}Reply"
        members = [member["$ref"].removeprefix(_SCHEMAS) for member in media["schema"]["anyOf"]]
        schemas[name] = merge_objects([schemas[member] for member in members])
        media["schema"] = {"$ref": _SCHEMAS + name}


def _schema_name(media: JsonObject) -> str:
    return str(members_of(media["schema"])[0].get("$ref", "")).removeprefix(_SCHEMAS)
