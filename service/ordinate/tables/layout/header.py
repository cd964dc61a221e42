"""Which of the lines above the block names its columns, and where its rows start."""

from collections.abc import Sequence
from dataclasses import dataclass

from ordinate.schemas.common import Note
from ordinate.tables.columns import match_key
from ordinate.tables.errors import Unreadable
from ordinate.tables.grid import Wanted, tidy_names
from ordinate.tables.layout.extra_tables import left_out, refuse_table_above
from ordinate.tables.layout.first_row import first_row
from ordinate.tables.layout.header_lines import is_rule, is_scale, is_units, numbers_are_names
from ordinate.tables.layout.names import column_names
from ordinate.tables.layout.typed_rows import Block, Record, commonest_width, is_value


@dataclass(frozen=True)
class Layout:
    """The columns' names, and the line at which the rows start. `named` marks the names from the file."""

    block: Block
    header: Record | None
    names: list[str]
    named: list[bool]
    first_line: int
    notes: list[Note]


def find_layout(records: Sequence[Record], wanted: Wanted, *, spaced: bool = False) -> Layout:
    """`spaced` says that spaces separate the cells, so that any prose has several."""
    options = wanted.options
    if not records:
        raise Unreadable("The file is empty.", code="empty_table")
    first_line = options.first_line or (options.header_line or 0) + 1
    block = Block(records, first_line, [text for text in options.missing or () if isinstance(text, str)])
    top = block.top()
    header = _find_header(block, top, wanted, spaced)
    if header is None:
        return _without_header(block, top, wanted)
    return _with_header(block, header, top, wanted, spaced)


def _find_header(block: Block, top: int, wanted: Wanted, spaced: bool) -> int | None:
    options = wanted.options
    if options.header is False:
        return None
    if options.header_line:
        return _at_line(block, options.header_line)
    header = _by_names(block, wanted) if wanted.predicting and not options.first_line else None
    if header is None and block.typed:
        header = _by_types(block, top, spaced)
    if header is None and (options.header or not block.typed):
        return _first_full(block, 0)
    return header


def _at_line(block: Block, line: int) -> int:
    for at, record in enumerate(block.records):
        if record.line <= line < record.next_line:
            return at
    raise Unreadable(
        f"`header_line` is {line}, but that line is empty or past the end.", options=["header_line"]
    )


def _first_full(block: Block, start: int) -> int:
    later = range(start, len(block.records))
    return next((at for at in later if block.is_full(block.records[at]) and not _is_remark(block, at)), start)


def _is_remark(block: Block, at: int) -> bool:
    """Whether a record is a comment, and not a header that starts with a name such as `# rooms`."""
    record = block.records[at]
    return record.is_comment and not (len(record.cells) == len(record.filled) == block.width > 1)


def _by_names(block: Block, wanted: Wanted) -> int | None:
    """The first full record that holds all of a model's columns, or else most of them."""
    best, most = None, len(wanted.names) // 2
    for at, record in enumerate(block.records[: block.core.stop or None]):
        found = len(wanted.names.intersection(map(match_key, record.cells)))
        if found > most and block.is_full(record):
            best, most = at, found
        if most == len(wanted.names):
            break
    return best


def _by_types(block: Block, top: int, spaced: bool) -> int | None:
    """The line that names most columns, in the paragraph of text that is nearest above the rows."""
    lines = _nearest_paragraph(block, top)
    counts = {at: _count_names(block, block.records[at]) for at in lines}
    first = next((at for at in range(top, block.run.stop) if _starts_rows(block, at)), None)

    def named_columns(at: int) -> int:
        """A first column of row labels often has no name, and needs none."""
        return counts[at] if block.records[at].has_first_cell else counts[at] + 1

    # Where no line names every column, the names may be in what looks like the first row.
    if first is not None and all(named_columns(at) < block.fill for at in counts):
        record = block.records[first]
        if block.fit(record).words or numbers_are_names(block, record, block.rows_after(first)):
            counts[first] = len(set(record.filled))
    if spaced:
        counts = {at: min(count, block.fill) for at, count in counts.items()}
    # Among prose or settings such as `Operator,Ann`, a line has the right number of words by chance.
    by_chance = spaced or block.width == len(block.typed) == 2
    last = max((at for at in range(top) if not _is_rule_or_units(block, at)), default=None)

    def rank(at: int) -> tuple[int, ...]:
        record = block.records[at]
        fits = not record.has_cells_after(block.width)
        is_last = at == last and (by_chance or record.is_comment)
        return min(named_columns(at), block.width), fits, counts[at], not record.is_comment, is_last, -at

    return max(counts, key=rank, default=None)


