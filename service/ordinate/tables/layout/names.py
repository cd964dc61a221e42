"""The columns' names, from a header of one line or of several."""

from collections.abc import Sequence

from ordinate.tables.columns import match_key
from ordinate.tables.grid import Wanted, number_repeats, tidy_names
from ordinate.tables.layout.header_lines import is_rule, is_units
from ordinate.tables.layout.typed_rows import Block, Record

_MOST_LINES = 4


def column_names(
    block: Block, header: int, start: int, wanted: Wanted, spaced: bool
) -> tuple[list[str], list[Record]]:
    """The names, and the records that gave them. The rows begin at record `start`.

    Other lines than the header count only where it leaves a column without a name of its own.
    """
    own = block.records[header]
    if wanted.predicting and wanted.names.issubset(map(match_key, number_repeats(tidy_names(own.cells)))):
        return list(own.cells), [own]
    may_be_comment = spaced or (header > 0 and block.records[header - 1].is_comment)
    names = _cleaned(own, may_be_comment)
    lines = [own] if wanted.options.header_line else _header_lines(block, header, start)
    if len(lines) == 1 or _are_distinct(block, names):
        return names, [own]
    padding = [""] * len(names)
    rows = [[*_cleaned(line, may_be_comment), *padding][: len(names)] for line in lines]
    completed = [name or _joined(parts) for name, *parts in zip(names, *rows, strict=True)]
    given = [name for name in completed if name]
    if len(set(given)) == len(given):
        return completed, lines
    group_labels = [_spread(row) for row in rows[:-1]]
    return [_joined(parts) for parts in zip(*group_labels, rows[-1], strict=True)], lines


def _cleaned(record: Record, may_be_comment: bool) -> list[str]:
    names = [cell.strip() for cell in record.cells]
    if may_be_comment:
        names[0] = names[0].removeprefix("#").strip() or names[0]
    if all(len(name) > 2 and name[0] == name[-1] == "'" for name in names):
        return [name[1:-1] for name in names]
    return names


def _are_distinct(block: Block, names: list[str]) -> bool:
    """Whether each column that has cells has a name of its own."""
    filled = {at for row in block.core for at, cell in enumerate(block.records[row].cells) if cell.strip()}
    needed = [name for at, name in enumerate(names) if name or at in filled]
    return all(needed) and len(set(needed)) == len(needed)


def _header_lines(block: Block, header: int, start: int) -> list[Record]:
    """The header, and the lines that touch it and have names for the columns of values."""

    def has_names(at: int) -> bool:
        record = block.records[at]
        is_title = at < header and not record.has_cells_after(1)
        is_prose = record.has_cells_after(block.width) or len(record.cells) < block.width - 1
        values, words = block.fit(record)
        return not (is_title or is_prose or (values and words) or is_rule(record) or is_units(block, record))

    first = last = header
    while last - first + 1 < _MOST_LINES:
        if last + 1 < start and has_names(last + 1):
            last += 1
        elif not block.opens_paragraph(first) and has_names(first - 1):
            first -= 1
        else:
            break
    return list(block.records[first : last + 1])


def _spread(labels: list[str]) -> list[str]:
    """A label over a group of columns is written above the first of them."""
    spread = labels[:2]
    for label in labels[2:]:
        spread.append(label or spread[-1])
    return spread


def _joined(parts: Sequence[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, parts)))
