"""uvicorn's HTTP connection, with a quicker small reply and accents in a URL."""

import re
from string import punctuation
from typing import Any, cast
from urllib.parse import quote_from_bytes

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ordinate.http.call import Header

# Where the scope holds uvicorn's state for the request. Under another server it is absent.
CYCLE = "ordinate.cycle"
_SMALL_BYTES = 1 << 16
_UNESCAPED_TARGET = re.compile(rb"[A-Z]++ (/[!-~]*+[\x80-\xff][!-~\x80-\xff]*+) HTTP/1")


class Connection(HttpToolsProtocol):
    def data_received(self, data: bytes) -> None:
        # curl sends `?target=größe` as it was typed, which the parser would refuse.
        opens_request = self.cycle is None or not self.cycle.more_body
        if opens_request and not data.isascii() and (found := _UNESCAPED_TARGET.match(data)):
            escaped = quote_from_bytes(found[1], safe=punctuation).encode()
            data = data[: found.start(1)] + escaped + data[found.end(1) :]
        super().data_received(data)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        cast(dict[str, Any], cycle.scope)[CYCLE] = cycle
        super()._start_asgi_task(cycle, app)

    def shutdown(self) -> None:
        # uvicorn now waits for the requests, which must not wait for a training.
        self.app.services.stopping = True
        super().shutdown()


def write_at_once(scope: Scope, headers: list[Header], body: bytes) -> bool:
    """Answer 200 in one write, not ASGI's two; False if the reply or the connection needs uvicorn's care.

    Headers go out unchecked.
    """
    cycle: RequestResponseCycle | None = scope.get(CYCLE)
    if cycle is None or len(body) > _SMALL_BYTES:
        return False
    if cycle.disconnected or cycle.flow.write_paused or not cycle.keep_alive:
        return False
    lines = b"\r\n".join(map(b": ".join, cycle.default_headers + headers))
    cycle.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (lines, body))
    cycle.response_started = cycle.response_complete = True
    cycle.message_event.set()
    cycle.on_response()
    return True