def _starts_rows(block: Block, at: int) -> bool:
    record = block.records[at]
    return block.is_full(record) and bool(block.fit(record).values) and not record.is_comment


def _count_names(block: Block, record: Record) -> int:
    return len(set(record.filled) - {cell for cell in block.fit(record).values if cell[-1].isdigit()})


def _is_rule_or_units(block: Block, at: int) -> bool:
    """Whether a record is a rule, a bare comment mark, or the units of the line above it."""
    record = block.records[at]
    if is_rule(record) or record.filled == ["#"]:
        return True
    return not block.opens_paragraph(at) and len(block.records[at - 1].filled) > 1 and is_units(block, record)


def _nearest_paragraph(block: Block, top: int) -> list[int]:
    """The lines that could be names, up to the first paragraph that has a line about as full as a row.

    A line of one cell counts only if there is no other.
    """
    lines: list[int] = []
    lone: list[int] = []
    for at in reversed(range(top)):
        record = block.records[at]
        if block.is_row(record) and record.has_first_cell and (lines or lone):
            break
        if _could_be_names(block, at):
            is_lone = len(record.filled) == 1 and record.has_first_cell and block.width > 1
            (lone if is_lone else lines).append(at)
        if block.opens_paragraph(at) and any(len(block.records[n].filled) >= block.fill - 1 for n in lines):
            break
    return lines or lone[:1]


def _could_be_names(block: Block, at: int) -> bool:
    record = block.records[at]
    if _is_rule_or_units(block, at) or (_is_remark(block, at) and len(record.filled) < 3):
        return False
    return block.is_full(record) and bool(block.fit(record).words)


def _without_header(block: Block, top: int, wanted: Wanted) -> Layout:
    options = wanted.options
    has_titles = not all(map(block.is_full, block.records[: top + 1]))
    every_line = options.header is False and (wanted.predicting or not has_titles)
    start = 0 if every_line else _first_full(block, top)
    first_line = options.first_line or block.records[start].line
    if not options.first_line:
        refuse_table_above(block, start)
    message = "The first row holds values, not names, so the columns are column_1, column_2... See `header`."
    above = [record for record in block.records if record.line < first_line]
    notes = [*left_out("title_rows", above, "above the table"), Note(code="no_header", message=message)]
    names = [f"column_{at + 1}" for at in range(block.width)]
    return Layout(block, None, names, [False] * block.width, first_line, notes)


def _with_header(block: Block, at: int, top: int, wanted: Wanted, spaced: bool) -> Layout:
    options, header = wanted.options, block.records[at]
    start = first_row(block, at, top, wanted)
    first_line = options.first_line or 0
    if first_line <= header.line:
        first_line = block.records[start - 1].next_line
    if not (options.header_line or options.first_line):
        refuse_table_above(block, at)
    names, used = column_names(block, at, start, wanted, spaced)
    unused = [record for record in block.records if record.line < first_line and record not in used]
    notes = [
        *left_out("title_rows", [each for each in unused if each.line < header.line], "above the table"),
        *left_out("units_row", [each for each in unused if each.line > header.line], "under the header"),
    ]
    if is_scale(block, header, block.rows_after(at)):
        message = "The first row is a scale of evenly spaced numbers, so it gives the names. See `header`."
        notes.append(Note(code="numeric_header", message=message))
    if _has_row_names(block.rows_after(start - 1) or block.records[start:], len(names)):
        names.insert(0, "rownames")
        message = "The header is one field short, so each row's first field is taken as its name."
        notes.append(Note(code="row_names", column="rownames", message=message))
    return Layout(block, header, tidy_names(names), [bool(name.strip()) for name in names], first_line, notes)


def _has_row_names(rows: Sequence[Record], named: int) -> bool:
    """Whether rows with one field more than the header start with a name, as R writes them."""
    if commonest_width(rows) != named + 1:
        return False
    firsts = [row.cells[0].strip() for row in rows]
    if not any(row.has_cells_after(named) for row in rows) or len(set(firsts)) < len(firsts):
        return False
    # In one or two rows, a number split at its decimal comma is as likely a cause.
    return len(rows) > 2 or not is_value(firsts[0]) or firsts[0] in ("0", "1")
