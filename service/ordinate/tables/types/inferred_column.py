"""What is decided of a column, and the type that any text can take: a category."""

from dataclasses import dataclass, replace

from ordinate.formatting import quote
from ordinate.schemas.common import Note
from ordinate.tables.columns import Column, Reading, level_text
from ordinate.tables.grid import Cells
from ordinate.tables.types.convert import Scan
from ordinate.tables.types.levels import MOST_TRUTH_SPELLINGS, learn_truth, near_twins

_COMPARED_LEVELS = 1000


@dataclass(frozen=True)
class Inferred:
    """A column's type, the scan that showed it, and what the user should be told."""

    column: Column
    scan: Scan = None
    note: Note | None = None


def column_note(cells: Cells, code: str, message: str) -> Note:
    return Note(code=code, column=cells.name, message=f"{quote(cells.name)} {message}")


def truth_levels(cells: Cells) -> tuple[str, str] | None:
    text = cells.written().drop_nulls()
    if text.head(1000).n_unique() > MOST_TRUTH_SPELLINGS:
        return None
    return learn_truth(dict(text.alias("cell").value_counts().iter_rows()))


def as_category(cells: Cells, reading: Reading, note: Note | None = None) -> Inferred:
    truth = truth_levels(cells)
    if not (truth or note):
        distinct = cells.written().drop_nulls().unique()
        levels = set(map(level_text, distinct)) if len(distinct) <= _COMPARED_LEVELS else ()
        if twins := near_twins(filter(None, levels)):
            message = f"has both {quote(twins[0])} and {quote(twins[1])}, which are kept as two levels."
            note = column_note(cells, "similar_levels", message)
        if set(levels) - {None} == {"0", "1"}:
            truth = ("0", "1")
    reading = replace(reading, truth=truth, missing_numbers=(), date_format=None, date_order=None)
    return Inferred(Column(cells.name, "category", reading), note=note)
