"""The threads of predictions that are too long for the event loop.

Batches have a few of their own, so that short requests, model loads and leases never wait behind them.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType
from typing import Self, TypeVar

from ordinate.errors import InvalidInput
from ordinate.tables import reader_pool

Result = TypeVar("Result")

_BATCHES = ThreadPoolExecutor(max(2, os.cpu_count() or 1), "batch")
# Many, since some of them only wait for a reader process.
_SHORT_REQUESTS = ThreadPoolExecutor(16, "request")


class Abandoned(InvalidInput):
    """Only the log sees it."""

    code = "abandoned"

    def __init__(self) -> None:
        super().__init__("The caller hung up before the prediction was made.")


class ThreadedRequest:
    """One request's work in threads. Once its caller has hung up, it stops at the next `checkpoint`."""

    def __init__(self, disconnected: Callable[[], Awaitable[None]]) -> None:
        self._hung_up = asyncio.ensure_future(disconnected())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._hung_up.cancel()

    def checkpoint(self) -> None:
        if self._hung_up.done():
            raise Abandoned

    async def run(self, work: Callable[[], Result], *, is_short: bool) -> Result:
        def unless_abandoned() -> Result:
            self.checkpoint()
            reader_pool.checkpoint.set(self.checkpoint)
            return work()

        job = (_SHORT_REQUESTS if is_short else _BATCHES).submit(unless_abandoned)
        # A job that has not started leaves the queue at once, and with it the memory of its rows.
        self._hung_up.add_done_callback(lambda _: job.cancel())
        result = asyncio.wrap_future(job)
        await asyncio.wait([result])
        if result.cancelled():
            raise Abandoned
        return result.result()
