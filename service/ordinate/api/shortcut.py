"""A way round ASGI for small replies: one write, and so one packet, in place of two messages."""

from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from ordinate.api.call import Header

# Where the scope holds uvicorn's state for the request. Under another server it is absent.
CYCLE = "ordinate.cycle"
_SMALL_BYTES = 1 << 16


class ShortcutProtocol(HttpToolsProtocol):
    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        cast(dict[str, Any], cycle.scope)[CYCLE] = cycle
        super()._start_asgi_task(cycle, app)


def wrote_success(cycle: RequestResponseCycle, headers: list[Header], body: bytes) -> bool:
    """Answer 200, unless the reply or the connection needs uvicorn's care. Headers go out unchecked."""
    if len(body) > _SMALL_BYTES or cycle.disconnected or cycle.flow.write_paused or not cycle.keep_alive:
        return False
    lines = b"\r\n".join(map(b": ".join, cycle.default_headers + headers))
    cycle.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (lines, body))
    cycle.response_started = cycle.response_complete = True
    cycle.message_event.set()
    cycle.on_response()
    return True
