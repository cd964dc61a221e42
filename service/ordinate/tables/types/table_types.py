"""A whole grid to a typed table: with inferred types for training, or with a model's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from ordinate.schemas.common import Note
from ordinate.schemas.tables import ReadOptions
from ordinate.tables.columns import Column, Reading, find_column, match_key
from ordinate.tables.grid import Cells, Grid
from ordinate.tables.layout.totals import ends_with_totals
from ordinate.tables.matching import match_columns
from ordinate.tables.table import Table
from ordinate.tables.types.conventions import Conventions
from ordinate.tables.types.convert import Converted, convert, scan, with_options
from ordinate.tables.types.errors import AmbiguousValue, InvalidCells
from ordinate.tables.types.inference import declare, infer
from ordinate.tables.types.inferred_column import Inferred
from ordinate.tables.types.placeholders import refuse_placeholder

_TRAINING_FIX = "Correct it, add it to `missing` if it means 'no value', or make a category with `types`."
_PREDICT_FIX = "Correct the cell, or leave it blank if it has no value."


def infer_table(grid: Grid, options: ReadOptions, is_used: Callable[[str], bool]) -> Table:
    """`is_used` takes a name's `match_key`. An unused column that cannot be read stays text."""
    types = {find_column(name, grid.names): kind for name, kind in options.types.items()}
    of_file = Reading(
        headerless_width=grid.headerless_width, encoding=grid.dialect.encoding, has_labels=grid.has_labels
    )
    given = with_options(of_file, options)
    inferred = []
    for cells in grid.columns:
        reading = replace(given, repeated=True) if cells.repeated else given
        kind = types.get(cells.name)
        try:
            inferred.append(declare(cells, kind, reading) if kind else infer(cells, reading))
        except AmbiguousValue:
            if is_used(match_key(cells.name)):
                raise
            inferred.append(declare(cells, "category", reading))
    conventions = Conventions.observe(grid, options, (each.scan for each in inferred))
    converted, notes = [], list(grid.notes)
    for cells, each in zip(grid.columns, inferred, strict=True):
        if is_used(match_key(cells.name)):
            column = _convert_used(cells, each, conventions)
        else:
            column = _convert_unused(cells, each, conventions)
        converted.append(column)
        if each.note and column.column.type == each.column.type:
            notes.append(each.note)
    return _assemble(converted, notes, _TRAINING_FIX)


def convert_table(grid: Grid, columns: Sequence[Column], options: ReadOptions) -> tuple[Table, str]:
    """Exactly `columns`, read as training read them; and the decimal mark for a reply."""
    found = match_columns(grid, columns)
    given = [replace(column, reading=with_options(column.reading, options)) for column in columns]
    converted, conventions = _convert_all(grid, found, given, options)
    if any(each.unread for each in converted) and ends_with_totals(grid):
        pairs = zip(found, converted, strict=True)
        found = [_without_label(cells) if each.unread else cells for cells, each in pairs]
        converted, conventions = _convert_all(grid, found, given, options)
    table = _assemble(converted, grid.notes, _PREDICT_FIX)
    return replace(table, columns=list(columns)), conventions.reply_mark(column.reading for column in columns)


def _convert_used(cells: Cells, inferred: Inferred, conventions: Conventions) -> Converted:
    converted = convert(cells, inferred.column, inferred.scan, conventions, learning=True)
    missing = conventions.options.missing
    all_are_real = missing is not None and (not missing or "" in missing)
    if inferred.column.type == "number" and not (all_are_real or converted.unread):
        refuse_placeholder(cells.name, converted.series)
    return converted


def _convert_unused(cells: Cells, inferred: Inferred, conventions: Conventions) -> Converted:
    with suppress(AmbiguousValue):
        converted = convert(cells, inferred.column, inferred.scan, conventions, learning=True)
        if not converted.unread:
            return converted
    as_text = Column(cells.name, "category")
    return convert(replace(cells, nested=None), as_text, None, conventions, learning=True)


def _convert_all(
    grid: Grid, found: list[Cells], columns: list[Column], options: ReadOptions
) -> tuple[list[Converted], Conventions]:
    scans = [scan(cells, column, learning=False) for cells, column in zip(found, columns, strict=True)]
    conventions = Conventions.observe(grid, options, scans)
    scanned = zip(found, columns, scans, strict=True)
    return [convert(*each, conventions, learning=False) for each in scanned], conventions


def _without_label(cells: Cells) -> Cells:
    """The cells with the label of a totals row blanked, so that the row still gets its prediction."""
    last = len(cells.as_sent) - 1
    if cells.text is None or any(character.isdigit() for character in cells.cell(last) or ""):
        return cells
    return replace(cells, text=cells.text.clone().scatter(last, None))


def _assemble(converted: list[Converted], notes: list[Note], fix: str) -> Table:
    if unread := [each.unread for each in converted if each.unread]:
        raise InvalidCells(unread, fix)
    frame = pl.DataFrame({each.column.name: each.series for each in converted})
    return Table(frame, [each.column for each in converted], notes)
