"""A second table, above or below the one that was found. Nothing says which of them is meant."""

from itertools import groupby, pairwise

from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.tables.layout.outline import Outline, Record, filled_cells, is_value

_DETAIL = (False, True)
_MANY_ROWS = 5
_JUDGED_CELLS = 40


class SeveralTables(InvalidInput):
    """Two tables, one under the other."""

    code = "several_tables"

    def __init__(self, second: Record) -> None:
        super().__init__(
            f"A second table seems to start at the line {quote(' '.join(filled_cells(second)))}. Keep one "
            "table and delete the other lines, or delete that line alone if the same table goes on."
        )


def refuse_table_above(head: Outline, start: int) -> None:
    """Raise if what stands above record `start` has rows, rather than a title and export details."""
    if head.records[start] in head.records[:start]:
        raise SeveralTables(head.records[start])
    names = 0  # How many names the line before has, if it could be a header.
    for shape, run in groupby(filter(None, map(_shape, head.records[:start]))):
        headed, count = names == len(shape), len(list(run))
        if shape == _DETAIL:  # `Rows,3` is a detail, unless many such lines have a header.
            is_table = headed and count >= _MANY_ROWS
        else:
            is_table = len(shape) > 1 and any(shape) and count >= (2 if headed else _MANY_ROWS)
        if is_table:
            raise SeveralTables(head.records[start])
        # Several lines such as `Operator,Ann` are details too.
        names = len(shape) if not any(shape) and (count == 1 or len(shape) > len(_DETAIL)) else 0


def _shape(record: Record) -> tuple[bool, ...]:
    """Which of a record's filled cells are values. A comment has none."""
    cells = filled_cells(record)[:_JUDGED_CELLS]
    return () if cells and cells[0].startswith("#") else tuple(is_value(cell[:64]) for cell in cells)


def refuse_table_below(head: Outline, header: int, start: int) -> None:
    """Raise if the header comes again, or a gap is followed by other names with rows under them."""
    rows = [at for at in head.used if at >= start]
    gaps = [after for at, after in pairwise(rows) if after > at + 1]
    for at in rows if head.valued else ():
        if head.records[at] == head.records[header] and head.is_wordy(at):
            raise SeveralTables(head.records[at])
    for gap in gaps if 4 * len(gaps) < len(rows) else ():  # Some files have a gap after every row.
        at = gap + (len(filled_cells(head.records[gap])) == 1)  # Past a title.
        shapes = [_shape(record) for record in head.records[at : at + 3]]
        if len(shapes) == 3 and all(map(any, shapes[1:])) and _names_columns(head, at):
            raise SeveralTables(head.records[at])


def _names_columns(head: Outline, at: int) -> bool:
    values, words = head.split(at)
    if values:
        return len(set(values)) > 1 and head.has_years(at)
    return bool(words) and len(set(filled_cells(head.records[at]))) > 1
