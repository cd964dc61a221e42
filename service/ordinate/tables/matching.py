"""Finding a model's columns among those of a file."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import quote, quote_all
from ordinate.tables.columns import Column, UnknownColumn, find_column, match_key
from ordinate.tables.grid import Cells, Grid


def match_columns(grid: Grid, columns: Sequence[Column]) -> list[Cells]:
    """The cells of each column: under its exact name, or else one that no other column has claimed."""
    if not grid.columns and not grid.row_count:
        return [Cells(column.name, pl.Series()) for column in columns]
    _check_positions(grid, columns)
    by_name = {cells.name: cells for cells in grid.columns}
    claimed = {column.name for column in columns}
    spare = defaultdict[str, list[str]](list)
    for name in by_name.keys() - claimed:
        spare[match_key(name)].append(name)
    names = [_name_of(column.name, by_name, spare) for column in columns]
    if absent := [column.name for column, name in zip(columns, names, strict=True) if name is None]:
        raise _absent(absent, list(by_name), set(filter(None, names)))
    return [_unrepeated(by_name[name], column) for column, name in zip(columns, names, strict=True) if name]


def _check_positions(grid: Grid, columns: Sequence[Column]) -> None:
    """Without a header, a column that is added or dropped may shift those that the model reads."""
    trained = columns[0].reading.headerless_width if columns else None
    sent = grid.headerless_width
    if not (trained and sent and grid.columns):
        return
    if int(grid.names[-1].removeprefix("column_")) > trained:
        raise InvalidInput(
            f"The table has no header and {sent} columns, where training had {trained}, so it is unclear "
            "which are new. Remove them, or add a header (column_1, column_2...).",
            code="ambiguous_column",
        )
    if sent < trained and {column.name for column in columns} != set(grid.names):
        raise InvalidInput(
            f"The table has no header and {sent} columns, where training had {trained}, so it is unclear "
            "which are absent. Send them all, blank if need be, or add a header (column_1, column_2...).",
            code="missing_column",
        )


def _name_of(name: str, by_name: dict[str, Cells], spare: dict[str, list[str]]) -> str | None:
    if name in by_name:
        return name
    alike = spare.pop(match_key(name), None)
    return find_column(name, sorted(alike)) if alike else None


def _absent(absent: list[str], names: list[str], taken: set[str]) -> InvalidInput:
    more = f" It also lacks {quote_all(absent[1:])}." if absent[1:] else ""
    entries = (ErrorEntry("The column is absent.", column=name) for name in absent)
    return InvalidInput(UnknownColumn(absent[0], names, taken).detail + more, entries, code="missing_column")


def _unrepeated(cells: Cells, column: Column) -> Cells:
    if cells.repeated and not column.reading.repeated:
        detail = f"The table has more than one column {quote(cells.name)}. Rename or remove the others."
        raise InvalidInput(detail, code="ambiguous_column")
    return cells
