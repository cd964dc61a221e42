"""The block of rows whose columns keep their types, among the first records of a file or sheet.

Everything else is judged by how it fits that block.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.number_forms import possible_marks
from ordinate.tables.types.time_forms import looks_like_time

HEAD_RECORDS = 400
LINES_OF_HEADER = 20
JUDGED_COLUMNS = 100
FIRST_YEAR, LAST_YEAR = 1800, 2199
COMMENT = re.compile(r"^\s*#(?:[\s#]|$)")
BLANK, NUMBER, TIME, WORD = ".ntw"
_COMPARED_ROWS = 50
_CORE_ROWS = 20
_LONGEST_VALUE = 64
_LETTERS = re.compile(r"[^\W\d_]{3}")
_ONES = bytes.maketrans(b"023456789", b"1" * 9)


@dataclass
class Record:
    """A row of a sheet or a text file that is not empty. A quoted cell may run over several lines."""

    line: int
    next_line: int
    cells: Sequence[str]
    _kinds: str = field(default="", init=False, compare=False)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]

    @property
    def is_comment(self) -> bool:
        return COMMENT.match(self.cells[0]) is not None

    @property
    def has_first_cell(self) -> bool:
        return bool(self.cells[0].strip())

    def has_cells_after(self, count: int) -> bool:
        return any(map(str.strip, self.cells[count:]))

    @property
    def kinds(self) -> str:
        """One letter for each judged cell."""
        if not self._kinds:
            # Cells that differ only in their digits are of one kind, which keeps the cache small.
            judged = self.cells[:JUDGED_COLUMNS]
            shapes = "\0".join(judged).encode().translate(_ONES).split(b"\0", len(judged) - 1)
            self._kinds = "".join([_kind_of_shape(shape[:_LONGEST_VALUE]) for shape in shapes])
        return self._kinds

    @property
    def has_values(self) -> bool:
        return bool(self.kinds.strip(BLANK + WORD)) and not self.is_comment


class RowFit(NamedTuple):
    """A record's cells in the columns of numbers and times: those of the column's type, and the others."""

    values: list[str]
    words: list[str]


@lru_cache(maxsize=4096)
def _kind_of_shape(shape: bytes) -> str:
    return kind_of(shape.decode(errors="ignore"))


def kind_of(cell: str) -> str:
    cell = cell[:_LONGEST_VALUE].strip()
    if is_missing(cell):
        return BLANK
    if possible_marks(cell):
        return WORD if _LETTERS.search(cell) else NUMBER
    return TIME if looks_like_time(cell) else WORD


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a time, as a name seldom does."""
    return kind_of(cell) in (NUMBER, TIME)


def commonest_width(records: Sequence[Record]) -> int:
    """The usual number of fields; of two that are as usual, the later."""
    widths = Counter(len(record.cells) for record in reversed(records))
    return widths.most_common(1)[0][0] if records else 0


