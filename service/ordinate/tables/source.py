"""What a table arrives as. Light enough for the serving process."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

BinaryFormat = Literal["gzip", "bzip2", "xz", "zip", "xls", "parquet", "arrow_file", "arrow_stream"]

_SIGNATURES: dict[BinaryFormat, re.Pattern[bytes]] = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9]1AY&SY"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
    "zip": re.compile(rb"PK\x03\x04"),
    "xls": re.compile(rb"\xd0\xcf\x11\xe0"),
    "parquet": re.compile(rb"PAR1[^\t\n\r -~]"),
    "arrow_file": re.compile(rb"ARROW1\0\0"),
    "arrow_stream": re.compile(rb"\xff\xff\xff\xff"),
}
# A CSV header may open with a bracket too, as in `[id],[price]`, so the next token must fit as well.
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[\[\]{]|$))')


@dataclass(slots=True)
class ParsedJson:
    """JSON that is already parsed: objects in `rows`, or `columns` and lists in `rows`."""

    columns: list[str] | None
    rows: list[Any]


@dataclass(frozen=True)
class JsonBody:
    """A request's JSON that is too large to parse in the serving process. Its fields have been taken."""

    text: bytes


Source = bytes | Path | ParsedJson | JsonBody


def binary_format(data: bytes) -> BinaryFormat | None:
    """The format that the first bytes show; None for text."""
    return next((name for name, signature in _SIGNATURES.items() if signature.match(data)), None)


def looks_like_json(head: bytes) -> bool:
    """Whether a body that starts with `head` is JSON or JSON Lines."""
    return _JSON_START.match(head) is not None
