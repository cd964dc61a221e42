"""The first records of a text file, and the separator that makes a table of them."""

import re
from dataclasses import dataclass
from itertools import accumulate, islice

from ordinate.tables.columns import match_key
from ordinate.tables.grid import Wanted
from ordinate.tables.layout.outline import HEAD_RECORDS, commonest_width, is_value
from ordinate.tables.readers.records import Splitter, csv_errors, lines_from

_SEPARATORS = "\t;|,"
_HEAD_BYTES = 1 << 17
_FEWEST_LINES = 12
_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[;,\t]*[\r\n]+')
# Blank lines, and every comment but the last, which may be the header.
_PREAMBLE = re.compile(rb"(?:[ ]*(?:\r\n?|\n)|#[ #\r\n][^\n]*\n(?=#[ #\r\n]))*+")


@dataclass(frozen=True)
class Head:
    """The first records. `offsets` has the byte at which each starts, and where the last ends."""

    splitter: Splitter
    records: list[list[str]]
    offsets: list[int]


def read_head(data: bytes, wanted: Wanted) -> Head:
    """Split the first lines by each likely separator, and keep the split that makes the best table."""
    told = _SEPARATOR_LINE.match(data)
    preamble = _PREAMBLE.match(data, told.end() if told else 0)
    lines, offsets = _first_lines(data, preamble.end() if preamble else 0)
    text = "".join(lines)
    candidates = [told[1].decode()] if told else [each for each in _SEPARATORS if each in text]
    heads = [_split(Splitter(each), lines, offsets, data) for each in candidates]
    if len(heads) == 1 and (
        told or (candidates != ["\t"] and _is_even(heads[0]) and not _has_spaced_values(heads[0]))
    ):
        return heads[0]
    if " " in text or "\t" in text:
        spaced = [_split(Splitter(" ", runs), lines, offsets, data) for runs in (True, False)]
        even = [head for head in spaced if _is_even(head)][:1]
        heads += even if even or any(map(_is_even, heads)) else spaced
    heads.append(_split(Splitter(None), lines, offsets, data))
    return max(heads, key=lambda head: _merit(head, wanted))


def _first_lines(data: bytes, start: int) -> tuple[list[str], list[int]]:
    lines: list[bytes] = []
    size = 0
    for line in islice(lines_from(data, start), HEAD_RECORDS):
        lines.append(line)
        size += len(line)
        if size >= _HEAD_BYTES and len(lines) >= _FEWEST_LINES:
            break
    return [line.decode() for line in lines], list(accumulate(map(len, lines), initial=start))


def _split(splitter: Splitter, lines: list[str], offsets: list[int], data: bytes) -> Head:
    reader = splitter.reader(lines)
    records, ends = [], [offsets[0]]
    with csv_errors():
        for record in reader:
            records.append(record)
            ends.append(offsets[reader.line_num])
    if offsets[-1] < len(data) and len(records) > 1:  # The last record may run on past these lines.
        del records[-1], ends[-1]
    if splitter.separator == " " and records and records[0][:1] == ["#"]:
        del records[0][0]
    return Head(splitter, records, ends)


def _is_even(head: Head) -> bool:
    widths = {len(record) for record in head.records if record}
    return len(widths) == 1 and min(widths) > 1


def _has_spaced_values(head: Head) -> bool:
    """Whether the last record is numbers between spaces, which a split at decimal commas has torn."""
    record = head.records[-1]
    spaced = (head.splitter.separator or "").join(record).split()
    return len(spaced) > 1 and all(is_value(cell[:64]) for cell in spaced)


def _merit(head: Head, wanted: Wanted) -> tuple[bool, float]:
    """A good split finds the expected names, gives records of one width, and leaves clean values."""
    records = [record for record in head.records if any(record)]
    width = commonest_width(records)
    separator = head.splitter.separator
    if not records or (separator and width == 1) or (not separator and not _is_one_column(records)):
        return False, -1.0 if separator else -0.5
    named = wanted.predicting and any(
        wanted.names.issubset(map(match_key, record)) for record in records[:10]
    )
    # R leaves the row names out of the header.
    even = sum(len(record) == width for record in records) + 0.75 * (len(records[0]) == width - 1 > 1)
    cells = [cell.strip()[:64] for record in (records[1:] or records)[-8:] for cell in record[:30]]
    clean = sum(len(cell) for cell in cells if is_value(cell)) / (sum(map(len, cells)) or 1)
    # Spaces also split prose and "1 299,50", so they must do clearly better than a true separator.
    doubt = {" ": 0.2, None: 0.21}.get(separator, 0.0)
    return named, even / len(records) + clean - doubt


def _is_one_column(records: list[list[str]]) -> bool:
    cells = [record[0].strip() for record in records]
    return all(is_value(cell[:64]) or not any(each in cell for each in _SEPARATORS) for cell in cells)
