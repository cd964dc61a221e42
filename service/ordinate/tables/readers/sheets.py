"""One sheet's cells, from the workbook library."""

from dataclasses import dataclass
from functools import partial

import fastexcel
import polars as pl

from ordinate.errors import InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import match_key
from ordinate.tables.errors import check_shape, library_errors

# How the library writes a numeric cell. Text such as 01234 or 1.250 differs, and keeps its meaning.
_AS_A_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:[.][0-9]*[1-9])?$"
_THOUSANDS_OR_NOT = r"^-?[1-9][0-9]{0,2}[.][0-9]{3}$"


@dataclass(frozen=True)
class Sheet:
    """`text` has every cell as text, and `numbers` the cells that hold numbers."""

    name: str
    all_names: list[str]
    text: pl.DataFrame
    numbers: pl.DataFrame


def load_sheet(data: bytes, options: ReadOptions, limits: Limits) -> Sheet:
    """The sheet that `sheet` names, or else the first visible one that has a table."""
    with library_errors("workbook"):
        book = fastexcel.read_excel(data)
        chosen = _choose_sheet(book, options.sheet)
        check_shape(chosen.height, chosen.width, limits)
        load = partial(book.load_sheet, chosen.name, header_row=None)
        text = chosen.to_polars()
        # As text, numbers are rounded to nine places, so they are loaded again as they are.
        numbers = [
            values.set(~written.str.contains(_AS_A_NUMBER), None)
            for written, values in zip(text, load(dtypes="float").to_polars(), strict=True)
        ]
        if (options.decimal == "," or _has(text, "[0-9],[0-9]")) and _has(text, _THOUSANDS_OR_NOT):
            # The text 1.299 may mean 1299 here. Only a true number can be loaded as a date.
            numbers = [
                values.set(written.str.contains(_THOUSANDS_OR_NOT) & dates.is_null(), None)
                for written, values, dates in zip(
                    text, numbers, load(dtypes="datetime").to_polars(), strict=True
                )
            ]
    return Sheet(chosen.name, book.sheet_names, text, pl.DataFrame(numbers))


def _has(text: pl.DataFrame, pattern: str) -> bool:
    return any(column.str.contains(pattern).any() for column in text)


def _choose_sheet(book: fastexcel.ExcelReader, asked: str | None) -> fastexcel.ExcelSheet:
    names = [name for name in book.sheet_names if asked is None or match_key(name) == match_key(asked)]
    if asked is not None and not names:
        detail = f"The workbook has no sheet {quote(asked)}. It has {quote_all(book.sheet_names)}."
        raise InvalidInput(detail, code="unknown_sheet")
    lesser = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        if sheet.visible == "visible" and sheet.width > 1 and sheet.height > 1:
            return sheet
        lesser.append(sheet)
    return max(lesser, key=lambda sheet: (sheet.height > 0, sheet.visible == "visible"))
