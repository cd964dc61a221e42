"""What stands beside a table: empty columns, remarks, or another table."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from ordinate.arrays import Mask
from ordinate.formatting import quote
from ordinate.tables.grid import Grid, Wanted
from ordinate.tables.layout.extra_tables import SeveralTables
from ordinate.tables.layout.header import Layout
from ordinate.tables.layout.typed_rows import FIRST_YEAR, LAST_YEAR, NUMBER, is_value

_FEWEST_ROWS = 2
_SAMPLED_CELLS = 20


def without_side_columns(grid: Grid, layout: Layout, wanted: Wanted) -> Grid:
    """Empty columns without a name part the others into groups: the table, remarks, or another table."""
    if all(layout.named):
        return grid
    filled = [~cells.blank() for cells in grid.columns]
    asked = [wanted.requires(cells.name) for cells in grid.columns]
    used = [at for at, named in enumerate(layout.named) if named or asked[at] or filled[at].any()]
    remarks: list[int] = []
    if layout.header and any(layout.named):
        runs = groupby(enumerate(used), key=lambda pair: pair[1] - pair[0])
        groups = [[at for _, at in run] for _, run in runs]
        main = max(groups, key=lambda group: sum(filled[at].sum() + layout.named[at] for at in group))
        last_named = max((at for at in main if layout.named[at]), default=main[-1])
        sides = [group for group in groups if group is not main] + [[at] for at in main if at > last_named]
        for side in sides:
            if not any(asked[at] for at in side) and _is_remarks(grid, side, filled):
                remarks += side
        if not (wanted.predicting or wanted.options.header_line):
            _refuse_table_beside(grid, layout, [each for each in groups if each[0] not in remarks], filled)
    kept = [at for at in used if at not in remarks]
    written = next((at for at in remarks if filled[at].any()), None)
    if written is not None:
        example = quote(grid.columns[written].cell(int(filled[written].argmax())) or "")
        grid = grid.noting("side_notes", f"Left out remarks beside the table, such as {example}.")
        if not wanted.predicting:
            grid = grid.take(_any_filled(kept, filled))
    return replace(grid, columns=[grid.columns[at] for at in kept])


def _any_filled(group: list[int], filled: list[Mask]) -> Mask:
    return np.asarray(np.logical_or.reduce([filled[at] for at in group]))


def _is_remarks(grid: Grid, group: list[int], filled: list[Mask]) -> bool:
    """Whether some columns are mostly blank, and have too few values to be a table."""
    rows = np.flatnonzero(_any_filled(group, filled))
    if 2 * len(rows) > grid.row_count:
        return False
    cells = ([grid.columns[at].cell(row) or "" for at in group] for row in rows[:_SAMPLED_CELLS].tolist())
    valued = sum(any(map(is_value, row)) for row in cells)
    return valued < (_FEWEST_ROWS if len(group) > 1 else 1)


def _refuse_table_beside(grid: Grid, layout: Layout, groups: list[list[int]], filled: list[Mask]) -> None:
    """A later group belongs to the same table only if it holds more numbers for the first group's rows."""
    assert layout.header is not None
    first, types = groups[0], layout.block.types
    is_labelled = any(types[at : at + 1] != NUMBER for at in first) or _holds_years(grid, first[0])
    height = _height(first, filled)
    for group in groups[1:]:
        is_numbers = all(types[at : at + 1] in (NUMBER, "") for at in group)
        has_own_labels = grid.names[group[0]] == grid.names[first[0]] or _holds_years(grid, group[0])
        goes_on = is_labelled and is_numbers and not has_own_labels and _height(group, filled) == height
        if len(group) > 1 and len(first) > 1 and not goes_on:
            raise SeveralTables(
                f"Two tables seem to stand side by side at line {layout.header.line}: an empty column parts "
                f"{quote(grid.names[first[-1]])} from {quote(grid.names[group[0]])}. Put each in a file or "
                f"sheet of its own. If they are one table, give `header_line` as {layout.header.line}.",
                [layout.header],
            )


def _height(group: list[int], filled: list[Mask]) -> int:
    return int(np.flatnonzero(_any_filled(group, filled)).max(initial=0))


def _holds_years(grid: Grid, at: int) -> bool:
    years = grid.columns[at].as_sent.cast(float, strict=False).drop_nulls()
    return len(years) > 0 and bool((years.is_between(FIRST_YEAR, LAST_YEAR) & (years == years.floor())).all())
