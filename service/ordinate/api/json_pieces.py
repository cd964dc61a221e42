"""Large JSON tables, parsed a piece at a time: one parse would hold the GIL, and so every other request."""

import re
from itertools import pairwise
from typing import Any
from uuid import uuid4

import orjson

PIECE_BYTES = 1 << 17
_BETWEEN_ROWS = re.compile(rb"[\]}]\s*+(,)\s*+[\[{]")


def parse_in_pieces(body: bytes) -> dict[str, Any] | None:
    """An object with `rows`, exactly as one parse gives it; None for any other body, valid or not.

    A cut that falls anywhere but between two rows leaves a piece that does not parse.
    """
    cuts, mark = _cuts(body), uuid4().hex
    if not cuts:
        return None
    try:
        document: dict[str, Any] = orjson.loads(b'%s,"%s"]}' % (body[: cuts[0]], mark.encode()))
        rows = document.get("rows")
        if type(rows) is not list or rows[-1:] != [mark]:
            return None
        rows.pop()
        for start, end in pairwise(cuts):
            rows += orjson.loads(b"[%s]" % body[start + 1 : end])
        rest = orjson.loads(b'{"%s":[%s' % (mark.encode(), body[cuts[-1] + 1 :]))
    except orjson.JSONDecodeError:
        return None
    rows += rest.pop(mark)
    document.update(rest)
    return document


def _cuts(body: bytes) -> list[int]:
    cuts = [0]
    while found := _BETWEEN_ROWS.search(body, cuts[-1] + PIECE_BYTES, cuts[-1] + 8 * PIECE_BYTES):
        cuts.append(found.start(1))
    return cuts[1:]
