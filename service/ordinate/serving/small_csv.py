"""A few lines of CSV as rows of text, where there is no layout to find. Any other file is left alone."""

import csv
import re
from collections.abc import Collection

from ordinate.tables.source import ParsedJson
from ordinate.tables.types.blanks import is_missing

SEPARATORS = ",;\t|"
_LONGEST_BODY = 1 << 14
# Control characters, escaped or stray quotes, and comments.
_UNUSUAL = re.compile(r'[\x00-\x08\x0b\x0c\x0e-\x1f\\]|""| "|" |^#', re.MULTILINE)


def split_small_csv(body: bytes, names: Collection[str]) -> tuple[ParsedJson, str] | None:
    """The rows and their separator, if the first line has all of `names` and no other looks unusual."""
    if len(body) > _LONGEST_BODY:
        return None
    try:
        text = body.decode().removeprefix("\ufeff").replace("\r\n", "\n")
        lines = text.rstrip("\n").split("\n")
        separator = max(SEPARATORS, key=lines[0].count)
        header, *rows = csv.reader(lines, delimiter=separator, strict=True)
    except (UnicodeDecodeError, csv.Error):
        return None
    if not rows or len(rows) != len(lines) - 1 or header in rows or _UNUSUAL.search(text):
        return None
    # A row that is half blank may be one of units, or a footnote.
    if not set(header).issuperset(names) or any(2 * _count_blanks(row) >= len(header) for row in rows):
        return None
    return ParsedJson(header, rows), separator


def _count_blanks(row: list[str]) -> int:
    return sum(map(is_missing, map(str.strip, row)))
