"""From a source to a table: for training, where types are inferred, and for a model, which has them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import Column, match_key
from ordinate.tables.errors import Unreadable
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted
from ordinate.tables.layout.subtotals import without_totals
from ordinate.tables.matching import match_columns
from ordinate.tables.packed import PackedTable
from ordinate.tables.reader_pool import isolated
from ordinate.tables.readers.detect import open_grid
from ordinate.tables.source import Source
from ordinate.tables.table import Table
from ordinate.tables.types.table_types import convert_table, infer_table

EVERY_COLUMN = "*"


@dataclass(frozen=True)
class Batch:
    """Rows for a model. `kept` has the columns to pass through, as they were sent."""

    table: Table
    kept: pl.DataFrame
    dialect: Dialect


@isolated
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
    grid = _without_nested(without_totals(open_grid(source, Wanted(options, limits, names, as_text))))
    if not grid.columns or not grid.row_count:
        advice = "With curl, name a file as @sales.csv."
        raise Unreadable("The table has no rows of values.", code="empty_table", advice=advice)
    used, ignored = None if only is None else _keys(only), _keys(ignore)
    with grid.naming_lines():
        table = infer_table(grid, options, lambda key: key not in ignored and (used is None or key in used))
    return replace(table, lines=grid.lines)


@isolated
def read_packed(
    source: Source,
    options: ReadOptions,
    limits: Limits,
    *,
    only: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> PackedTable:
    """As `read_table`, ready to store. Only this smaller form leaves the reader process."""
    return read_table(source, options, limits, only=only, ignore=ignore).pack()


@isolated
def read_batch(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions,
    limits: Limits,
    *,
    keep: Sequence[str] = (),
    labelled: bool = False,
    optional: Collection[str] = (),
) -> Batch:
    """Read exactly `columns`, under their names and as training did, with one row for each row sent.

    `labelled` rows are for scoring a model, so rows of totals are left out. An `optional` column that
    is absent comes back blank.
    """
    named = [name for name in keep if name != EVERY_COLUMN]
    wanted = Wanted(
        options,
        limits,
        names=_keys([*named, *(column.name for column in columns if column.name not in optional)]),
        as_text=_keys([*named, *(column.name for column in columns if column.type != "number")]),
        optional=_keys(optional),
        keeps_all=EVERY_COLUMN in keep,
        predicting=True,
        trained_on_commas=any(column.reading.decimal == "," for column in columns),
        trained_with_labels=any(column.reading.has_labels for column in columns),
        trained_encoding=next((each.reading.encoding for each in columns if each.reading.encoding), None),
    )
    grid = open_grid(source, wanted)
    grid = without_totals(grid) if labelled else grid
    with grid.naming_lines():
        table, decimal = convert_table(_with_blank_columns(grid, optional), columns, options)
    kept = _kept(grid, named, wanted.keeps_all)
    return Batch(replace(table, lines=grid.lines), kept, replace(grid.dialect, decimal=decimal))


def _keys(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(match_key, names))


def _with_blank_columns(grid: Grid, names: Collection[str]) -> Grid:
    present = _keys(grid.names) if names else frozenset()
    blanks = [Cells.unread(name, grid.row_count) for name in names if match_key(name) not in present]
    return replace(grid, columns=[*grid.columns, *blanks])


def _kept(grid: Grid, names: Sequence[str], keeps_all: bool) -> pl.DataFrame:
    kept = match_columns(grid, [Column(name, "category") for name in dict.fromkeys(names)])
    if nested := [cells.name for cells in kept if cells.nested is not None]:
        raise InvalidInput(f"{quote(nested[0])} holds lists or objects, which `keep` cannot pass through.")
    if keeps_all:
        kept = [cells for cells in grid.columns if cells.nested is None]
    return pl.DataFrame({cells.name: cells.as_sent for cells in kept})


def _without_nested(grid: Grid) -> Grid:
    columns = []
    for cells in grid.columns:
        if cells.nested is None or not (cells.nested | cells.blank()).all():
            columns.append(cells)
        else:
            message = f"{quote(cells.name)} holds no single values, so it was left out."
            grid = grid.noting("nested_column", message, cells.name)
    return replace(grid, columns=columns)
