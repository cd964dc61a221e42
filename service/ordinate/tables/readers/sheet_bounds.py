"""How much memory a zipped workbook would take, found before it is opened.

The workbook library holds the whole rectangle around a sheet's values, so one stray cell in a
far corner would ask for more memory than any machine has.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from typing import IO
from xml.parsers import expat

from ordinate.errors import TooLarge
from ordinate.settings import Limits
from ordinate.tables.errors import check_expanded, check_shape

_BYTES_PER_CELL = 32
_HARMLESS_CELLS = 2_000_000
_SPARSEST = 100
_BLOCK = 1 << 22
_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*\s)?r=["']([A-Za-z]+)([0-9]+)["'][^<>]*(?<!/)>(?!\s*</)""")


class _Box:
    """The rectangle from the first cell to the furthest value."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._rows = self._columns = self._filled = 0

    def grow(self, rows: int, columns: int, filled: int) -> None:
        self._rows, self._columns = max(self._rows, rows), max(self._columns, columns)
        self._filled += filled

    def check(self) -> None:
        cells = self._rows * self._columns
        if cells > max(_HARMLESS_CELLS, _SPARSEST * self._filled):
            raise TooLarge(
                f"A sheet reaches row {self._rows} and column {self._columns}, yet has only {self._filled} "
                "values. Delete the stray cells far from the table."
            )
        check_shape(self._rows, self._columns, self._limits)
        check_expanded(cells * _BYTES_PER_CELL, self._limits)


def check_workbook(data: bytes, limits: Limits) -> None:
    """Refuse an xlsx or ods file that is too large once unzipped, or has too wide a sheet."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    check_expanded(sum(member.file_size for member in archive.infolist()), limits)
    for name in archive.namelist():
        if name == "content.xml":
            _OpenDocument(limits).check(archive.open(name))
        elif name.lower().endswith(".xml"):
            _check_sheet(archive.open(name), limits)


def _check_sheet(stream: IO[bytes], limits: Limits) -> None:
    box = _Box(limits)
    for block in _overlapping_blocks(stream):
        if found := _FILLED_CELL.findall(block):
            letters, rows = zip(*found, strict=True)
            box.grow(max(map(int, set(rows))), max(map(_column_number, set(letters))), len(found))
    box.check()


def _overlapping_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    tail = b""
    while block := stream.read(_BLOCK):
        yield tail + block
        tail = block[-512:]


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters[:8].upper(), 0)


class _OpenDocument:
    """Follows the rows and cells of an ods file, which may each stand for any number of repeats."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._boxes = [_Box(limits)]
        self._row = self._row_repeats = self._column = 0

    def check(self, stream: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.ParseFile(stream)
        for box in self._boxes:
            box.check()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("table:table-cell", "table:covered-table-cell"):
            repeats = abs(int(attributes.get("table:number-columns-repeated", 1)))
            self._column += repeats
            if any(name.endswith(("value", "value-type", "formula")) for name in attributes):
                self._boxes[-1].grow(self._row, self._column, repeats * self._row_repeats)
        elif tag == "table:table-row":
            self._row_repeats = abs(int(attributes.get("table:number-rows-repeated", 1)))
            self._row, self._column = self._row + self._row_repeats, 0
        elif tag == "table:table":
            self._boxes.append(_Box(self._limits))
            self._row = 0
