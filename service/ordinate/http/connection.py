"""uvicorn's HTTP connection, with bounds on what a caller can make it hold, and a quicker small reply."""

import asyncio
import re
from http import HTTPStatus
from string import punctuation
from typing import Any
from urllib.parse import quote_from_bytes

import httptools
from starlette.types import Scope
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ordinate.errors import OrdinateError
from ordinate.http.call import Header, content_length
from ordinate.http.errors import (
    BadRequest,
    HeadersTooLarge,
    RequestTimeout,
    ShuttingDown,
    UriTooLong,
    problem,
)
from ordinate.logs import log
from ordinate.operations.services import Services

# Where the scope holds uvicorn's state for the request. Under another server it is absent.
CYCLE = "ordinate.cycle"
# Where the scope holds the reason why the rest of the body will not come.
BODY_ERROR = "ordinate.body_error"

MAX_PATH_BYTES = 2 << 10
MAX_HEAD_BYTES = 64 << 10
# Parsing stops between slices, so one slice bounds the pipelined requests that wait.
_SLICE_BYTES = 8 << 10
# A body that moves less than this in `stall_seconds` has stalled.
_PROGRESS_BYTES = 1 << 10
_STALL_SECONDS_AT_SHUTDOWN = 3
_LINGER_SECONDS = 2
_SMALL_REPLY_BYTES = 64 << 10
_UNESCAPED_TARGET = re.compile(rb"[A-Z]++ (/[!-~]*+[\x80-\xff][!-~\x80-\xff]*+) HTTP/1")


