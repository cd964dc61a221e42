"""A table in its stored form, with what a dataset shows of it. Light enough for the serving process."""

from dataclasses import dataclass, field

from ordinate.schemas.common import Note
from ordinate.schemas.tables import ColumnProfile


@dataclass(frozen=True)
class PackedTable:
    data: bytes = field(repr=False)
    row_count: int
    columns: list[ColumnProfile]
    notes: list[Note]
