"""Tables in requests, and datasets."""

import codecs
import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ordinate.schemas.common import Note, Reply, Request, Text, as_list

ColumnType = Literal["number", "category", "datetime"]
Rows = list[dict[str, Any] | list[Any]]
Line = Annotated[int, Field(ge=1, le=2**31 - 1)]


def _text_encoding(name: str) -> str:
    """Python also has codecs for binary data, host names and escapes, some of which take quadratic time."""
    with suppress(LookupError, ValueError):
        "".encode(name)
        if not re.search("idna|punycode|escape", codecs.lookup(name).name):
            return name
    raise ValueError("Not a known encoding; examples are utf-8, cp1252, cp1251, gb18030 and cp932")


class ReadOptions(Request):
    """How to read a table, for the files that need telling."""

    types: dict[Text, ColumnType] = Field({}, description="The type of some columns, by name.")
    missing: Annotated[list[Text | float], BeforeValidator(as_list)] | None = Field(
        None, description="More values that mean 'no value'; numbers match by value."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_format: Text | None = Field(None, description="A strftime pattern, such as `%d/%m/%Y`.")
    header: bool | None = Field(None, description="Whether the first row holds the column names.")
    header_line: Line | None = Field(None, description="The line that holds the column names, from 1.")
    first_line: Line | None = Field(None, description="The line of the first row of values.")
    last_line: Line | None = Field(None, description="The line of the last row of values.")
    sheet: Text | None = Field(None, description="The name of a workbook's sheet.")
    encoding: Annotated[Text, AfterValidator(_text_encoding)] | None = Field(
        None, description="The encoding of a text file that is not UTF-8, such as `cp1251`."
    )
    timezone: Text | None = Field(
        None, description="The zone of times that have no offset: `Europe/Paris`, or `+05:30`."
    )

    @model_validator(mode="after")
    def _lines_are_in_order(self) -> Self:
        if self.header_line and self.header is False:
            raise ValueError("`header_line` cannot go with `header` as false")
        first_line = self.first_line or (self.header_line or 0) + 1
        if first_line <= (self.header_line or 0) or first_line > (self.last_line or first_line):
            raise ValueError("`header_line` must come before `first_line`, and neither after `last_line`")
        return self


class TableBody(ReadOptions):
    """A table as JSON: objects in `rows`, or `columns` and lists in `rows`."""

    columns: list[str] | None = None
    rows: Rows


class LevelCount(Reply):
    """How often a level of a category occurs."""

    level: str
    count: int


class ColumnProfile(Reply):
    """What a column holds."""

    name: str
    type: ColumnType
    missing: int = Field(description="Rows without a value.")
    minimum: float | str | None = Field(None, description="A number, or an ISO 8601 time.")
    maximum: float | str | None = None
    level_count: int | None = None
    levels: list[LevelCount] | None = Field(None, description="The most frequent levels.")


class Dataset(Reply):
    """A stored table."""

    id: str
    name: str | None = Field(None, description="The file's name, or the one given.")
    used_by: list[str] = Field([], description="The versions that were trained on it, as name@3.")
    row_count: int
    columns: list[ColumnProfile]
    notes: list[Note]
    created_at: datetime
