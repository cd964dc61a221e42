"""Where the header is, among the first records of a file or sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ordinate.formatting import quote
from ordinate.schemas.common import Note
from ordinate.tables.columns import match_key
from ordinate.tables.grid import Wanted, tidy_names
from ordinate.tables.layout.extra_tables import refuse_table_above, refuse_table_below
from ordinate.tables.layout.outline import Outline, Record, commonest_width, filled_cells, is_value

_MOST_DETAILS = 30
_NUMBER = re.compile(r"(-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?) ?[a-zµ]{0,2}")
_LONG_SCALE = 6
_SCALE_COLUMNS = 20
_FAR = 5


@dataclass(frozen=True)
class Layout:
    """The columns' names, and the record at which the rows start."""

    names: list[str]
    start: int
    named: list[bool]
    notes: list[Note] = field(default_factory=list)
    headerless_width: int | None = None


def find_layout(records: Sequence[Record], wanted: Wanted) -> Layout:
    """Find the header, leaving out titles above it and units below it."""
    head = Outline(records)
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


def _header_by_names(head: Outline, wanted: Wanted) -> int | None:
    """The first record that holds most of the names that the caller expects."""
    for at in head.used if wanted.predicting else ():
        found = wanted.names.intersection(map(match_key, head.records[at]))
        if 2 * len(found) > len(wanted.names) and head.is_full(at):
            return at
    return None


def _header_by_shape(head: Outline) -> int | None:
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


def _headers_after_details(head: Outline, first_row: int) -> list[int]:
    """Lines such as `Exported,2024-01-31` pass for rows, but are narrower than the header or set apart."""
    widest = 0
    for at in head.used[:_MOST_DETAILS]:
        filled = len(filled_cells(head.records[at]))
        if at > first_row and (filled > widest or at - 1 not in head.used) and head.is_wordy(at):
            return [] if head.split(at)[0] or at == head.used[-1] else [at]
        widest = max(widest, filled)
    return []


def _rank(head: Outline, at: int, last: int) -> tuple[int, ...]:
    """The header fits the rows, has no blank line between it and a rival, and names most columns."""
    record = head.records[at]
    parted = any(later not in head.used for later in range(at, last))
    return (
        len(record) in (head.width, head.width - 1),
        not parted,
        not _is_units_of_last(head, at),
        head.merit(at),
        bool(record[-1].strip()),
        -at,
    )


def _is_units_of_last(head: Outline, at: int) -> bool:
    """Whether a record gives the units of a line of names just above it."""
    return at > 0 and len(filled_cells(head.records[at - 1])) >= head.width and head.is_units(at)


def _numbers_name_columns(head: Outline, at: int) -> bool:
    """Whether a record that looks like a row is a header such as `country,2019,2020` or `0,1,2`."""
    values, words = head.split(at)
    if words or head.has_years(at) or _is_scale(head, at):
        return True
    if not all(value.isdecimal() for value in values):
        return False
    numbers = [int(value) for value in values]
    below = [cell for column in head.valued for cell in head.below(column)]
    counted = len(numbers) > 1 and numbers == list(range(len(numbers)))
    return counted and (not head.records[at][0].strip() or not any(map(str.isdecimal, below)))


def _is_scale(head: Outline, at: int) -> bool:
    """Whether a record is a scale such as wavelengths: even steps, unlike the rows or far above them."""
    scale = _numbers(head, at)
    if len(scale) < min(len(head.valued), _SCALE_COLUMNS) or not _has_even_steps(scale):
        return False
    rows = [numbers for later in head.used if later > at and (numbers := _numbers(head, later))]
    if len(rows) < 2:
        return False
    if len(scale) >= _LONG_SCALE and not any(map(_has_even_steps, rows)):
        return True
    low, high = min(map(min, rows)), max(map(max, rows))
    return min(scale) - high > _FAR * (high - low)


def _numbers(head: Outline, at: int) -> list[float]:
    cells = (
        head.records[at][column] for column in head.valued[:_SCALE_COLUMNS] if column < len(head.records[at])
    )
    return [float(found[1].replace(",", ".")) for cell in cells if (found := _NUMBER.fullmatch(cell.strip()))]


def _has_even_steps(numbers: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(numbers)]
    return bool(steps) and steps[0] != 0 and all(0.75 < step / steps[0] < 1.25 for step in steps)


def _skipped_above(head: Outline, start: int) -> list[Note]:
    refuse_table_above(head, start)
    skipped = [at for at in head.used if at < start]
    if not skipped:
        return []
    example = quote(filled_cells(head.records[skipped[0]])[0])
    return [
        Note(code="title_rows", message=f"Left out {len(skipped)} line(s) above the table, from {example}.")
    ]


def _without_header(head: Outline, start: int) -> Layout:
    message = "The first row holds values, not names, so the columns are column_1, column_2... See `header`."
    notes = [*_skipped_above(head, start), Note(code="no_header", message=message)]
    return Layout(
        [f"column_{at + 1}" for at in range(head.width)], start, [False] * head.width, notes, head.width
    )


def _with_header(head: Outline, at: int) -> Layout:
    header, notes, start = list(head.records[at]), _skipped_above(head, at), at + 1
    for below in (later for later in head.used if later > at):
        if not head.is_units(below):
            break
        example = quote(filled_cells(head.records[below])[0])
        notes.append(
            Note(code="units_row", message=f"Left out a row of units under the header, from {example}.")
        )
        start = below + 1
    refuse_table_below(head, at, start)
    if _is_scale(head, at):
        message = "The first row is a scale of evenly spaced numbers, so it gives the names. See `header`."
        notes.append(Note(code="numeric_header", message=message))
    if all(len(name) > 2 and name[0] == name[-1] == "'" for name in header):
        header = [name[1:-1] for name in header]
    rows = [head.records[later] for later in head.used if later >= start]
    if commonest_width(rows) == len(header) + 1 and _has_row_names(rows, len(header)):
        header.insert(0, "rownames")
        message = "The header is one field short, so each row's first field is taken as its name."
        notes.append(Note(code="row_names", column="rownames", message=message))
    return Layout(tidy_names(header), start, [bool(name.strip()) for name in header], notes)


def _has_row_names(rows: list[Record], named: int) -> bool:
    """Whether rows with one field more than the header start with a name, as R writes them."""
    firsts = [row[0].strip() for row in rows]
    if not any(filled_cells(row[named:]) for row in rows) or len(set(firsts)) < len(firsts):
        return False
    # In one or two rows, a number split at its decimal comma is as likely a cause.
    return len(rows) > 2 or not is_value(firsts[0][:64]) or firsts[0] in ("0", "1")
