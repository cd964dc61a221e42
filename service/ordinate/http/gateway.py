"""The gateway: every request is admitted, counted and logged here, and every error becomes a reply."""

import asyncio
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import count
from time import monotonic
from typing import NamedTuple
from uuid import uuid4

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ordinate.errors import OrdinateError
from ordinate.http.access import Guard
from ordinate.http.call import CALL, Call, Handler, RawResponse, fast_handler
from ordinate.http.connection import CYCLE, write_at_once
from ordinate.http.errors import ErrorRenderer, ShuttingDown, problem
from ordinate.logs import log, request_id
from ordinate.operations.access import ANONYMOUS
from ordinate.operations.services import Services
from ordinate.serving.budget import SMALL_BYTES

_VALID_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_PROBES = ("/health", "/ready")
# The longest ref fits, and the cache of paths stays small.
_LONGEST_FAST_PATH = 200
_EXPOSED_HEADERS = (
    "Content-Disposition",
    "Inference-Header-Content-Length",
    "Location",
    "Ordinate-Version",
    "Ordinate-Warnings",
    "Retry-After",
    "X-Request-Id",
)
# nginx's status for a caller who hung up.
_CLIENT_CLOSED = 499


@dataclass
class Site:
    """The routes, with what the gateway must know of them. Patterns match whole paths."""

    app: FastAPI
    # Served without a key.
    public: list[str] = field(default_factory=list)
    # Where errors are not RFC 9457.
    error_renderers: dict[str, ErrorRenderer] = field(default_factory=dict)


class FastRoute(NamedTuple):
    handler: Handler
    template: str
    params: dict[str, str]


