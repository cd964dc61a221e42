"""A request as the gateway hands it to a route, and the response of a route on the fast path."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import Depends, Request, Response
from starlette.types import Receive, Scope

from ordinate.operations.session import Session
from ordinate.serving.budget import SMALL_BYTES

Header = tuple[bytes, bytes]
JSON = (b"content-type", b"application/json")
# Where the ASGI scope holds the call.
CALL = "ordinate.call"


@dataclass(slots=True)
class Call(Session):
    """`path` is without any root path, and `params` holds its named parts."""

    scope: Scope
    receive: Receive
    headers: dict[bytes, bytes]
    path: str
    id: bytes
    params: dict[str, str]
    # Set once the response has begun.
    status: int | None = None
    held: ExitStack | None = None
    _held_bytes: int = 0

    def header(self, name: bytes) -> str | None:
        value = self.headers.get(name)
        return None if value is None else value.decode("latin-1")

    def url(self, path: str) -> str:
        """Where the caller reaches one of our paths."""
        return f"{self.scope.get('root_path', '')}{path}"

    def on_release(self, release: Callable[[], object]) -> None:
        self.held = self.held or ExitStack()
        self.held.callback(release)

    async def make_room(self, size: int) -> None:
        if size > SMALL_BYTES:
            share = await self.services.budget.admit(size, self._held_bytes)
            self._held_bytes += share
            self.on_release(partial(self.services.budget.release, share))

    def release_body(self) -> None:
        """Free a large body's file and its share of the budget. The end of the request does so too."""
        if self.held:
            self.held.close()
            self._held_bytes = 0

    async def disconnected(self) -> None:
        """Return once the caller hangs up. Await it only after the body is read."""
        while (await self.receive())["type"] != "http.disconnect":
            pass


def content_length(headers: dict[bytes, bytes]) -> int:
    # `int` refuses thousands of digits, even if they are leading zeros.
    return int(headers.get(b"content-length", b"").lstrip(b"0") or 0)


class RawResponse(NamedTuple):
    status: int
    headers: list[Header]
    body: bytes

    def as_response(self) -> Response:
        response = Response(self.body, self.status)
        response.raw_headers.extend(self.headers)
        return response


async def current_call(request: Request) -> Call:
    call: Call = request.scope[CALL]
    call.params = request.path_params
    return call


ThisCall = Annotated[Call, Depends(current_call)]
Handler = Callable[[Call], Awaitable[RawResponse]]


def fast_path(handler: Handler) -> Callable[[Call], Awaitable[Response]]:
    """A POST endpoint whose handler the gateway may call itself, as FastAPI's routing doubles its time."""

    async def endpoint(call: ThisCall) -> Response:
        return (await handler(call)).as_response()

    endpoint.__name__, endpoint.__doc__ = handler.__name__, handler.__doc__
    endpoint.__dict__["fast_handler"] = handler
    return endpoint


def fast_handler(endpoint: object) -> Handler | None:
    return getattr(endpoint, "fast_handler", None)
