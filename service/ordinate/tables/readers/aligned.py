"""Text whose columns are lined up with spaces, so that a cell or a name may hold spaces, or be blank."""

import re
from dataclasses import replace

from ordinate.tables.layout.typed_rows import Block, Record, is_value
from ordinate.tables.readers.records import WORDS, RecordSplitter, Span, split_at_spans

_SENTENCE = re.compile(r"(?:\S+ ){3,}\S+[.:]")
_PADDING = re.compile("^ |  ")
_COMMENT_MARK = re.compile(r"^\s*[#%]+(?=\s)")


def align(
    splitter: RecordSplitter, records: list[Record], texts: dict[int, str], first_line: int
) -> tuple[RecordSplitter, list[Record]]:
    """Split again, by position, what a split at every space left uneven. `texts` has each line."""
    block = Block(records, first_line)
    rows = [records[at] for at in block.run]
    if not rows:
        return splitter, [_as_names(record, texts[record.line], block.width, ()) for record in records]
    # The first of the run may be a header of numbers.
    spans = _spans([texts[row.line] for row in (rows[1:] if len(rows) > 3 else rows)])
    widths = {len(row.cells) for row in rows}
    # Without padding, words line up only by chance.
    is_padded = any(_PADDING.search(texts[row.line]) for row in rows)
    if (
        is_padded
        and len(widths) > 1
        and len(spans) >= min(widths)
        and _keeps_values_apart(rows, texts, spans)
    ):
        splitter, width = replace(splitter, spans=spans), len(spans)
    else:
        width = block.width
    name_spans = spans if len(spans) == width else ()
    above = [
        record if block.is_row(record) else _as_names(record, texts[record.line], width, name_spans)
        for record in records[: block.run.start]
    ]
    later = records[block.run.start :]
    if splitter.spans:
        later = [replace(row, cells=split_at_spans(texts[row.line], spans)) for row in later]
    return splitter, above + later


def _spans(lines: list[str]) -> tuple[Span, ...]:
    """The stretches in which some line has a character. Words one space apart are one cell."""
    if any("\t" in line or '"' in line for line in lines):
        return ()
    used = [" "] * max(map(len, lines))
    for line in lines:
        for word in WORDS.finditer(line):
            used[word.start() : word.end()] = "x" * len(word[0])
    spans: list[Span] = []
    for start, end in (stretch.span() for stretch in WORDS.finditer("".join(used))):
        if spans and start == spans[-1][1] + 1 and not _has_values(lines, spans[-1][0], end):
            start = spans.pop()[0]
        spans.append((start, end))
    return tuple(spans)


def _has_values(lines: list[str], start: int, end: int) -> bool:
    return 2 * sum(any(map(is_value, line[start:end].split())) for line in lines) > len(lines)


def _keeps_values_apart(rows: list[Record], texts: dict[int, str], spans: tuple[Span, ...]) -> bool:
    cells = (cell.split() for row in rows[1:] for cell in split_at_spans(texts[row.line], spans))
    return not any(len(words) > 1 and all(map(is_value, words)) for words in cells)


def _as_names(record: Record, text: str, width: int, spans: tuple[Span, ...]) -> Record:
    """A line above the rows, split so that it has a name for each column. Prose stays in one piece."""
    plain = _COMMENT_MARK.sub(lambda mark: " " * len(mark[0]), text).rstrip()
    cells = record.cells if record.cells[0].strip("#%") else record.cells[1:]
    words = [word.rstrip(",") for word in cells]
    phrases = re.split(r"\s{2,}|\t", plain.strip())
    if _SENTENCE.fullmatch(plain.strip()):
        return replace(record, cells=[text.strip()])
    if len(words) == width:
        return replace(record, cells=words)
    if len(phrases) == width:
        return replace(record, cells=phrases)
    if spans and _lines_up(plain, spans) and not (len(words) == width - 1 and plain[: spans[0][1]].isspace()):
        return replace(record, cells=split_at_spans(plain, spans))
    if abs(len(words) - width) == 1 and not record.is_comment:
        return record
    return replace(record, cells=[text.strip()])


def _lines_up(text: str, spans: tuple[Span, ...]) -> bool:
    """Whether no word stands over two columns, and the line is padded or has a word over each."""
    over = [
        [span for span in spans if word.start() < span[1] and span[0] < word.end()]
        for word in WORDS.finditer(text)
    ]
    covered = {span for each in over for span in each}
    return all(len(each) < 2 for each in over) and ("  " in text or len(covered) >= len(spans) - 1)
