"""Compressed files."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
from typing import IO

from ordinate.formatting import quote_all
from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable, check_expanded, library_errors
from ordinate.tables.source import binary_format

_BLOCK_BYTES = 1 << 22
_HIDDEN = re.compile(r"(?:^|/)(?:\.[^/.]|__MACOSX/|Thumbs\.db$)")
_MOST_LAYERS = 2
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def decompressed(data: bytes, limits: Limits) -> bytes:
    """The file inside a compressed one; a workbook or any other file as it is."""
    for _ in range(_MOST_LAYERS + 1):
        with library_errors("workbook or zip archive" if data.startswith(b"PK") else "compressed file"):
            stream = _open(data, limits)
            if stream is None:
                return data
            data = _inflate(stream, limits)
    raise Unreadable("The file is compressed several times over. Send the file that is inside.")


def _open(data: bytes, limits: Limits) -> IO[bytes] | io.BufferedIOBase | None:
    match binary_format(data):
        case "gzip":
            return gzip.open(io.BytesIO(data))
        case "bzip2":
            return bz2.open(io.BytesIO(data))
        case "xz":
            return lzma.open(io.BytesIO(data))
        case "zip":
            return _only_member(zipfile.ZipFile(io.BytesIO(data)), limits)
    return None


def _only_member(archive: zipfile.ZipFile, limits: Limits) -> IO[bytes] | None:
    """None for a workbook."""
    check_expanded(sum(member.file_size for member in archive.infolist()), limits)
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        return None
    files = [each for each in archive.infolist() if not (each.is_dir() or _HIDDEN.search(each.filename))]
    if len(files) != 1:
        names = quote_all([each.filename for each in files])
        raise Unreadable(f"The zip archive is not a workbook, and holds {names}. Send one table.")
    if files[0].flag_bits & 1:
        raise Unreadable("The zip archive has a password. Send the file that is inside.")
    if files[0].compress_type not in _ZIP_METHODS:
        raise Unreadable("The zip archive uses a rare method of compression. Send the file that is inside.")
    return archive.open(files[0])


def _inflate(stream: IO[bytes] | io.BufferedIOBase, limits: Limits) -> bytes:
    contents = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        contents.write(block)
        check_expanded(contents.tell(), limits)
    return contents.getvalue()
