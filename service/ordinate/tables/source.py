"""What a table arrives as. Light enough for the serving process."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# A CSV header may open with a bracket too, as in `[id],[price]`, so the next token must fit as well.
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*("|\}|$)|\[\s*([\[\]{]|$))')


@dataclass(frozen=True)
class ParsedJson:
    """JSON that is already parsed: objects in `rows`, or `columns` and lists in `rows`."""

    columns: list[str] | None
    rows: list[Any]


Source = bytes | Path | ParsedJson


def looks_like_json(head: bytes) -> bool:
    """Whether a body that starts with `head` is JSON or JSON Lines."""
    return _JSON_START.match(head) is not None
