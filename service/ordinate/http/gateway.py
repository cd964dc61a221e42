"""The ASGI front: every request is admitted, counted and logged here, and predictions are answered here."""

import asyncio
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from time import monotonic
from typing import Any, NamedTuple
from uuid import uuid4

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from prometheus_client import Counter
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import Message, Receive, Scope, Send

from ordinate.errors import OrdinateError
from ordinate.http.access import Guard
from ordinate.http.call import Answer, Call, Handler
from ordinate.http.connection import CYCLE, wrote_success
from ordinate.http.errors import ErrorStyle, problem
from ordinate.logs import log, request_id
from ordinate.operations.access import STRANGER
from ordinate.operations.services import Services

_CALLERS_ID = re.compile(rb"[\w.-]{1,64}")
_PROBES = ("/health", "/ready")
_HUNG_UP = 499


@dataclass
class Site:
    """The routes, with what the gateway must know of them. Patterns match whole paths."""

    app: FastAPI
    # Served without a key.
    public: list[str] = field(default_factory=list)
    # Where errors are not RFC 9457.
    error_styles: dict[str, ErrorStyle] = field(default_factory=dict)


class _Match(NamedTuple):
    is_public: bool
    handler: Handler | None = None
    template: str = ""
    params: dict[str, str] = {}  # noqa: RUF012


class Gateway:
    def __init__(self, site: Site, services: Services) -> None:
        self.app, self._site, self._services = site.app, site, services
        self._guard = site.app.state.guard = Guard(services)
        self._direct = list(_direct_routes(site.app))
        self._match = lru_cache(maxsize=8192)(self._find)
        self._counter = lru_cache(maxsize=None)(self._new_counter)
        self._id_prefix, self._ids = uuid4().hex[:8].encode(), count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, services, cycle = monotonic(), self._services, scope.pop(CYCLE, None)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        match = self._match(scope["method"], path)
        call = Call(services, STRANGER, scope, receive, dict(scope["headers"]), path, match.params)
        identity = self._identify(call)
        try:
            if started > services.catalog.fresh_until:
                await services.catalog.catch_up()
            call.caller = self._guard.admit(call, is_public=match.is_public)
            if match.handler:
                status = await _send(await match.handler(call), identity, send, cycle)
            else:
                status = await self._pass_on(call, identity, send)
        except ClientDisconnect:
            status = _HUNG_UP
        except Exception as error:
            status = await self._refuse(call, error, identity, send)
        finally:
            if call.spool:
                with suppress(OSError):
                    call.spool.close()
        route = match.template or getattr(scope.get("route"), "path", None)
        self._counter(scope["method"] if route and status != 405 else "other", route or "other", status).inc()
        # A line for each prediction would cost more than the prediction.
        if status != 200 or not (match.handler or path in _PROBES):
            _log_request(call, identity, route, status, started)
        return None

    def _find(self, method: str, path: str) -> _Match:
        for pattern, template, handler in self._direct if method == "POST" else ():
            if found := pattern.match(path):
                return _Match(False, handler, template, found.groupdict())
        return _Match(any(_matches(pattern, path) for pattern in self._site.public))

    def _new_counter(self, method: str, route: str, status: int) -> Counter:
        return self._services.meters.requests.labels(method, route, status)

    def _identify(self, call: Call) -> bytes:
        given = call.headers.get(b"x-request-id")
        return (
            given if given and _CALLERS_ID.fullmatch(given) else b"%s-%d" % (self._id_prefix, next(self._ids))
        )

    async def _pass_on(self, call: Call, identity: bytes, send: Send) -> int:
        async def relay(message: Message) -> None:
            if message["type"] == "http.response.start":
                call.scope["ordinate.status"] = message["status"]
                added = [(b"x-request-id", identity), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        request_id.set(identity.decode())
        call.scope["ordinate.call"] = call
        await self.app(call.scope, call.receive, relay)
        return int(call.scope["ordinate.status"])

    async def _refuse(self, call: Call, error: Exception, identity: bytes, send: Send) -> int:
        if not isinstance(error, OrdinateError):
            log("request failed", level=logging.ERROR, error=error, request_id=identity.decode())
            error = OrdinateError(
                f"A fault in Ordinate stopped this request. Its log has {identity.decode()}."
            )
        call.scope["ordinate.code"] = error.code
        styles = self._site.error_styles.items()
        style = next((style for pattern, style in styles if _matches(pattern, call.path)), problem)
        return call.scope.get("ordinate.status") or await _send(style(call, error), identity, send)


async def _send(answer: Answer, identity: bytes, send: Send, cycle: Any = None) -> int:
    status, headers, body = answer
    headers += ((b"content-length", b"%d" % len(body)), (b"x-request-id", identity))
    # Waiting requests are computed first: a system call between two of them would chill the CPU's caches.
    await asyncio.sleep(0)
    if not (cycle and status == 200 and wrote_success(cycle, headers, body)):
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
    return status


def _matches(pattern: str, path: str) -> bool:
    # A path may hold a newline.
    return re.fullmatch(pattern, path, re.DOTALL) is not None


def _direct_routes(app: FastAPI) -> Iterator[tuple[re.Pattern[str], str, Handler]]:
    for route in iter_route_contexts(app.routes):
        if route.path and (handler := getattr(route.endpoint, "direct", None)):
            yield compile_path(route.path)[0], route.path, handler


def _log_request(call: Call, identity: bytes, route: str | None, status: int, started: float) -> None:
    """Without the query, which may hold cell values."""
    log(
        "request",
        request_id=identity.decode(),
        method=call.scope["method"],
        path=call.path[:200],
        route=route,
        status=status,
        code=call.scope.get("ordinate.code"),
        key=call.caller.key_name,
        ms=round((monotonic() - started) * 1000, 1),
    )
