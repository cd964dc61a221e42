"""Telling from a body's bytes what it holds: a table, fields, or both."""

import re
from collections.abc import AsyncGenerator, Set
from dataclasses import dataclass
from email.message import Message
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import parse_qsl

from anyio.to_thread import run_sync
from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from ordinate.errors import InvalidInput
from ordinate.http.call import Call
from ordinate.http.upload import NoRoomForUpload, body_chunks, collect, read_body, read_bytes
from ordinate.settings import MIB
from ordinate.tables.json_body import LARGE_JSON_BYTES, split_large
from ordinate.tables.json_shapes import parse_json, split_table
from ordinate.tables.source import ParsedJson, Source, looks_like_json

# A longer JSON body is parsed off the event loop.
_LOOP_BYTES = MIB
_LONGEST_TEXT_FIELD = 64 << 10
# curl labels every body as a form, so a real one is told by its one line that names a stored table.
_DATASET_FORM = re.compile(rb"(?:[\w.%]++=[^&\n]*+&)*(?:dataset|like)=[^\n]*+")


@dataclass(slots=True)
class ParsedBody:
    """A body: its table if it has one, a JSON body's other fields, and a form's."""

    table: Source | None
    fields: dict[str, Any]
    form: tuple[tuple[str, str], ...] = ()
    filename: str | None = None


async def parse_body(call: Call, *, as_file: bool = False, field_names: Set[str] = frozenset()) -> ParsedBody:
    """With the route's `field_names`, JSON that holds only fields is not taken for a table."""
    content_type = call.headers.get(b"content-type", b"")
    if content_type.startswith(b"multipart/"):
        return await _read_form(call)
    body = await read_body(call)
    if as_file or isinstance(body, Path):
        parsed = ParsedBody(body or None, {})
    elif not looks_like_json(body):
        is_form = len(body) < MIB and _DATASET_FORM.fullmatch(body)
        parsed = ParsedBody(None, {}, tuple(query_pairs(body))) if is_form else ParsedBody(body or None, {})
    elif len(body) <= _LOOP_BYTES:
        parsed = _parse_json(call, body, field_names)
    elif len(body) <= LARGE_JSON_BYTES:
        parsed = await run_sync(_parse_json, call, body, field_names)
    else:
        parsed = ParsedBody(*await run_sync(split_large, body, call.services.settings))
    if disposition := call.headers.get(b"content-disposition"):
        parsed.filename = _filename_in(disposition)
    return parsed


def _parse_json(call: Call, body: bytes, field_names: Set[str]) -> ParsedBody:
    document = parse_json(body)
    if type(document) is dict and "rows" not in document and _holds_only_fields(document, call, field_names):
        return ParsedBody(None, document)
    table, fields = split_table(document, call.services.settings)
    if table is None and _is_one_json_line(fields, call.headers.get(b"content-type", b"")):
        return ParsedBody(ParsedJson(None, [fields]), {})
    return ParsedBody(table, fields)


async def read_json(call: Call) -> Any:
    """A body that must be JSON; an empty one stands for `{}`."""
    limit = min(LARGE_JSON_BYTES, call.services.settings.max_json_bytes)
    return parse_json(await read_bytes(call, limit) or b"{}")


def query_pairs(query: bytes) -> list[tuple[str, str]]:
    return parse_qsl(query.decode(errors="replace"), keep_blank_values=True)


async def _read_form(call: Call) -> ParsedBody:
    try:
        parser = MultiPartParser(
            Headers(scope=call.scope), body_chunks(call), max_files=1, max_part_size=_LONGEST_TEXT_FIELD
        )
        form = await parser.parse()
    except MultiPartException as error:
        raise InvalidInput(f"The form cannot be read: {error.message}", code="invalid_form") from None
    except OSError as error:
        raise NoRoomForUpload from error
    try:
        texts = tuple((name, value) for name, value in form.multi_items() if isinstance(value, str))
        file = form.get("file")
        if isinstance(file, str) or len(texts) + (file is not None) < len(form.multi_items()):
            raise InvalidInput(
                "The form has no file in the part `file`.", advice="With curl, write -F file=@sales.csv."
            )
        if file is None:
            return ParsedBody(None, {}, texts)
        table = await collect(call, _file_chunks(file), file.size or 0)
        return ParsedBody(table or None, {}, texts, _base_name(file.filename))
    finally:
        await form.close()


async def _file_chunks(file: UploadFile) -> AsyncGenerator[bytes]:
    while chunk := await file.read(4 * MIB):
        yield chunk


def _filename_in(disposition: bytes) -> str | None:
    header = Message()
    header["content-disposition"] = disposition.decode(errors="replace")
    return _base_name(header.get_filename())


def _base_name(filename: str | None) -> str | None:
    printable = "".join(filter(str.isprintable, filename or ""))
    return PureWindowsPath(printable).name[:255] or None


def _holds_only_fields(document: dict[str, Any], call: Call, field_names: Set[str]) -> bool:
    in_body = any(type(document.get(field)) is str for field in ("dataset", "like"))
    if in_body or b"&dataset=" in b"&" + call.scope["query_string"]:
        return True
    # Columns may be called `target` and `weight`, but one of them then holds numbers.
    firsts = (value[0] for value in document.values() if type(value) is list and value)
    return document.keys() <= field_names and not any(type(first) in (int, float) for first in firsts)


def _is_one_json_line(document: dict[str, Any], content_type: bytes) -> bool:
    """JSON Lines with one line is a flat object, like fields; only its content type tells them apart."""
    is_flat = not any(isinstance(value, list | dict) for value in document.values())
    return bool(document) and is_flat and not content_type.startswith(b"application/json")
