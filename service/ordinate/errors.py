"""The kinds of error that reach a user. Each package derives its own from these."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

MAX_LISTED_ERRORS = 10


@dataclass(frozen=True)
class ErrorEntry:
    """One bad cell or field.

    `row` counts from zero, over data rows; `line` from one, as an editor or a sheet shows it.
    `cell` is the text as it was written.
    """

    message: str
    row: int | None = None
    column: str | None = None
    line: int | None = None
    cell: str | None = None


class OrdinateError(Exception):
    """An error with a stable `code`, and a `detail` that names the cause and the fix.

    `advice` is a fix that only a caller of the HTTP API can follow, such as a route. `detail` ends with it,
    and other interfaces show `cause` and word their own. `options` are the request's fields that would
    settle the matter. In all of the text, backticks mark a field's name.
    """

    code = "internal_error"

    def __init__(
        self,
        cause: str,
        errors: Iterable[ErrorEntry] = (),
        *,
        code: str | None = None,
        advice: str = "",
        options: Iterable[str] = (),
    ) -> None:
        self.cause = cause
        self.advice = advice
        self.detail = f"{cause} {advice}" if advice else cause
        super().__init__(self.detail)
        self.options = list(options)
        self.errors = list(islice(errors, MAX_LISTED_ERRORS))
        self.code = code or self.code

    def __reduce__(self) -> tuple[Any, ...]:
        """A subclass has arguments of its own, so it crosses to another process without its `__init__`."""
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InvalidInput(OrdinateError):
    """The request or its table cannot be used as it is."""

    code = "invalid_request"


class TooLarge(OrdinateError):
    """The input is past a stated limit."""

    code = "too_large"


class NotFound(OrdinateError):
    """What the request names does not exist."""

    code = "not_found"


class Conflict(OrdinateError):
    """The present state of the registry does not allow the request."""

    code = "conflict"


class Unauthenticated(OrdinateError):
    """The request has no valid key."""

    code = "unauthenticated"


class Forbidden(OrdinateError):
    """The caller may not do this."""

    code = "forbidden"


class Busy(OrdinateError):
    """The server has too much work; the same request may succeed later."""

    code = "queue_full"


class Unavailable(OrdinateError):
    """The server or its database cannot be reached; the same request may succeed later."""

    code = "unavailable"


class StorageFull(OrdinateError):
    """The disk has no room for what the request would store."""

    code = "storage_full"
