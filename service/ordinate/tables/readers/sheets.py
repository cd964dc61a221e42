"""A workbook's sheets as rows of values, from the calamine library."""

import io
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any
from xml.etree.ElementTree import iterparse

from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import level_text
from ordinate.tables.errors import Unreadable, check_shape, library_errors
from ordinate.tables.layout.typed_rows import HEAD_RECORDS, LINES_OF_HEADER, Record

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

# The top row, the bottom row and the left column of a merged cell, from zero.
Merge = tuple[int, int, int]


@dataclass(frozen=True)
class Sheet:
    """`rows` start at `line` and at the first column in use. An empty cell or an error is None."""

    name: str
    line: int
    rows: list[list[Any]]

    def head(self, options: ReadOptions) -> list[Record]:
        """The first records, and those around `first_line`."""
        starts = [options.header_line or self.line, (options.first_line or 0) - LINES_OF_HEADER]
        lines = sorted({line for start in starts for line in range(start, start + HEAD_RECORDS)})
        last_line = self.line + len(self.rows) - 1
        last_line = min(last_line, options.last_line or last_line)
        records = (
            Record(line, line + 1, [as_text(cell) or "" for cell in self.rows[line - self.line]])
            for line in lines
            if max(self.line, starts[0]) <= line <= last_line
        )
        return [record for record in records if record.filled]


class Workbook:
    """`names` are those of the sheets that hold cells, the visible ones first."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._limits = limits
        with library_errors("workbook"):
            try:
                self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
            except PasswordError:
                raise Unreadable("The workbook has a password. Save it without one.") from None
            self._open_document = _open_document_content(data)
        sheets = [each for each in self._book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        self.visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        self.names = self.visible + [each.name for each in sheets if each.name not in self.visible]

    def sheet(self, name: str) -> Sheet:
        """A cell that is merged over several rows is in each of them."""
        with library_errors("workbook"):
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=self._open_document is None)
            check_shape(sheet.height, sheet.width, self._limits)
            rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
            if self._open_document is None:
                merges = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
            else:
                merges = list(_open_document_merges(self._open_document, name))
        first_row, first_column = sheet.start or (0, 0)
        for top, bottom, left in merges:
            if 0 <= top - first_row < len(rows) and 0 <= (column := left - first_column) < len(rows[0]):
                for row in rows[top - first_row + 1 : max(top, bottom) - first_row + 1]:
                    row[column] = rows[top - first_row][column]
        return Sheet(name, first_row + 1, rows)


def as_text(cell: Any) -> str | None:
    """A cell as a text file would have it."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return f"-{clock}" if cell < timedelta() else clock
    return str(cell) if isinstance(cell, date | time) else level_text(cell)


def as_duration(cell: Any) -> Any:
    """A time past 24 hours, in a cell that shows only the time of day, comes as one of the first dates."""
    if not isinstance(cell, date) or (cell.year, cell.month) not in ((1900, 1), (1904, 1)):
        return cell
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    return moment - (datetime(1899, 12, 31) if cell.year == 1900 else datetime(1904, 1, 1))


def _open_document_content(data: bytes) -> bytes | None:
    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    return archive.read("content.xml") if archive and "content.xml" in archive.namelist() else None


def _open_document_merges(content: bytes, name: str) -> Iterator[Merge]:
    """The library gives the merged cells of every format but this one."""
    if b"number-rows-spanned" not in content:
        return
    row, is_chosen = 0, False
    for event, element in iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            row, is_chosen = 0, element.get(f"{_TABLE}name") == name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            column = 0
            for cell in element if is_chosen else ():
                if (rows := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                    yield row, row + rows - 1, column
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
            element.clear()