class Gateway:
    """Installs itself as the site's middleware, so that `app` is complete by itself.

    A server calls the gateway instead of `app`, which lets predictions skip FastAPI's routing.
    """

    def __init__(self, site: Site, services: Services) -> None:
        self.app, self.services, self._site = site.app, services, site
        self._guard = site.app.state.guard = Guard(services)
        self._fast_routes = list(_fast_routes(site.app))
        self._cached_fast_route = lru_cache(maxsize=8192)(self._find_fast_route)
        self._origins = services.settings.cors_origins
        self._counter = cache(services.meters.requests.labels)
        self._id_prefix, self._ids = uuid4().hex[:8].encode(), count(1)
        site.app.add_middleware(lambda routes: partial(self._serve, routes))
        if self._origins:
            site.app.add_middleware(
                CORSMiddleware,
                allow_origins=self._origins,
                allow_methods=["*"],
                allow_headers=["*"],
                expose_headers=_EXPOSED_HEADERS,
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = None
        if scope.get("method") == "POST" and len(path := _own_path(scope)) <= _LONGEST_FAST_PATH:
            route = self._cached_fast_route(path)
        # A call from a web page needs the CORS middleware.
        if route is None or (self._origins and b"origin" in dict(scope["headers"])):
            await self.app(scope, receive, send)
        else:
            await self._serve(route, scope, receive, send)

    def _find_fast_route(self, path: str) -> FastRoute | None:
        for pattern, template, handler in self._fast_routes:
            if found := pattern.match(path):
                return FastRoute(handler, template, found.groupdict())
        return None

    async def _serve(self, target: FastRoute | ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" and callable(target):
            return await target(scope, receive, send)
        started, catalog = monotonic(), self.services.catalog
        call = self._new_call(scope, receive)
        error_code = None
        try:
            if started > catalog.fresh_until:
                await catalog.catch_up()
            if isinstance(target, FastRoute):
                call.params = target.params
                call.caller = self._guard.admit(call, is_public=False)
                await _send(call, await target.handler(call), send)
            else:
                is_public = any(_matches(pattern, call.path) for pattern in self._site.public)
                call.caller = self._guard.admit(call, is_public=is_public)
                await _forward(call, target, send)
        except ClientDisconnect:
            call.status = _CLIENT_CLOSED
        except asyncio.CancelledError:
            # At shutdown uvicorn cancels the requests that outlast its wait, and would answer them 500.
            if not self.services.stopping:
                raise
            error_code = await self._send_error(call, ShuttingDown(), send)
        except Exception as error:
            error_code = await self._send_error(call, error, send)
        finally:
            scope.pop(CYCLE, None)
            if call.held:
                call.release_body()

        if isinstance(target, FastRoute):
            method, route, is_routine = "POST", target.template, True
        else:
            route, is_routine = getattr(scope.get("route"), "path", ""), call.path in _PROBES
            method = scope["method"] if route and call.status != 405 else "other"
        self._counter(method, route or "other", call.status).inc()
        # A line for each prediction would cost more than the prediction.
        if call.status != 200 or not is_routine:
            _log_request(call, route or None, error_code, started)
        return None

    def _new_call(self, scope: Scope, receive: Receive) -> Call:
        headers = dict(scope["headers"])
        given = headers.get(b"x-request-id")
        if given is None or not _VALID_REQUEST_ID.fullmatch(given):
            given = b"%s-%d" % (self._id_prefix, next(self._ids))
        return Call(self.services, ANONYMOUS, scope, receive, headers, _own_path(scope), given, {})

    async def _send_error(self, call: Call, error: Exception, send: Send) -> str:
        """Gives the error's code."""
        if not isinstance(error, OrdinateError):
            log("request failed", level=logging.ERROR, error=error, request_id=call.id.decode())
            error = OrdinateError(
                f"A fault in Ordinate stopped this request. Its log has {call.id.decode()}."
            )
        if call.status is None:
            styles = self._site.error_renderers.items()
            render = next((render for pattern, render in styles if _matches(pattern, call.path)), problem)
            await _send(call, render(call, error), send)
        return error.code


async def _forward(call: Call, routes: ASGIApp, send: Send) -> None:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            call.status = message["status"]
            added = [(b"x-request-id", call.id), (b"x-content-type-options", b"nosniff")]
            message["headers"] = [*message["headers"], *added]
        await _send_whole(message, send)

    request_id.set(call.id.decode())
    call.scope[CALL] = call
    await routes(call.scope, call.receive, send_with_headers)


async def _send(call: Call, response: RawResponse, send: Send) -> None:
    status, headers, body = response
    call.status = status
    headers += ((b"content-length", b"%d" % len(body)), (b"x-request-id", call.id))
    # Waiting requests are computed first: a system call between two of them would chill the CPU's caches.
    await asyncio.sleep(0)
    if status != 200 or not write_at_once(call.scope, headers, body):
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await _send_whole({"type": "http.response.body", "body": body}, send)


async def _send_whole(message: Message, send: Send) -> None:
    """Wait until the caller has taken a large body, so that its memory stays within the budget."""
    if len(message.get("body", b"")) > SMALL_BYTES and not message.get("more_body"):
        await send({**message, "more_body": True})
        message = {"type": "http.response.body"}
    await send(message)


def _own_path(scope: Scope) -> str:
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def _matches(pattern: str, path: str) -> bool:
    # A path may hold a newline.
    return re.fullmatch(pattern, path, re.DOTALL) is not None


def _fast_routes(app: FastAPI) -> Iterator[tuple[re.Pattern[str], str, Handler]]:
    for route in iter_route_contexts(app.routes):
        if route.path and (handler := fast_handler(route.endpoint)):
            yield compile_path(route.path)[0], route.path, handler


def _log_request(call: Call, route: str | None, error_code: str | None, started: float) -> None:
    """Without the query, which may hold cell values."""
    log(
        "request",
        request_id=call.id.decode(),
        method=call.scope["method"],
        path=call.path[:200],
        route=route,
        status=call.status,
        code=error_code,
        key=call.caller.key_name,
        ms=round((monotonic() - started) * 1000, 1),
    )
