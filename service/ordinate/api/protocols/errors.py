"""Errors in the forms that the protocols' clients read."""

from typing import Any

import orjson
from pydantic import BaseModel

from ordinate.errors import (
    Busy,
    Conflict,
    Forbidden,
    InvalidInput,
    NotFound,
    OrdinateError,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from ordinate.http.call import Call, RawResponse
from ordinate.http.errors import error_answer, status_of
from ordinate.http.openapi import reference

_JSON = "application/json"
_MLFLOW_CODES: dict[type[OrdinateError], str] = {
    InvalidInput: "BAD_REQUEST",
    Unauthenticated: "UNAUTHENTICATED",
    Forbidden: "PERMISSION_DENIED",
    NotFound: "RESOURCE_DOES_NOT_EXIST",
    Conflict: "INVALID_STATE",
    TooLarge: "REQUEST_LIMIT_EXCEEDED",
    Busy: "RESOURCE_EXHAUSTED",
    Unavailable: "TEMPORARILY_UNAVAILABLE",
}


def infer_error(_: Call, error: OrdinateError) -> RawResponse:
    return error_answer(_status(error), _JSON, orjson.dumps({"error": error.detail, "code": error.code}))


def invocation_error(_: Call, error: OrdinateError) -> RawResponse:
    status = _status(error)
    other = "BAD_REQUEST" if status < 500 else "INTERNAL_ERROR"
    name = next((name for kind, name in _MLFLOW_CODES.items() if isinstance(error, kind)), other)
    body = {"error_code": name, "message": error.detail, "code": error.code}
    return error_answer(status, _JSON, orjson.dumps(body))


def error_responses(schema: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a protocol's routes."""
    content = {_JSON: {"schema": reference(schema)}}
    return {_status(kind("")): {"description": kind.__doc__, "content": content} for kind in _MLFLOW_CODES}


def _status(error: OrdinateError) -> int:
    return 400 if isinstance(error, InvalidInput) else status_of(error)
