"""Where the rows start under a header.

A line is left out only on good evidence. If it stays and is no row, its cells are refused.
"""

from ordinate.tables.grid import Wanted
from ordinate.tables.layout.header_lines import has_years, is_rule, is_units
from ordinate.tables.layout.typed_rows import LINES_OF_HEADER, Block


def first_row(block: Block, header: int, top: int, wanted: Wanted) -> int:
    """The index of the first row's record, given those of the header and of the block's top."""
    # A lost row would misalign the predictions, so labels are expected only if training's file had them.
    may_be_labels = wanted.trained_with_labels or not wanted.predicting
    start = top if may_be_labels and _are_labels(block, header + 1, top) else header + 1
    while start < len(block.records) and (
        _is_never_a_row(block, start) or (may_be_labels and _completes_header(block, header, start))
    ):
        start += 1
    return start


def _are_labels(block: Block, start: int, top: int) -> bool:
    """Whether some lines have words over several columns of values, and words that no row has."""
    lines = block.records[start:top]
    if not 0 < len(lines) <= min(LINES_OF_HEADER, 3 * len(block.run)) or sum(map(block.is_row, lines)) > 1:
        return False
    by_line = [block.fit(record).words for record in lines]
    words = [word for each in by_line for word in each]
    in_rows = {word for row in block.rows_after(top - 1) for word in block.fit(row).words}
    return max(map(len, by_line)) > 1 and len(words) > 2 and len(set(words) - in_rows) > 1


def _is_never_a_row(block: Block, at: int) -> bool:
    record = block.records[at]
    values, words = block.fit(record)
    is_long_rule = is_rule(record) and max(map(len, record.filled)) > 1
    return is_long_rule or is_units(block, record) or (record.is_comment and bool(words) and not values)


def _completes_header(block: Block, header: int, at: int) -> bool:
    """Whether a line has only dashes, only the first column's name, or labels for all but that column."""
    names, record = block.records[header], block.records[at]
    values, words = block.fit(record)
    if is_rule(record):
        return True
    if record.has_first_cell:
        return not names.has_first_cell and len(record.filled) == 1 and not record.has_values
    if not all(block.records[row].has_first_cell for row in block.core):
        return False
    if values:
        return len(set(names.filled)) < block.fill and has_years(block, record, block.rows_after(at))
    return bool(words)
