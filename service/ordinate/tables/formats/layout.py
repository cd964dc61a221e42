"""Where the header is, among the first records of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from ordinate.schemas.common import Note
from ordinate.tables.cells.blanks import is_missing
from ordinate.tables.cells.numbers import is_unit, possible_marks
from ordinate.tables.cells.times import looks_like_time
from ordinate.tables.columns import match_key, quote
from ordinate.tables.grid import Wanted, tidy_names

HEAD_RECORDS = 100
_JUDGED_COLUMNS = 40
_JUDGED_ROWS = 8
_MOST_DETAILS = 30
_YEARS = range(1800, 2200)
_RULE = re.compile(r"[-=+:| ]*(--|==)[-=+:| ]*")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]|(in|en) .+|units?|unités?", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3}")

Record = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The columns' names, and the record at which the rows start."""

    names: list[str]
    start: int
    named: list[bool]
    notes: list[Note] = field(default_factory=list)
    headerless_width: int | None = None


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Whether a short, stripped cell looks like a number or a time, as a name seldom does."""
    return not _WORD.search(cell) if possible_marks(cell) else looks_like_time(cell)


def commonest_width(records: Sequence[Record]) -> int:
    """The usual number of fields; of two that are as usual, the later."""
    return Counter(map(len, reversed(records))).most_common(1)[0][0] if records else 0


class _Head:
    """The first records, and what the later of them show of the columns."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.used = [at for at, record in enumerate(records) if any(map(str.strip, record))]
        later = [records[at] for at in self.used[len(self.used) // 2 :]]
        self.width = commonest_width([records[at] for at in self.used[1:]] or later)
        self._later = ([record for record in later if len(record) == self.width] or later)[-_JUDGED_ROWS:]
        fills = sorted(len(_filled(record)) for record in self._later)
        self.fill = fills[len(fills) // 2] if fills else 0

    @cached_property
    def valued(self) -> list[int]:
        """The columns that hold numbers or times."""
        return [at for at in range(min(self.width, _JUDGED_COLUMNS)) if self._holds_values(self.below(at))]

    def below(self, at: int) -> list[str]:
        return [
            cell for record in self._later if at < len(record) and not is_missing(cell := record[at].strip())
        ]

    @staticmethod
    def _holds_values(cells: list[str]) -> bool:
        return bool(cells) and 2 * sum(is_value(cell[:64]) for cell in cells) >= len(cells)

    def split(self, at: int) -> tuple[list[str], list[str]]:
        """A record's cells in the valued columns: the values, and the words."""
        record = self.records[at]
        values, words = list[str](), list[str]()
        for column in self.valued:
            if column < len(record) and not is_missing(cell := record[column].strip()[:64]):
                # Above a column of numbers, a month is a name.
                alike = bool(possible_marks(cell)) or not all(map(possible_marks, self.below(column)))
                (values if alike and is_value(cell) else words).append(cell)
        return values, words

    def is_full(self, at: int) -> bool:
        """Whether a record has about as many cells as a row, which a title has not."""
        record = self.records[at]
        filled = len(_filled(record))
        wide = len(record) >= self.width - 1 and (filled > 1 or self.width == 1 or self.fill <= 2)
        return wide and 2 * filled >= self.fill

    def is_row(self, at: int) -> bool:
        values, words = self.split(at)
        return len(values) > len(words) and self.is_full(at)

    def is_wordy(self, at: int) -> bool:
        return self.is_full(at) and bool(self.split(at)[1])

    def merit(self, at: int) -> int:
        """How many columns a record would name. The first may go unnamed, as row names do."""
        record = self.records[at]
        return min(self.width, len(set(_filled(record))) + (not record[0].strip()))

    def is_units(self, at: int) -> bool:
        """Whether a record is a row of units, or a rule, such as stands under a header."""
        cells = _filled(self.records[at])
        if all(_RULE.fullmatch(cell) for cell in cells):
            return any("---" in cell or "===" in cell for cell in cells)
        values, words = self.split(at)
        units = [cell for cell in cells if cell == "-" or is_unit(cell) or _BRACKETED.fullmatch(cell)]
        return bool(words) and not values and 2 * len(units) > len(cells)


def _filled(record: Record) -> list[str]:
    return [cell for cell in map(str.strip, record) if cell]


def find_layout(records: Sequence[Record], wanted: Wanted) -> Layout:
    """Find the header, leaving out titles above it and units below it."""
    head = _Head(records)
    if not head.used:
        return Layout([], len(records), [])
    told = wanted.options.header
    header = None if told is False else _header_by_names(head, wanted)
    if header is None and told is not False:
        header = _header_by_shape(head)
    first = next(filter(head.is_full, head.used), head.used[0])
    if header is None and not told:
        return _without_header(head, head.used[0] if wanted.predicting and told is False else first)
    return _with_header(head, first if header is None else header)


def _header_by_names(head: _Head, wanted: Wanted) -> int | None:
    """The first record that holds most of the names that the caller expects."""
    for at in head.used if wanted.predicting else ():
        found = wanted.names.intersection(map(match_key, head.records[at]))
        if 2 * len(found) > len(wanted.names) and head.is_full(at):
            return at
    return None


def _header_by_shape(head: _Head) -> int | None:
    """The best of the records that have words where the rows have values."""
    if not head.valued:
        return next(filter(head.is_full, head.used), head.used[0])
    pairs = pairwise([*head.used, head.used[-1]])
    first_row = next((at for at, after in pairs if head.is_row(at) and head.is_row(after)), None)
    above = [at for at in head.used if (first_row is None or at < first_row) and head.is_wordy(at)]
    if first_row is not None and not any(head.merit(at) >= head.width for at in above):
        above += _headers_after_details(head, first_row)
        if not above and _numbers_name_columns(head, first_row):
            return first_row
    return max(above, key=lambda at: _rank(head, at, above[-1]), default=None)


def _headers_after_details(head: _Head, first_row: int) -> list[int]:
    """Lines such as `Exported,2024-01-31` pass for rows, but are narrower than the header or set apart."""
    widest = 0
    for at in head.used[:_MOST_DETAILS]:
        filled = len(_filled(head.records[at]))
        if at > first_row and (filled > widest or at - 1 not in head.used) and head.is_wordy(at):
            return [] if head.split(at)[0] or at == head.used[-1] else [at]
        widest = max(widest, filled)
    return []


def _rank(head: _Head, at: int, last: int) -> tuple[int, ...]:
    """The header fits the rows, has no blank line between it and a rival, and names most columns."""
    record = head.records[at]
    parted = any(later not in head.used for later in range(at, last))
    return (
        len(record) in (head.width, head.width - 1),
        not parted,
        head.merit(at),
        bool(record[-1].strip()),
        -at,
    )


def _numbers_name_columns(head: _Head, at: int) -> bool:
    """Whether a record that looks like a row is a header such as `country,2019,2020` or `0,1,2`."""
    values, words = head.split(at)
    if words:
        return True
    if not all(value.isdecimal() for value in values):
        return False
    numbers = [int(value) for value in values]
    below = [cell for column in head.valued for cell in head.below(column)]
    if all(number in _YEARS for number in numbers):
        return not any(cell.isdecimal() and int(cell[:9]) in _YEARS for cell in below)
    counted = len(numbers) > 1 and numbers == list(range(len(numbers)))
    return counted and (not head.records[at][0].strip() or not any(map(str.isdecimal, below)))


def _skipped_above(head: _Head, start: int) -> list[Note]:
    skipped = [at for at in head.used if at < start]
    if not skipped:
        return []
    example = quote(_filled(head.records[skipped[0]])[0])
    return [
        Note(code="title_rows", message=f"Left out {len(skipped)} line(s) above the table, from {example}.")
    ]


def _without_header(head: _Head, start: int) -> Layout:
    message = "The first row holds values, not names, so the columns are column_1, column_2... See `header`."
    notes = [*_skipped_above(head, start), Note(code="no_header", message=message)]
    return Layout(
        [f"column_{at + 1}" for at in range(head.width)], start, [False] * head.width, notes, head.width
    )


def _with_header(head: _Head, at: int) -> Layout:
    header, notes, start = list(head.records[at]), _skipped_above(head, at), at + 1
    for below in (later for later in head.used if later > at):
        if not head.is_units(below):
            break
        example = quote(_filled(head.records[below])[0])
        notes.append(
            Note(code="units_row", message=f"Left out a row of units under the header, from {example}.")
        )
        start = below + 1
    rows = [head.records[later] for later in head.used if later >= start]
    if commonest_width(rows) == len(header) + 1 and _has_row_names(rows, len(header)):
        header.insert(0, "rownames")
        message = "The header is one field short, so each row's first field is taken as its name."
        notes.append(Note(code="row_names", column="rownames", message=message))
    return Layout(tidy_names(header), start, [bool(name.strip()) for name in header], notes)


def _has_row_names(rows: list[Record], named: int) -> bool:
    """Whether rows with one field more than the header start with a name, as R writes them."""
    firsts = [row[0].strip() for row in rows]
    if not any(_filled(row[named:]) for row in rows) or len(set(firsts)) < len(firsts):
        return False
    # In one or two rows, a number split at its decimal comma is as likely a cause.
    return len(rows) > 2 or not is_value(firsts[0][:64]) or firsts[0] in ("0", "1")
