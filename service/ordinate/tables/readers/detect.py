"""Telling a file's format from its bytes, and handing it to that format's reader."""

import re
from dataclasses import replace
from pathlib import Path

from ordinate.formatting import quote
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.errors import Unreadable
from ordinate.tables.grid import Grid, Wanted, with_distinct_names
from ordinate.tables.reader_pool import isolated
from ordinate.tables.readers.columnar import read_columnar
from ordinate.tables.readers.compression import decompressed
from ordinate.tables.readers.delimited import first_records, read_delimited
from ordinate.tables.readers.encoding import DecodedText, decode
from ordinate.tables.readers.json_rows import read_json, table_in_text
from ordinate.tables.readers.workbook import choose_sheet, read_workbook
from ordinate.tables.source import JsonBody, ParsedJson, Source, binary_format, looks_like_json

_FORMATS = "Send CSV, xlsx, xls, ods, Parquet, Arrow, JSON or JSON Lines."
_HEAD_BYTES = 4096
_SHOWN_LINES = 40
_SHOWN_CELLS = 30
_SHOWN_CHARACTERS = 200
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")
_OTHER_FORMATS = {
    "a PDF document": rb"%PDF-",
    "an RTF document": rb"\{\\rtf",
    "an SVG image": rb"(?is)\s*(?:<[?!][^>]*>\s*)*+<svg\b",
    "a web page or XML": rb"(?s)\s*<(?:[?!]|[A-Za-z][^>]*>.*(?:</|/>))",
    "JSON under a comment or in a code fence": rb'(?:\s*(?:```|//|#).*\n)++\s*(?:\[\s*[\[{]|\{\s*")',
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*",
    "in Weka's ARFF format": rb"(?i)(?:\s*%.*\n)*+\s*@relation\s",
    "an SQLite database": rb"SQLite format 3\0",
    "an HDF5 or netCDF file": rb"\x89HDF|CDF[\x01\x02\x05]",
    "an SPSS file": rb"\$FL[23]@",
    "a SAS file": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "an R data file": rb"RD[AX][23]\n|X\n\0\0\0",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array or a pickle": rb"\x93NUMPY|\x80[\x02-\x05]",
    "a tar, 7z, RAR or zstd archive": rb"(?s).{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
}


def open_grid(source: Source, wanted: Wanted) -> Grid:
    """The named, untyped columns of any source."""
    if isinstance(source, JsonBody):
        source = table_in_text(source.text, wanted.limits, is_file=False)
    if isinstance(source, ParsedJson):
        return with_distinct_names(read_json(source, wanted))
    return with_distinct_names(_read(_contents(source, wanted.limits), wanted))


@isolated
def first_lines(source: Source, options: ReadOptions, limits: Limits) -> list[tuple[int, list[str]]]:
    """The number and cells of the first filled lines of a text file or sheet. Other formats have none."""
    if isinstance(source, ParsedJson | JsonBody):
        return []
    wanted = Wanted(ReadOptions(sheet=options.sheet, encoding=options.encoding), limits)
    data = _contents(source, limits)
    kind = binary_format(data)
    if kind in ("zip", "xls"):
        records = choose_sheet(data, wanted)[0].head(wanted.options)
    elif kind is None and not looks_like_json((text := _as_text(data, wanted)).utf8[:_HEAD_BYTES]):
        records = first_records(text, wanted)
    else:
        return []
    return [
        (record.line, [cell[:_SHOWN_CHARACTERS] for cell in record.cells[:_SHOWN_CELLS]])
        for record in records[:_SHOWN_LINES]
    ]


def _contents(source: bytes | Path, limits: Limits) -> bytes:
    return decompressed(source.read_bytes() if isinstance(source, Path) else source, limits)


def _read(data: bytes, wanted: Wanted) -> Grid:
    kind = binary_format(data)
    if kind in ("zip", "xls"):
        return read_workbook(data, wanted)
    if kind in ("parquet", "arrow_file", "arrow_stream"):
        return read_columnar(data, kind, wanted)
    text = _as_text(data, wanted)
    if looks_like_json(text.utf8[:_HEAD_BYTES]):
        grid = read_json(table_in_text(text.utf8, wanted.limits, is_file=True), wanted)
    else:
        grid = read_delimited(text, wanted)
    if text.legacy_encoding and not wanted.options.encoding:
        message = f"The file is not UTF-8, and was read as {quote(text.legacy_encoding)}. See `encoding`."
        grid = grid.noting("encoding", message)
    return replace(grid, dialect=replace(grid.dialect, encoding=text.legacy_encoding))


def _as_text(data: bytes, wanted: Wanted) -> DecodedText:
    if not (data.startswith((b"\xff\xfe", b"\xfe\xff")) or wanted.options.encoding):
        _refuse_other_formats(data[:_HEAD_BYTES])
    text = decode(data, wanted)
    if text.marked or wanted.options.encoding:
        _refuse_other_formats(text.utf8[:_HEAD_BYTES])
    return text


def _refuse_other_formats(head: bytes) -> None:
    for name, signature in _OTHER_FORMATS.items():
        if re.match(signature, head):
            raise Unreadable(f"The file is {name}, which Ordinate does not read. {_FORMATS}")
    if len(_CONTROLS.findall(head)) * 50 > len(head):
        raise Unreadable(f"The file is binary, and not a table in a format that Ordinate reads. {_FORMATS}")
