"""Tables in requests, and datasets."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ordinate.schemas.common import Note, Reply, Request, Text, as_list

ColumnType = Literal["number", "category", "datetime"]
Rows = list[dict[str, Any] | list[Any]]


class ReadOptions(Request):
    """How to read a table, for the files that need telling."""

    types: dict[Text, ColumnType] = Field({}, description="The type of some columns, by name.")
    missing: Annotated[list[Text | float], BeforeValidator(as_list)] | None = Field(
        None, description="More values that mean 'no value'; numbers match by value."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_format: Text | None = Field(None, description="A strftime pattern, such as `%d/%m/%Y`.")
    header: bool | None = Field(None, description="Whether the first row holds the column names.")
    sheet: Text | None = Field(None, description="The name of a workbook's sheet.")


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
    row_count: int
    columns: list[ColumnProfile]
    notes: list[Note]
    created_at: datetime
