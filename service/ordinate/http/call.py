"""One request, as the gateway hands it on, and one reply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import IO, Annotated, NamedTuple

from fastapi import Depends, Request, Response
from starlette.types import Receive, Scope

from ordinate.operations.session import Session

Header = tuple[bytes, bytes]
JSON = (b"content-type", b"application/json")


@dataclass(slots=True)
class Call(Session):
    """`path` is without any root path, and `params` holds its named parts."""

    scope: Scope
    receive: Receive
    headers: dict[bytes, bytes]
    path: str
    params: dict[str, str]
    # A large body on disk, removed when the request ends.
    spool: IO[bytes] | None = None

    def header(self, name: bytes) -> str | None:
        value = self.headers.get(name)
        return None if value is None else value.decode("latin-1")

    def url(self, path: str) -> str:
        """Where the caller reaches one of our paths."""
        return f"{self.scope.get('root_path', '')}{path}"


class Answer(NamedTuple):
    status: int
    headers: list[Header]
    body: bytes

    def as_response(self) -> Response:
        response = Response(self.body, self.status)
        response.raw_headers.extend(self.headers)
        return response


Handler = Callable[[Call], Awaitable[Answer]]


def direct(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    """A POST endpoint that the gateway calls itself, since FastAPI's routing would double its time.

    It is still declared on a router, which is where the gateway and OpenAPI find it.
    """

    async def endpoint(request: Request) -> Response:
        return (await handler(call_of(request))).as_response()

    endpoint.__name__, endpoint.__doc__ = handler.__name__, handler.__doc__
    endpoint.__dict__["direct"] = handler
    return endpoint


def call_of(request: Request) -> Call:
    call: Call = request.scope["ordinate.call"]
    return call


async def _this_call(request: Request) -> Call:
    return call_of(request)


ThisCall = Annotated[Call, Depends(_this_call)]
