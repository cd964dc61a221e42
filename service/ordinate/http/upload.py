"""Receiving a request's body: decompressed, within the size limits and within the memory budget."""

import asyncio
import zlib
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from anyio.to_thread import run_sync
from starlette.requests import ClientDisconnect

from ordinate.errors import InvalidInput, StorageFull, TooLarge
from ordinate.http.call import Call, content_length
from ordinate.http.connection import BODY_ERROR, read_at_once
from ordinate.http.errors import UnsupportedEncoding
from ordinate.serving.budget import SMALL_BYTES
from ordinate.settings import MIB
from ordinate.tables.source import looks_like_json

_IN_MEMORY_BYTES = 32 * MIB
_COMPRESSED = (b"gzip", b"x-gzip", b"deflate")
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class NoRoomForUpload(StorageFull):
    def __init__(self) -> None:
        super().__init__("The server has no room to hold the upload. Free space in its TMPDIR and try again.")


async def read_body(call: Call, limit: int | None = None) -> bytes | Path:
    """The whole body, of at most `limit` bytes. A large file is on disk; JSON never is."""
    limits, declared = call.services.settings, content_length(call.headers)
    small = min(SMALL_BYTES, limit or limits.max_json_bytes, limits.max_file_bytes)
    is_plain = declared <= small and b"content-encoding" not in call.headers
    if is_plain and (body := await read_at_once(call.scope, small)) is not None:
        return body
    return await collect(call, body_chunks(call, limit), declared)


async def read_bytes(call: Call, limit: int) -> bytes:
    """A body that has to be in memory."""
    body = await read_body(call, limit)
    return await run_sync(body.read_bytes) if isinstance(body, Path) else body


async def body_chunks(call: Call, limit: int | None = None) -> AsyncGenerator[bytes]:
    """The body as it arrives, after any Content-Encoding is undone."""
    _check_size(call, content_length(call.headers), limit)
    chunks = _limited(call, _received(call), limit)
    encoding = call.headers.get(b"content-encoding", b"").lower()
    if encoding in _COMPRESSED:
        chunks = _limited(call, _decompressed(chunks), limit)
    elif encoding not in (b"", b"identity"):
        raise UnsupportedEncoding("Content-Encoding is gzip or deflate, or it is left out.")
    async for chunk in chunks:
        yield chunk


async def collect(call: Call, chunks: AsyncIterator[bytes], expected_size: int) -> bytes | Path:
    """Hold a body until it is whole and the budget has room for the work on it."""
    max_json_bytes, budget = call.services.settings.max_json_bytes, call.services.budget
    parts: list[bytes] = []
    size = buffered = 0
    is_json = spool = None
    try:
        async for chunk in chunks:
            parts.append(chunk)
            size += len(chunk)
            if is_json is None and size > min(SMALL_BYTES, max_json_bytes):
                is_json = looks_like_json(b"".join(parts))
            if is_json and max(size, expected_size) > max_json_bytes:
                raise _too_large(call, is_json=True)
            if size <= SMALL_BYTES:
                continue
            if not spool and max(size, expected_size) <= _IN_MEMORY_BYTES and budget.take_buffer(len(chunk)):
                buffered += len(chunk)
            else:
                spool = await _write_to_disk(call, spool, parts)
                budget.release_buffer(buffered)
                parts, buffered = [], 0
        await call.make_room(size)
    finally:
        budget.release_buffer(buffered)
    if spool is None:
        return b"".join(parts)
    return await run_sync(Path(spool.name).read_bytes) if is_json else Path(spool.name)


async def _write_to_disk(call: Call, spool: IO[bytes] | None, parts: list[bytes]) -> IO[bytes]:
    try:
        if spool is None:
            spool = NamedTemporaryFile(prefix="ordinate-")  # noqa: SIM115
            call.on_release(partial(_remove, spool))
        await run_sync(spool.writelines, parts)
        spool.flush()
    except OSError as error:
        raise NoRoomForUpload from error
    return spool


def _remove(spool: IO[bytes]) -> None:
    # Closing flushes, which fails on a full disk.
    with suppress(OSError):
        spool.close()


async def _received(call: Call) -> AsyncIterator[bytes]:
    while True:
        message = await call.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        if BODY_ERROR in call.scope:
            raise call.scope[BODY_ERROR]
        yield message.get("body", b"")
        if not message.get("more_body"):
            return


async def _decompressed(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """In small pieces, between which other requests run. gzip may have several members."""
    stream = None
    with suppress(zlib.error):
        async for data in chunks:
            while data:
                if stream is None or stream.eof:
                    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
                yield stream.decompress(data, SMALL_BYTES)
                data = stream.unused_data if stream.eof else stream.unconsumed_tail
                await asyncio.sleep(0)
        if stream is None or stream.eof:
            return
    raise InvalidInput(
        "The body is cut short, or is not compressed as its Content-Encoding says.", code="invalid_encoding"
    )


async def _limited(call: Call, chunks: AsyncIterator[bytes], limit: int | None) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        _check_size(call, size, limit)
        yield chunk


def _check_size(call: Call, size: int, limit: int | None) -> None:
    if size > call.services.settings.max_file_bytes:
        raise _too_large(call, is_json=b"json" in call.headers.get(b"content-type", b""))
    if limit and size > limit:
        raise TooLarge(
            f"This route takes at most {limit:,} bytes, after decompression.", code="body_too_large"
        )


def _too_large(call: Call, *, is_json: bool) -> TooLarge:
    limits = call.services.settings
    if is_json:
        cause = f"A JSON body is at most {limits.max_json_bytes:,} bytes. Send the table as CSV or Arrow."
    else:
        cause = (
            f"A file is at most {limits.max_file_bytes:,} bytes. Send fewer rows, send Parquet, "
            "or raise ORDINATE_MAX_FILE_BYTES."
        )
    return TooLarge(cause, code="body_too_large")
