"""The first records of a text file, and the separator that makes a table of them."""

import re
from dataclasses import dataclass
from itertools import islice

from ordinate.tables.columns import match_key
from ordinate.tables.errors import Unreadable
from ordinate.tables.grid import Wanted
from ordinate.tables.layout.typed_rows import (
    HEAD_RECORDS,
    LINES_OF_HEADER,
    Block,
    Record,
    commonest_width,
    is_value,
)
from ordinate.tables.readers.aligned import align
from ordinate.tables.readers.records import RecordSplitter, line_start, lines_from
from ordinate.tables.types.number_forms import is_unit, multiplies

_SEPARATORS = "\t;|,"
_HEAD_CHARACTERS = 1 << 17
_FEWEST_LINES = 12
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[;,\t]*\r?\n')
_PREAMBLE = re.compile(rb"(?: *\r?\n|#(?:[\s#][^\n]*)?\n)*+")


@dataclass(frozen=True)
class Head:
    """The first records that are not empty."""

    splitter: RecordSplitter
    records: list[Record]


@dataclass(frozen=True)
class _Excerpt:
    """Lines that follow one another from `line` on. `is_cut` if the file has more."""

    line: int
    texts: list[str]
    is_cut: bool


def read_head(data: bytes, wanted: Wanted) -> Head:
    """Split the first lines by each likely separator, and keep the split that makes the best table."""
    told = _SEPARATOR_LINE.match(data)
    excerpts = _excerpts(data, told.end() if told else 0, wanted)
    text = "".join(line for excerpt in excerpts for line in excerpt.texts)
    separators = [told[1].decode()] if told else [each for each in _SEPARATORS if each in text]
    heads = [_split(RecordSplitter(each), excerpts) for each in separators]
    if told or (len(heads) == 1 and separators != ["\t"] and _is_plainly_right(heads[0])):
        return heads[0]
    spaced = []
    if " " in text or "\t" in text:
        spaced = [_split(RecordSplitter(" ", runs), excerpts) for runs in (True, False)]
    first_line = wanted.options.first_line or wanted.options.header_line or 0
    lines = _lines_of_table([*heads, *spaced[:1]], first_line)
    # Only a header without padding shows that two spaces stand for a blank cell.
    even = [head for head in spaced if _is_even(rows := _within(head, lines)) and all(rows[0].cells[1:])]
    if even:
        heads.append(even[0])
    elif spaced and not any(_is_even(_within(head, lines)) for head in heads):
        heads.append(spaced[0])
    heads.append(_split(RecordSplitter(None), excerpts))
    best = max(heads, key=lambda head: _merit(head, _within(head, lines), wanted))
    if not best.splitter.runs:
        return best
    texts = {line: text for each in excerpts for line, text in enumerate(each.texts, each.line)}
    return Head(*align(best.splitter, best.records, texts, first_line))


