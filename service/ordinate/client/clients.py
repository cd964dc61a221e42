"""The two clients. They differ only in how they wait."""

import time
from collections.abc import AsyncIterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Self

import anyio
import httpx

from ordinate.client.exchanges import Exchange, Pause, Send, T
from ordinate.client.routes import Routes

_CHUNK_BYTES = 1 << 18


class Client(Routes):
    """An Ordinate server, by default at `ORDINATE_URL` with the key `ORDINATE_API_KEY`.

    A `ref` is `sales`, `sales@3`, `sales@latest` or `sales@staging`. `fields` are the route's own, under the
    same names. Errors are the kinds in `ordinate.errors`. Threads may share a client.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _open(self, **options: Any) -> None:
        self._http = httpx.Client(**options)

    def _run(self, exchange: Exchange[T]) -> T:
        try:
            step = next(exchange)
            while True:
                try:
                    result = self._perform(step)
                except httpx.TransportError as error:
                    step = exchange.throw(error)
                else:
                    step = exchange.send(result)
        except StopIteration as end:
            reply: T = end.value
            return reply

    def _perform(self, step: Send | Pause) -> httpx.Response | None:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        body = step.content
        with body.open("rb") if isinstance(body, Path) else nullcontext(body) as content:
            return self._http.send(self._request(step, content))


class AsyncClient(Routes):
    """`Client` for asyncio: it has the same arguments and methods, and each method is awaited."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    def _open(self, **options: Any) -> None:
        self._http = httpx.AsyncClient(**options)

    async def _run(self, exchange: Exchange[T]) -> T:
        try:
            step = next(exchange)
            while True:
                try:
                    result = await self._perform(step)
                except httpx.TransportError as error:
                    step = exchange.throw(error)
                else:
                    step = exchange.send(result)
        except StopIteration as end:
            reply: T = end.value
            return reply

    async def _perform(self, step: Send | Pause) -> httpx.Response | None:
        if isinstance(step, Pause):
            await anyio.sleep(step.seconds)
            return None
        if isinstance(step.content, bytes):
            return await self._http.send(self._request(step, step.content))
        # With its length known, a file that is too large is refused before it is sent.
        step.headers["Content-Length"] = str(step.content.stat().st_size)
        async with await anyio.open_file(step.content, "rb") as file:
            return await self._http.send(self._request(step, _chunks(file)))


async def _chunks(file: anyio.AsyncFile[bytes]) -> AsyncIterator[bytes]:
    while chunk := await file.read(_CHUNK_BYTES):
        yield chunk
