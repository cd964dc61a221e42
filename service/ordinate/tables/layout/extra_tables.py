"""What is left out around a table: decoration, which gets a note, or another table, which is refused."""

import re
from collections.abc import Sequence
from itertools import groupby

from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import quote
from ordinate.schemas.common import Note
from ordinate.tables.layout.header_lines import has_years
from ordinate.tables.layout.typed_rows import NUMBER, TIME, WORD, Block, Record

LINE_OPTIONS = ("header_line", "first_line", "last_line")
_MANY_ROWS = 5
_SETTING_SHAPE = (False, True)  # A word, and then a value.
_SETTING = re.compile(
    r"(?i)[:=]$|^(?:lat|lon|latitude|longitude|elevation|altitude|version|serial|operator|interval|gain)\b"
)


class SeveralTables(InvalidInput):
    """Nothing says which of two tables is meant."""

    code = "several_tables"

    def __init__(self, cause: str, starts: Sequence[Record]) -> None:
        entries = [ErrorEntry("A table starts here.", line=each.line, cell=shown(each)) for each in starts]
        super().__init__(cause, entries, options=LINE_OPTIONS)


def shown(record: Record) -> str:
    return " ".join(record.filled)[:200]


def one_under_another(first: Record, second: Record) -> SeveralTables:
    return SeveralTables(
        f"A table starts at line {first.line}, {quote(shown(first))}, and a second table seems to start at "
        f"line {second.line}, {quote(shown(second))}. Choose one with `header_line`, `first_line` and "
        "`last_line`. If the same table goes on, delete that line.",
        [first, second],
    )


def left_out(code: str, records: Sequence[Record], where: str) -> list[Note]:
    """The note on some lines of decoration, if there are any."""
    if not records:
        return []
    first, last = records[0].line, records[-1].line
    lines = f"line {first}" if first == last else f"lines {first} to {last}"
    return [Note(code=code, message=f"Left out {lines} {where}, from {quote(shown(records[0]))}.")]


def refuse_table_above(block: Block, start: int) -> None:
    """Raise if what stands above record `start` is a table, and not only titles and settings."""
    own, paragraphs = block.records[start], list[list[Record]]()
    for at, record in enumerate(block.records[:start]):
        if record.cells == own.cells and any(each.has_values for each in block.records[at + 1 : start]):
            raise one_under_another(record, own)
        if block.opens_paragraph(at):
            paragraphs.append([])
        if len(record.filled) > 1 and not record.is_comment:
            paragraphs[-1].append(record)
    for paragraph in paragraphs:
        if _is_table(block, paragraph):
            raise one_under_another(paragraph[0], own)


def _is_table(block: Block, paragraph: list[Record]) -> bool:
    if block.fill > 2 and sum(len(each.filled) > 2 and block.is_sure_row(each) for each in paragraph) > 2:
        return True
    runs = [(shape, list(run)) for shape, run in groupby(paragraph, _shape)]
    if len(runs) < 2 or not _are_names_and_row(runs[0][0], runs[1][0]):
        return any(len(run) >= _MANY_ROWS and any(shape) and shape != _SETTING_SHAPE for shape, run in runs)
    (_, names), (row_shape, rows), *others = runs
    if len(names[0].filled) > 2:
        return len(rows) > 1 or (block.is_row(rows[0]) and len(rows[0].filled) == block.fill)
    # Settings such as `Operator,Ann` and `Gain,5` also come in pairs, but in no order.
    if others or len(names) > 1 or any(_SETTING.search(row.filled[0]) for row in paragraph):
        return False
    return len(rows) > 1 or all(row_shape)


def _are_names_and_row(upper: tuple[bool, ...], lower: tuple[bool, ...]) -> bool:
    return len(upper) == len(lower) and any(lower) and not any(upper)


def _shape(record: Record) -> tuple[bool, ...]:
    """Which of a record's filled cells are values."""
    cells = zip(record.kinds, record.cells, strict=False)
    return tuple(kind != WORD for kind, cell in cells if cell.strip())


def starts_table(block: Block, record: Record, below: list[Record]) -> bool:
    """Whether a record that follows a gap has names, with rows of their own under them."""
    rows = [row for row in below if len(row.filled) > 1 and row.has_values]
    if len(rows) < 2 or len(set(record.filled)) < 2 or record.is_comment:
        return False
    if NUMBER in record.kinds or TIME in record.kinds:
        return len(set(block.fit(record).values)) > 1 and has_years(block, record, rows)
    return bool(block.fit(record).words)
