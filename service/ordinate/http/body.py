"""Reading a request's body within its limits, and telling what it is from its bytes."""

import re
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import parse_qsl

from anyio.to_thread import run_sync
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from ordinate.errors import InvalidInput, StorageFull, TooLarge
from ordinate.http.call import Call
from ordinate.http.json_pieces import parse_in_pieces
from ordinate.settings import MIB, Limits
from ordinate.tables import json_shapes
from ordinate.tables.source import ParsedJson, Source, looks_like_json

# A longer JSON body is parsed off the event loop.
LOOP_BYTES = MIB
_IN_MEMORY_BYTES = 32 * MIB
_HEAD_BYTES = MIB
# curl labels every body as a form, so a real one is told by its one line that names a dataset.
_DATASET_FORM = re.compile(rb"(?:[\w.%]++=[^&\n]*+&)*dataset=[^\n]*+")


@dataclass(slots=True)
class ParsedBody:
    """A body: its table if it has one, a JSON body's other fields, and a form's."""

    table: Source | None
    fields: dict[str, Any]
    form: tuple[tuple[str, str], ...] = ()


async def parse_body(call: Call, *, as_file: bool = False) -> ParsedBody:
    content_type = call.headers.get(b"content-type", b"")
    if content_type.startswith(b"multipart/"):
        return await _read_form(call)
    body = await read_body(call)
    if as_file or isinstance(body, Path):
        return ParsedBody(body or None, {})
    if not looks_like_json(body):
        if len(body) < _HEAD_BYTES and _DATASET_FORM.fullmatch(body):
            return ParsedBody(None, {}, tuple(query_pairs(body)))
        return ParsedBody(body or None, {})
    document = await run_sync(parse_json, body) if len(body) > LOOP_BYTES else parse_json(body)
    if type(document) is dict and "rows" not in document and _names_dataset(document, call):
        return ParsedBody(None, document)
    table, fields = json_shapes.split_table(document, call.services.settings)
    if table is None and _is_one_json_line(fields, content_type):
        return ParsedBody(ParsedJson(None, [fields]), {})
    return ParsedBody(table, fields)


async def read_json(call: Call) -> Any:
    """A body that must be JSON; an empty one stands for `{}`."""
    return parse_json(await read_bytes(call, call.services.settings.max_json_bytes) or b"{}")


async def read_bytes(call: Call, limit: int) -> bytes:
    """A body that has to be in memory."""
    body = await read_body(call)
    if (body.stat().st_size if isinstance(body, Path) else len(body)) > limit:
        raise TooLarge(f"This route takes a body of at most {limit:,} bytes.", code="body_too_large")
    return await run_sync(body.read_bytes) if isinstance(body, Path) else body


def query_pairs(query: bytes) -> list[tuple[str, str]]:
    return parse_qsl(query.decode(errors="replace"), keep_blank_values=True)


def parse_json(body: bytes) -> Any:
    if len(body) > LOOP_BYTES and (document := parse_in_pieces(body)):
        return document
    return json_shapes.parse_json(body)


async def read_body(call: Call) -> bytes | Path:
    """The whole body. A large file goes to disk; JSON, which has a lower limit, never does."""
    limits = call.services.settings
    declared = int(call.headers.get(b"content-length", 0))
    if declared > limits.max_file_bytes:
        raise _too_large(limits, is_json=b"json" in call.headers.get(b"content-type", b""))
    message = await call.receive()
    first: bytes = message.get("body", b"")
    if len(first) == declared and not message.get("more_body") and declared <= limits.max_json_bytes:
        return first
    return await _gather(call, _chunks(call, message), declared)


async def _gather(call: Call, chunks: AsyncGenerator[bytes], declared: int) -> bytes | Path:
    limits = call.services.settings
    parts: list[bytes] = []
    size, is_json = 0, None
    async for chunk in chunks:
        parts.append(chunk)
        size += len(chunk)
        if is_json is None and size >= min(_HEAD_BYTES, limits.max_json_bytes):
            is_json = looks_like_json(b"".join(parts))
        if is_json and max(size, declared) > limits.max_json_bytes:
            raise _too_large(limits, is_json=True)
        if is_json is False and max(size, declared) > _IN_MEMORY_BYTES:
            return await _spool(call, b"".join(parts), chunks)
    return b"".join(parts)


async def _spool(call: Call, start: bytes, rest: AsyncGenerator[bytes]) -> Path:
    try:
        call.spool = spool = NamedTemporaryFile(prefix="ordinate-")  # noqa: SIM115
        pending, size = [start], len(start)
        async for chunk in rest:
            pending.append(chunk)
            size += len(chunk)
            if size >= 4 * MIB:
                await run_sync(spool.writelines, pending)
                pending, size = [], 0
        await run_sync(spool.writelines, pending)
        spool.flush()
    except OSError as error:
        raise _no_room() from error
    return Path(spool.name)


async def _chunks(call: Call, message: Any = None) -> AsyncGenerator[bytes]:
    size = 0
    while True:
        message = message or await call.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        size += len(message["body"])
        if max(size, int(call.headers.get(b"content-length", 0))) > call.services.settings.max_file_bytes:
            raise _too_large(call.services.settings, is_json=False)
        yield message["body"]
        if not message.get("more_body"):
            return
        message = None


async def _read_form(call: Call) -> ParsedBody:
    try:
        form = await MultiPartParser(Headers(scope=call.scope), _chunks(call), max_files=1).parse()
    except MultiPartException as error:
        raise InvalidInput(f"The form cannot be read: {error.message}", code="invalid_form") from None
    except OSError as error:
        raise _no_room() from error
    try:
        texts = tuple((name, value) for name, value in form.multi_items() if isinstance(value, str))
        file = form.get("file")
        if isinstance(file, str) or len(texts) + (file is not None) < len(form.multi_items()):
            raise InvalidInput(
                "The form has no file in the part `file`.", advice="With curl, write -F file=@sales.csv."
            )
        table = file and await _gather(call, _file_chunks(file), file.size or 0)
        return ParsedBody(table or None, {}, texts)
    finally:
        await form.close()


async def _file_chunks(file: UploadFile) -> AsyncGenerator[bytes]:
    while chunk := await file.read(4 * MIB):
        yield chunk


def _names_dataset(document: dict[str, Any], call: Call) -> bool:
    return "dataset" in document or b"&dataset=" in b"&" + call.scope["query_string"]


def _is_one_json_line(document: dict[str, Any], content_type: bytes) -> bool:
    """JSON Lines with one line is a flat object, like fields; only its content type tells them apart."""
    is_flat = not any(isinstance(value, list | dict) for value in document.values())
    return bool(document) and is_flat and not content_type.startswith(b"application/json")


def _too_large(limits: Limits, *, is_json: bool) -> TooLarge:
    if is_json:
        detail = f"A JSON body is at most {limits.max_json_bytes:,} bytes. Send the table as CSV or Arrow."
    else:
        detail = (
            f"A file is at most {limits.max_file_bytes:,} bytes. Send fewer rows, send Parquet, "
            "or raise ORDINATE_MAX_FILE_BYTES."
        )
    return TooLarge(detail, code="body_too_large")


def _no_room() -> StorageFull:
    return StorageFull("The server has no room to hold the upload. Free space in its TMPDIR and try again.")
