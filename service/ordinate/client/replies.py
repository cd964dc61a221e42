"""Replies as the server's own types, and their warnings as Python's."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from ordinate.client.errors import unexpected

Parsed = TypeVar("Parsed")
# `warn`, the exchange, the client's `_run`, its method, and then the caller.
_CALLER_DEPTH = 5


class OrdinateWarning(UserWarning):
    """Some rows were predicted, but deserve less trust."""


@dataclass(frozen=True)
class PredictionFile:
    """Predictions as CSV or Arrow. `warnings` counts the cells that drew each code."""

    content: bytes
    version: int
    warnings: dict[str, int]

    @classmethod
    def of(cls, response: httpx.Response) -> "PredictionFile":
        if "ordinate-version" not in response.headers:
            raise unexpected(response)
        entries = response.headers.get_list("ordinate-warnings", split_commas=True)
        counts = {code: int(count) for code, count in (entry.split("=") for entry in entries)}
        return cls(response.content, int(response.headers["ordinate-version"]), counts)


def parse(response: httpx.Response, schema: type[Parsed]) -> Parsed:
    try:
        parsed: Parsed = _adapter(schema).validate_python(orjson.loads(response.content))  # type: ignore[arg-type]
    except (orjson.JSONDecodeError, ValidationError) as error:
        raise unexpected(response) from error
    return parsed


def warn(ref: str, causes: Iterable[str]) -> None:
    """Points at the line that called the client. With no counts in the text, each line warns once."""
    if listed := ", ".join(causes):
        message = f"{ref} predicted rows with: {listed}. The reply's `warnings` has more."
        warnings.warn(message, OrdinateWarning, stacklevel=_CALLER_DEPTH)


@cache
def _adapter(schema: Any) -> TypeAdapter[Any]:
    return TypeAdapter(schema)