def _excerpts(data: bytes, start: int, wanted: Wanted) -> list[_Excerpt]:
    """The top of the file, but for a long run of comments; and the lines around `first_line`."""
    preamble = _PREAMBLE.match(data, start)
    comments = data.count(b"\n", start, preamble.end()) if preamble else 0
    separator_lines = 1 if start else 0
    top = wanted.options.header_line or separator_lines + max(1, comments - LINES_OF_HEADER)
    excerpts = [_excerpt(data, top, wanted)]
    end, first_line = top + len(excerpts[0].texts), wanted.options.first_line or 0
    if excerpts[0].is_cut and first_line + LINES_OF_HEADER > end:
        line = max(top, first_line - min(LINES_OF_HEADER, len(excerpts[0].texts) // 2))
        excerpts = [_Excerpt(top, excerpts[0].texts[: line - top], False), _excerpt(data, line, wanted)]
    return excerpts


def _excerpt(data: bytes, line: int, wanted: Wanted) -> _Excerpt:
    lines, texts, size = lines_from(data, line_start(data, line), wanted.limits), [], 0
    for text in islice(lines, HEAD_RECORDS):
        texts.append(text)
        size += len(text)
        if size >= _HEAD_CHARACTERS and len(texts) >= _FEWEST_LINES:
            break
    return _Excerpt(line, texts, next(lines, None) is not None)


def _split(splitter: RecordSplitter, excerpts: list[_Excerpt]) -> Head:
    records: list[Record] = []
    for excerpt in excerpts:
        try:
            found = list(splitter.records(excerpt.texts, excerpt.line))
        except Unreadable:
            continue  # A quote that is open under this separator only.
        # The last record may run on past these lines.
        records += found[:-1] if excerpt.is_cut and len(found) > 1 else found
    return Head(splitter, [record for record in records if any(map(str.strip, record.cells))])


def _lines_of_table(heads: list[Head], first_line: int) -> range | None:
    """The header and rows, under the split that finds most values in them. Prose would mislead."""
    best, most = None, 0
    for head in heads:
        run = Block(head.records, first_line).run
        rows = head.records[max(0, run.start - 1) : run.stop]
        found = sum(len(cell) for row in rows[-_FEWEST_LINES:] for cell in row.cells[:30] if is_value(cell))
        if found > most and len(run) > 2:
            best, most = range(rows[0].line, rows[-1].next_line), found
    return best


def _within(head: Head, lines: range | None) -> list[Record]:
    records = [record for record in head.records if lines is None or record.line in lines]
    return [record for record in records if not record.is_comment] or records


def _is_even(records: list[Record]) -> bool:
    widths = {len(record.cells) for record in records}
    return len(widths) == 1 and min(widths) > 1


def _is_plainly_right(head: Head) -> bool:
    """Whether a split is even, and has not torn numbers between spaces apart at their decimal commas."""
    if not _is_even(head.records):
        return False
    spaced = (head.splitter.separator or "").join(head.records[-1].cells).split()
    return len(spaced) < 2 or not all(map(is_value, spaced))


def _merit(head: Head, records: list[Record], wanted: Wanted) -> tuple[bool, float]:
    """A good split finds the expected names, gives records of one width, and leaves clean values."""
    width, separator = commonest_width(records), head.splitter.separator
    if separator and width <= 1:
        return False, -1.0
    if not separator and not (records and _is_one_column(records)):
        return False, -0.5
    named = wanted.predicting and any(
        wanted.names.issubset(map(match_key, record.cells)) for record in head.records[:10]
    )
    # R leaves the row names out of the header.
    has_row_names = len(records[0].cells) == width - 1 > 1
    even = sum(len(record.cells) == width for record in records) + 0.75 * has_row_names
    cells = [cell.strip()[:64] for record in (records[1:] or records)[-8:] for cell in record.cells[:30]]
    clean = sum(len(cell) for cell in cells if is_value(cell)) / (sum(map(len, cells)) or 1)
    if separator is None and _has_word_for_each_name(records):
        clean = 0
    # Spaces also split prose and "1 299,50", so they must do clearly better than a true separator.
    doubt = {" ": 0.2, None: 0.21}.get(separator, 0.0)
    # A comma also splits cells such as 1,5 and 2,4-D, and then the name above them stays whole.
    if len(records[0].cells) == 1 < width and not records[0].has_values:
        doubt += 0.25
    return named, even / len(records) + clean - doubt


def _has_word_for_each_name(records: list[Record]) -> bool:
    """Whether lines such as `10 A` under `count spray` are several cells, and not a number with a unit."""
    header, *rows = (record.cells[0].split() for record in records)
    if len(header) < 2 or records[0].has_values or any(len(row) != len(header) for row in rows):
        return False
    return any(word.isalpha() and not (is_unit(word) or multiplies(word)) for row in rows for word in row[1:])


def _is_one_column(records: list[Record]) -> bool:
    """Whether no line has a separator, nor a value among other words where the header has several."""
    cells = [record.cells[0].strip() for record in records]
    if " " in cells[0] and all("  " in cell and is_value(cell.split()[-1]) for cell in cells[1:] or [""]):
        return False
    return all(is_value(cell) or not any(each in cell for each in _SEPARATORS) for cell in cells)
