"""Errors as RFC 9457 replies."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

import orjson

from ordinate import errors
from ordinate.errors import ErrorEntry, InvalidInput, OrdinateError
from ordinate.http.call import Answer, Call, Header

PROBLEM_TYPE = "application/problem+json"
_LONGEST_PLACE = 100


class MethodNotAllowed(OrdinateError):
    code = "method_not_allowed"


_STATUSES: dict[type[OrdinateError], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    MethodNotAllowed: 405,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    errors.Unavailable: 503,
    errors.StorageFull: 507,
}
_ADVICE: dict[int, Header] = {
    401: (b"www-authenticate", b"Bearer"),
    429: (b"retry-after", b"5"),
    503: (b"retry-after", b"2"),
}

ErrorStyle = Callable[[Call, OrdinateError], Answer]


def status_of(error: OrdinateError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def error_answer(status: int, content_type: str, body: bytes) -> Answer:
    """An error in any format, with the header that tells the caller what to do next."""
    advice = [_ADVICE[status]] if status in _ADVICE else []
    return Answer(status, [(b"content-type", content_type.encode()), *advice], body)


def problem(_: Call, error: OrdinateError) -> Answer:
    status = status_of(error)
    body = {
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": error.code,
        "detail": error.detail,
        "errors": [asdict(fault) for fault in error.errors],
    }
    return error_answer(status, PROBLEM_TYPE, orjson.dumps(body))


def invalid_fields(complaints: Iterable[Mapping[str, Any]]) -> InvalidInput:
    """From pydantic's errors, leaving out the input that they echo."""
    by_place: dict[str, str] = {}
    for complaint in complaints:
        place = _place(complaint["loc"])
        message = complaint["msg"].removeprefix("Value error, ")
        if complaint["type"] == "extra_forbidden":
            message = "no such field; check its spelling against /docs"
        # A union complains once per member, and the first is the one that was most likely meant.
        by_place.setdefault(place, f"`{place}`: {message}" if place else message)
    messages = list(by_place.values())
    more = f" ({len(messages)} faults in all)" if len(messages) > 1 else ""
    return InvalidInput(f"{messages[0]}{more}.", map(ErrorEntry, messages))


def documented(*kinds: type[OrdinateError]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that may raise these."""
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {_STATUSES[kind]: {"description": kind.__doc__, "content": content} for kind in kinds}


def _place(location: Iterable[str | int]) -> str:
    members = ("constrained-", "list[", "literal[", "function-", "nullable[", "union[")
    names = [
        str(part)
        for part in location
        if not str(part).startswith(members) and part not in ("bool", "float", "int", "str", "query", "path")
    ]
    return ".".join(names)[:_LONGEST_PLACE]