class Block:
    """`run` is the stretch of records with most values, and `core` the later part of it, surely rows.

    Both are empty in a table of words. Records before `first_line` are never part of them.
    A usual row has `width` cells, of which `fill` are filled. `typed` lists the columns of numbers or times.
    """

    def __init__(self, records: Sequence[Record], first_line: int = 0, missing: Sequence[str] = ()) -> None:
        self.records = records
        self._missing = {text.lower() for text in missing}
        skipped = sum(record.line < first_line for record in records)
        self.run = _richest_run(records, skipped)
        self.core = self.run[len(self.run) // 2 :][:_CORE_ROWS]
        rows = [records[at] for at in self.core] or records[max(1, skipped) :] or records
        self.width = commonest_width(rows)
        fills = sorted(min(len(row.filled), JUDGED_COLUMNS) for row in rows)
        self.fill = fills[len(rows) // 2] if rows else 0
        wide = (records[at] for at in self.core if len(records[at].cells) >= self.width)
        self.types = _column_types([record.kinds for record in wide])
        self.typed = [column for column, kind in enumerate(self.types) if kind in (NUMBER, TIME)]
        self.double_spaced = len(self.run) > 2 and all(map(self._follows_blank, self.run[1:]))

    def fit(self, record: Record) -> RowFit:
        fit, kinds = RowFit([], []), record.kinds
        for column in self.typed:
            if column < len(kinds) and kinds[column] != BLANK:
                cell = record.cells[column].strip()
                if cell.lower() not in self._missing:
                    # A year may stand among dates, but a date above numbers is a name.
                    fits = kinds[column] in (NUMBER, self.types[column])
                    (fit.values if fits else fit.words).append(cell)
        return fit

    def values_in(self, rows: Sequence[Record]) -> list[str]:
        return [cell for row in rows for cell in self.fit(row).values]

    def is_full(self, record: Record) -> bool:
        """Whether a record has about as many cells as a row, which a title has not."""
        filled = len(record.filled)
        wide = len(record.cells) >= self.width - 1 and (filled > 1 or self.fill <= 2)
        return wide and 2 * filled >= self.fill

    def is_row(self, record: Record) -> bool:
        """Whether a record is full, and keeps the type of every column."""
        values, words = self.fit(record)
        return bool(values) and not words and self.is_full(record) and not record.is_comment

    def is_sure_row(self, record: Record) -> bool:
        """Whether a row has most of its values too, which a setting such as `Rows,3` has not."""
        return self.is_row(record) and 2 * len(self.fit(record).values) > len(self.typed)

    def rows_after(self, at: int) -> list[Record]:
        """Enough of the block below a record to compare it with."""
        return list(self.records[at + 1 : self.run.stop][:_COMPARED_ROWS])

    def opens_paragraph(self, at: int) -> bool:
        if at == 0 or self.records[at - 1].filled == ["#"]:
            return True
        return self._follows_blank(at) and not self.double_spaced

    def top(self) -> int:
        """The index of the block's first record. Rows with bad cells are part of the block."""
        usual = {self.records[at].kinds for at in self.core if not self.fit(self.records[at]).words}
        above = (at for at in reversed(range(self.core.start)) if self.records[at].kinds not in usual)
        return next((at + 1 for at in above if self._is_above_rows(at)), 0)

    def _is_above_rows(self, at: int) -> bool:
        values, words = self.fit(self.records[at])
        if not words or (values and len(words) <= len(values) and not self.opens_paragraph(at + 1)):
            return False
        rows = self._count_rows_above(at)
        # Names may stand under one line of numbers, such as years.
        return rows == 0 or (rows == 1 and len(set(words)) > max(1, len(values)))

    def _count_rows_above(self, at: int) -> int:
        """Within the same paragraph, and up to two."""
        count = 0
        while count < 2 and not self.opens_paragraph(at):
            at -= 1
            count += self.is_sure_row(self.records[at])
        return count

    def _follows_blank(self, at: int) -> bool:
        return self.records[at].line > self.records[at - 1].next_line


def _richest_run(records: Sequence[Record], start: int) -> range:
    counts = [0 if record.is_comment else _count_values(record.kinds) for record in records[start:]]
    best, most = range(0), 0.0
    for has_values, group in groupby(counts, key=bool):
        run = list(group)
        # Long rows outweigh any list of settings.
        weight = sum(count**2 for count in run) * min(1, _CORE_ROWS / len(run))
        if has_values and weight >= most:
            best, most = range(start, start + len(run)), weight
        start += len(run)
    return best


def _count_values(kinds: str) -> int:
    return kinds.count(NUMBER) + kinds.count(TIME)


def _column_types(rows: list[str]) -> str:
    """The commonest kind in each column."""
    types = ""
    for column in map("".join, zip(*rows, strict=False)):
        if not column.strip(BLANK):
            types += BLANK
        elif column.count(WORD) > _count_values(column):
            types += WORD
        else:
            types += TIME if TIME in column else NUMBER
    return types
