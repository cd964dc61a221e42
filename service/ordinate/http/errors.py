"""Errors as RFC 9457 replies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

import orjson

from ordinate import errors
from ordinate.errors import ErrorEntry, InvalidInput, OrdinateError
from ordinate.http.call import Call, Header, RawResponse

PROBLEM_TYPE = "application/problem+json"
_LONGEST_FIELD_PATH = 100


class BadRequest(OrdinateError):
    code = "bad_request"


class MethodNotAllowed(OrdinateError):
    code = "method_not_allowed"


class RequestTimeout(OrdinateError):
    code = "request_timeout"


class UriTooLong(OrdinateError):
    code = "uri_too_long"


class UnsupportedEncoding(OrdinateError):
    code = "unsupported_encoding"


class HeadersTooLarge(OrdinateError):
    code = "headers_too_large"


class ShuttingDown(errors.Unavailable):
    code = "stopping"

    def __init__(self) -> None:
        super().__init__("This server is shutting down. Use another.")


_STATUSES: dict[type[OrdinateError], int] = {
    BadRequest: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    MethodNotAllowed: 405,
    RequestTimeout: 408,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    UriTooLong: 414,
    UnsupportedEncoding: 415,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    HeadersTooLarge: 431,
    errors.Unavailable: 503,
    errors.StorageFull: 507,
}
_EXTRA_HEADERS: dict[int, Header] = {
    401: (b"www-authenticate", b"Bearer"),
    415: (b"accept-encoding", b"gzip, deflate"),
    429: (b"retry-after", b"5"),
    503: (b"retry-after", b"2"),
}

ErrorRenderer = Callable[[Call, OrdinateError], RawResponse]


def status_of(error: OrdinateError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def error_answer(status: int, content_type: str, body: bytes) -> RawResponse:
    """An error in any format, with the header that tells the caller what to do next."""
    extra = [_EXTRA_HEADERS[status]] if status in _EXTRA_HEADERS else []
    return RawResponse(status, [(b"content-type", content_type.encode()), *extra], body)


def problem(_: Call | None, error: OrdinateError) -> RawResponse:
    status = status_of(error)
    body = {
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": error.code,
        "detail": error.detail,
        "cause": error.cause,
        "options": error.options,
        "errors": [asdict(entry) for entry in error.errors],
    }
    return error_answer(status, PROBLEM_TYPE, orjson.dumps(body))


def invalid_fields(details: Iterable[Mapping[str, Any]]) -> InvalidInput:
    """From pydantic's errors, leaving out the input that they echo."""
    by_field: dict[str, str] = {}
    for detail in details:
        path = _field_path(detail["loc"])
        message = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "extra_forbidden":
            message = "no such field; check its spelling against /docs"
        # A union complains once per member, and the first is the one that was most likely meant.
        by_field.setdefault(path, f"`{path}`: {message}" if path else message)
    messages = list(by_field.values())
    more = f" ({len(messages)} errors in all)" if len(messages) > 1 else ""
    return InvalidInput(f"{messages[0]}{more}.", map(ErrorEntry, messages))


def documented(*kinds: type[OrdinateError]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that may raise these."""
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {_STATUSES[kind]: {"description": kind.__doc__, "content": content} for kind in kinds}


def _field_path(location: Iterable[str | int]) -> str:
    members = ("constrained-", "list[", "literal[", "function-", "nullable[", "union[")
    names = [
        str(part)
        for part in location
        if not str(part).startswith(members) and part not in ("bool", "float", "int", "str", "query", "path")
    ]
    return ".".join(names)[:_LONGEST_FIELD_PATH]
