"""From a source to a table: for training, where types are inferred, and for a model, which has them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.schemas.common import Note
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import Column, Reading, find_column, match_key
from ordinate.tables.errors import Ambiguous, BadCells, Unreadable
from ordinate.tables.grid import Cells, Dialect, Grid, Wanted
from ordinate.tables.layout.subtotals import without_totals
from ordinate.tables.layout.totals import ends_with_totals
from ordinate.tables.matching import match_columns
from ordinate.tables.readers.detect import open_grid
from ordinate.tables.source import Source
from ordinate.tables.table import Table
from ordinate.tables.types.conventions import Conventions
from ordinate.tables.types.convert import Converted, convert, scan, with_options
from ordinate.tables.types.infer import Inferred, declare, infer
from ordinate.tables.types.placeholders import refuse_placeholder

_TRAINING_FIX = "Correct it, add it to `missing` if it means 'no value', or make a category with `types`."
_PREDICT_FIX = "Correct the cell, or leave it blank if it has no value."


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
    return _infer_table(grid, options, lambda key: key not in ignored and (used is None or key in used))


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
    found = match_columns(grid, columns)
    kept = dict(zip(keep, match_columns(grid, [Column(name, "category") for name in keep]), strict=True))
    try:
        table, decimal = _convert_batch(grid, found, columns, options)
    except BadCells as error:
        if not ends_with_totals(grid):
            raise
        labels = {entry.column for entry in error.errors}
        found = [_without_label(cells) if cells.name in labels else cells for cells in found]
        table, decimal = _convert_batch(grid, found, columns, options)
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


def _infer_table(grid: Grid, options: ReadOptions, matters: Callable[[str], bool]) -> Table:
    types = {find_column(name, grid.names): kind for name, kind in options.types.items()}
    given = with_options(Reading(headerless_width=grid.headerless_width), options)
    inferred = []
    for cells in grid.columns:
        reading = replace(given, repeated=True) if cells.repeated else given
        kind = types.get(cells.name)
        inferred.append(declare(cells, kind, reading) if kind else infer(cells, reading))
    conventions = Conventions.observe(grid, options, (found.scan for found in inferred))
    settled = [
        _settle(cells, found, conventions, matters(match_key(cells.name)))
        for cells, found in zip(grid.columns, inferred, strict=True)
    ]
    notes = [*grid.notes, *(note for _, note in settled if note)]
    return _assemble([converted for converted, _ in settled], notes, _TRAINING_FIX)


def _settle(
    cells: Cells, found: Inferred, conventions: Conventions, matters: bool
) -> tuple[Converted, Note | None]:
    try:
        converted = convert(cells, found.column, found.scan, conventions)
        if (
            matters
            and found.column.type == "number"
            and conventions.options.missing is None
            and not converted.misfits
        ):
            refuse_placeholder(cells.name, converted.series)
        if matters or not converted.misfits:
            return converted, found.note
    except Ambiguous:
        if matters:
            raise
    return convert(replace(cells, nested=None), Column(cells.name, "category"), None, conventions), None


def _convert_batch(
    grid: Grid, found: list[Cells], columns: Sequence[Column], options: ReadOptions
) -> tuple[Table, str]:
    """The table, and the decimal mark for a reply."""
    told = [replace(column, reading=with_options(column.reading, options)) for column in columns]
    scans = [scan(cells, column, learning=False) for cells, column in zip(found, told, strict=True)]
    conventions = Conventions.observe(grid, options, scans)
    converted = [convert(*each, conventions) for each in zip(found, told, scans, strict=True)]
    table = _assemble(converted, grid.notes, _PREDICT_FIX)
    return replace(table, columns=list(columns)), conventions.reply_mark(column.reading for column in columns)


def _without_label(cells: Cells) -> Cells:
    """The cells with the label of a totals row blanked, so that the row still gets its prediction."""
    last = len(cells.as_sent) - 1
    if cells.text is None or any(character.isdigit() for character in cells.cell(last) or ""):
        return cells
    return replace(cells, text=cells.text.clone().scatter(last, None))


def _assemble(converted: list[Converted], notes: list[Note], fix: str) -> Table:
    if misfits := [each.misfits for each in converted if each.misfits]:
        raise BadCells(misfits, fix)
    frame = pl.DataFrame({each.column.name: each.series for each in converted})
    return Table(frame, [each.column for each in converted], notes)
