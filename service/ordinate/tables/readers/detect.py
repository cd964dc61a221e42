"""Telling a file's format from its bytes."""

import bz2
import gzip
import io
import lzma
import math
import re
import zipfile
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable, check_expanded, library_errors
from ordinate.tables.grid import Grid, Wanted, with_distinct_names
from ordinate.tables.readers.columnar import read_arrow, read_parquet
from ordinate.tables.readers.delimited import read_delimited
from ordinate.tables.readers.json_rows import read_json, table_in_file
from ordinate.tables.readers.workbook import read_workbook
from ordinate.tables.source import ParsedJson, Source, looks_like_json

_FORMATS = "Send CSV, xlsx, xls, ods, Parquet, Arrow, JSON or JSON Lines."
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
_BLOCK = 1 << 22
_HEAD = 4096
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")
_MARKUP = re.compile(rb"(?i)\s*<(\?xml|!doctype|html|table|meta|head|body)\b")


def open_grid(source: Source, wanted: Wanted) -> Grid:
    """The named, untyped columns of any source."""
    if isinstance(source, ParsedJson):
        return with_distinct_names(read_json(source, wanted))
    data = source.read_bytes() if isinstance(source, Path) else source
    return with_distinct_names(_read(_unwrap(data, wanted.limits), wanted))


def _read(data: bytes, wanted: Wanted) -> Grid:
    if data.startswith((_ZIP, _OLE)):
        return read_workbook(data, wanted)
    if data.startswith(b"PAR1\x15") or (data.startswith(b"PAR1") and data.endswith(b"\0PAR1")):
        return read_parquet(data, wanted)
    if data.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        return read_arrow(data, wanted)
    text, marked = _as_utf8(data)
    text = text.replace(b"\0", b"").removesuffix(b"\x1a")  # Padding, and the end mark of DOS.
    if len(_CONTROLS.findall(text, 0, _HEAD)) * 50 > min(len(text), _HEAD):
        raise Unreadable(f"The file is binary, and not in a format that Ordinate reads. {_FORMATS}")
    if looks_like_json(text[:_HEAD]):
        return read_json(table_in_file(text, wanted.limits), wanted)
    if _MARKUP.match(text):
        raise Unreadable(f"The file is a web page or XML, not a table. {_FORMATS}")
    return read_delimited(text, wanted, marked_utf8=marked)


def _as_utf8(data: bytes) -> tuple[bytes, bool]:
    """The text as UTF-8, and whether it came as anything other than bare UTF-8."""
    if data.isascii():
        return data, False
    # The library ranks by likeness to prose, which a table has not: every decoding counts, in this order.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise Unreadable(f"The file is not a table, or not in UTF-8, UTF-16 or Windows-1252. {_FORMATS}")
    marked = match.bom or match.encoding != "utf_8"
    return str(match).encode() if marked else data, marked


def _unwrap(data: bytes, limits: Limits) -> bytes:
    """The file inside a compressed one; any other file as it is."""
    with library_errors("compressed file"):
        if data.startswith(b"\x1f\x8b"):
            return _inflate(gzip.open(io.BytesIO(data)), limits)
        if re.match(rb"BZh[1-9]1AY&SY", data):
            return _inflate(bz2.open(io.BytesIO(data)), limits)
        if data.startswith(b"\xfd7zXZ\0"):
            return _inflate(lzma.open(io.BytesIO(data)), limits)
        return _unzip(data, limits) if data.startswith(_ZIP) else data


def _unzip(data: bytes, limits: Limits) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if "xl/workbook.xml" in names or "content.xml" in names:
        return data
    if len(names) != 1:
        raise Unreadable(f"The zip archive is not a workbook, and holds {len(names)} files. {_FORMATS}")
    return _inflate(archive.open(names[0]), limits)


def _inflate(stream: IO[bytes] | io.BufferedIOBase, limits: Limits) -> bytes:
    """Decompress twice, first only to measure, so that a file past the limit takes no memory."""
    size = 0
    while block := stream.read(_BLOCK):
        size += len(block)
        check_expanded(size, limits)
    stream.seek(0)
    return stream.read(size)
