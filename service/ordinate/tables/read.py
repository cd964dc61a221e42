"""From a source to a table: for training, where types are inferred, and for a model, which has them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import Column, match_key
from ordinate.tables.errors import Unreadable
from ordinate.tables.grid import Dialect, Grid, Wanted
from ordinate.tables.layout.subtotals import without_totals
from ordinate.tables.matching import match_columns
from ordinate.tables.readers.detect import open_grid
from ordinate.tables.source import Source
from ordinate.tables.table import Table
from ordinate.tables.types.table_types import convert_table, infer_table


@dataclass(frozen=True)
class Batch:
    """Rows for a model. `kept` has the columns to pass through, as they were sent."""

    table: Table
    kept: pl.DataFrame
    dialect: Dialect


def read_table(
    source: Source,
    options: ReadOptions,
    limits: Limits,
    *,
    only: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> Table:
    """Read every column and infer its type.

    A column outside `only`, or in `ignore`, causes no refusal: if it cannot be read, it stays text.
    """
    names = _keys([*(only or ()), *ignore, *options.types])
    as_text = _keys(name for name, kind in options.types.items() if kind != "number")
    grid = without_totals(open_grid(source, Wanted(options, limits, names, as_text)))
    grid = _without_nested(grid)
    if not grid.columns or not grid.row_count:
        raise Unreadable(
            "The table has no rows of values. With curl, name a file as @sales.csv.", code="empty_table"
        )
    used, ignored = None if only is None else _keys(only), _keys(ignore)
    return infer_table(grid, options, lambda key: key not in ignored and (used is None or key in used))


def read_batch(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions,
    limits: Limits,
    *,
    keep: Sequence[str] = (),
    labelled: bool = False,
) -> Batch:
    """Read exactly `columns`, under their names and as training did, with one row for each row sent.

    `labelled` rows are for scoring a model, so rows of totals are left out.
    """
    as_text = _keys([*keep, *(column.name for column in columns if column.type != "number")])
    names = as_text | _keys(column.name for column in columns)
    commas = any(column.reading.decimal == "," for column in columns)
    grid = open_grid(source, Wanted(options, limits, names, as_text, True, commas))
    grid = without_totals(grid) if labelled else grid
    table, decimal = convert_table(grid, columns, options)
    kept = dict(zip(keep, match_columns(grid, [Column(name, "category") for name in keep]), strict=True))
    if nested := [name for name, cells in kept.items() if cells.nested is not None]:
        raise InvalidInput(f"{quote(nested[0])} holds lists or objects, which `keep` cannot pass through.")
    sent = pl.DataFrame({cells.name: cells.as_sent for cells in kept.values()})
    return Batch(table, sent, replace(grid.dialect, decimal=decimal))


def _keys(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(match_key, names))


def _without_nested(grid: Grid) -> Grid:
    nested = [
        cells.name
        for cells in grid.columns
        if cells.nested is not None and (cells.nested | cells.blank()).all()
    ]
    for name in nested:
        grid = grid.noting(
            "nested_column", f"{quote(name)} holds no single values, so it was left out.", name
        )
    return (
        replace(grid, columns=[cells for cells in grid.columns if cells.name not in nested])
        if nested
        else grid
    )