class _Flow(FlowControl):
    """Reads no more while bytes that were read wait to be parsed."""

    backlog = b""

    def resume_reading(self) -> None:
        if self.read_paused and not self.backlog:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    """Replies go out in the order of the requests, also the one that rejects a request and closes."""

    flow: _Flow
    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.flow = _Flow(transport)
        self._services: Services = self.app.services
        self._running: RequestResponseCycle | None = None
        self._rejection: OrdinateError | None = None
        self._request_count = 0
        self._in_body = False
        self._body_bytes = 0
        # Parsed since the last request or piece of a body: a head, or the framing of chunks.
        self._head_bytes = 0
        self._awaited: tuple[str, int, int] | None = None
        self._awaited_since = 0.0
        self._check_for_stall()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        # uvicorn tells only the last of several pipelined requests.
        if self._running:
            self._running.disconnected = True
            self._running.message_event.set()
        self.pipeline.clear()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        # uvicorn now waits for the requests, which must not wait for a training.
        self._services.stopping = True
        super().shutdown()

    def data_received(self, data: bytes) -> None:
        if self._rejection:
            return
        if not (self._in_body or self._head_bytes or data.isascii()):
            data = _escape_target(data)
        if len(data) <= _SLICE_BYTES and not self.pipeline:
            self._parse(data)
        else:
            self.flow.backlog += data
            self._parse_backlog()

    def on_headers_complete(self) -> None:
        if len(self.url) > MAX_PATH_BYTES or self._head_bytes > MAX_HEAD_BYTES:
            size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
            if size > MAX_HEAD_BYTES or len(self.url.partition(b"?")[0]) > MAX_PATH_BYTES:
                raise self._head_too_large()
        self._head_bytes = self._body_bytes = 0
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._request_count += 1
            self._in_body = True

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self._in_body:
            self._in_body, self._head_bytes = False, 0
            super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle.scope[CYCLE] = cycle  # type: ignore[literal-required]
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        self._running = None
        if self.transport.is_closing():
            return
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
            self._parse_backlog()
        elif self._rejection:
            self._close_with(self._rejection)
        if self.flow.read_paused:
            self.flow.resume_reading()

    def _parse_backlog(self) -> None:
        rest = memoryview(self.flow.backlog)
        while rest and not (self.pipeline or self._rejection):
            size = _SLICE_BYTES
            if self._in_body:
                size = max(size, content_length(dict(self.headers)) - self._body_bytes)
            self._parse(rest[:size])
            rest = rest[size:]
        self.flow.backlog = b"" if self._rejection else bytes(rest)
        if self.flow.backlog:
            self.flow.pause_reading()

    def _parse(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._ignore_upgrade(bytes(data[upgrade.args[0] :]))
        except httptools.HttpParserError as error:
            ours = error.__context__
            self._reject(
                ours if isinstance(ours, OrdinateError) else BadRequest("This is not valid HTTP/1.1.")
            )
        else:
            if self._head_bytes > MAX_HEAD_BYTES + _SLICE_BYTES:
                self._reject(self._head_too_large())

    def _ignore_upgrade(self, rest: bytes) -> None:
        """The parser skips the body of a request that offers another protocol, so parse it again without."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            self._reject(BadRequest("This server is not a proxy."))
            return
        start = b"%b %b HTTP/%b\r\n" % (method, self.url, self.parser.get_http_version().encode())
        headers = b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        self._parse(b"%b%b\r\n%b" % (start, headers, rest))

    def _head_too_large(self) -> OrdinateError:
        url = getattr(self, "url", b"")
        if len(url) > MAX_HEAD_BYTES or len(url.partition(b"?")[0]) > MAX_PATH_BYTES:
            return UriTooLong(
                f"A path is at most {MAX_PATH_BYTES:,} bytes, and a URL at most {MAX_HEAD_BYTES:,}.",
                advice="Send long fields in a form or a JSON body.",
            )
        return HeadersTooLarge(f"The URL and the headers are together at most {MAX_HEAD_BYTES:,} bytes.")

    def _reject(self, error: OrdinateError) -> None:
        """A request that has reached its route is answered by that route, which alone knows its effect."""
        self._rejection = error
        if self._in_body and self.cycle.response_complete:
            self.transport.close()
        elif self._in_body:
            self.cycle.scope[BODY_ERROR] = error  # type: ignore[literal-required]
            self.cycle.keep_alive = False
            self.cycle.message_event.set()
        elif not self._running:
            self._close_with(error)

    def _close_with(self, error: OrdinateError) -> None:
        """Closing with input unread resets the connection, and the caller may then never see the reply."""
        status, headers, body = problem(None, error)
        headers += [(b"content-length", b"%d" % len(body)), (b"connection", b"close")]
        status_line = f"{status} {HTTPStatus(status).phrase}".encode()
        self.transport.write(_message(status_line, self.server_state.default_headers + headers, body))
        self.transport.write_eof()
        self._timer.cancel()
        self._timer = self.loop.call_later(_LINGER_SECONDS, self.transport.abort)
        self._services.meters.requests.labels("other", "other", status).inc()
        log("request", status=status, code=error.code)

    def _check_for_stall(self) -> None:
        """One slow timer for a connection costs less than a timer for each request."""
        stall_seconds, now = self._services.settings.stall_seconds, self.loop.time()
        self._timer = self.loop.call_later(min(1, stall_seconds / 4), self._check_for_stall)
        awaited = self._now_awaited()
        if awaited is None or awaited != self._awaited:
            self._awaited, self._awaited_since = awaited, now
            return
        limit = self.timeout_keep_alive if awaited[0] == "request" else stall_seconds
        if self._services.stopping:
            limit = min(limit, _STALL_SECONDS_AT_SHUTDOWN)
        if now - self._awaited_since < limit:
            return
        if awaited[0] in ("request", "reader"):
            self.transport.abort()
        elif self._services.stopping:
            self._reject(ShuttingDown())
        else:
            self._reject(RequestTimeout(f"The request stalled for {limit:g} s before its end."))

    def _now_awaited(self) -> tuple[str, int, int] | None:
        """What the caller is to do next, the request's number, and a figure that changes with progress."""
        if unsent := self.transport.get_write_buffer_size():
            return "reader", self._request_count, unsent
        if self._in_body and not (
            self.flow.read_paused or self.pipeline or self.cycle.waiting_for_100_continue
        ):
            return "body", self._request_count, self._body_bytes // _PROGRESS_BYTES
        if self._running:
            return None
        return "head" if self._head_bytes else "request", self._request_count, 0


async def read_at_once(scope: Scope, limit: int) -> bytes | None:
    """A body of at most `limit` bytes that comes in one piece. Any other is left to ASGI's `receive`."""
    cycle: RequestResponseCycle | None = scope.get(CYCLE)
    if cycle is None:
        return None
    if cycle.more_body and not cycle.waiting_for_100_continue:
        await cycle.message_event.wait()
    return None if cycle.more_body or len(cycle.body) > limit else bytes(cycle.body)


def write_at_once(scope: Scope, headers: list[Header], body: bytes) -> bool:
    """Answer 200 in one write, not ASGI's two; False if the reply or the connection needs uvicorn's care.

    Headers go out unchecked.
    """
    cycle: RequestResponseCycle | None = scope.get(CYCLE)
    if cycle is None or len(body) > _SMALL_REPLY_BYTES:
        return False
    if cycle.disconnected or cycle.flow.write_paused or not cycle.keep_alive:
        return False
    cycle.transport.write(_message(b"200 OK", cycle.default_headers + headers, body))
    cycle.response_started = cycle.response_complete = True
    cycle.message_event.set()
    cycle.on_response()
    return True


def _message(status: bytes, headers: list[Header], body: bytes) -> bytes:
    return b"HTTP/1.1 %b\r\n%b\r\n\r\n%b" % (status, b"\r\n".join(map(b": ".join, headers)), body)


def _escape_target(data: bytes) -> bytes:
    """curl sends `?target=größe` as it was typed, which the parser would refuse."""
    found = _UNESCAPED_TARGET.match(data)
    if found is None:
        return data
    escaped = quote_from_bytes(found[1], safe=punctuation).encode()
    return data[: found.start(1)] + escaped + data[found.end(1) :]
