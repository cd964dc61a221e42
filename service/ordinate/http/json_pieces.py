"""Large JSON tables, parsed a piece at a time: one parse would hold the GIL, and so every other request."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Any
from uuid import uuid4

import orjson

PIECE_BYTES = 1 << 17
_DEEPEST = 2
_BETWEEN_ROWS = re.compile(rb"[\]}]\s*+(,)\s*+[\[{]")


def parse_in_pieces(body: bytes) -> Any:
    """A long list of rows, bare or in one or two objects, exactly as one parse gives it.

    None for any other body, valid or not: a cut that falls anywhere but between two of those rows leaves a
    piece that does not parse.
    """
    cuts = _cuts(body)
    for depth in range(_DEEPEST + 1) if cuts else ():
        with suppress(orjson.JSONDecodeError, LookupError):
            return _parse(body, cuts, depth)
    return None


def _parse(body: bytes, cuts: list[int], depth: int) -> Any:
    """The first and last pieces are completed with a mark, by which they are joined."""
    mark = uuid4().hex
    document = orjson.loads(b'%s,"%s"]%s' % (body[: cuts[0]], mark.encode(), b"}" * depth))
    *objects, rows = _path_to(mark, document, depth)
    rows.pop()
    for start, end in pairwise(cuts):
        rows += orjson.loads(b"[%s]" % body[start + 1 : end])
    rest = orjson.loads(b"%s[%s" % (b'{"%s":' % mark.encode() * depth, body[cuts[-1] + 1 :]))
    for holder in objects:
        inner = rest.pop(mark)
        holder.update(rest)
        rest = inner
    rows += rest
    return document


def _path_to(mark: str, document: Any, depth: int) -> list[Any]:
    path = [document]
    for _ in range(depth):
        if type(path[-1]) is not dict:
            raise LookupError
        path.append([*path[-1].values()][-1])
    if type(path[-1]) is not list or path[-1][-1] != mark:
        raise LookupError
    return path


def _cuts(body: bytes) -> list[int]:
    cuts = [0]
    while found := _BETWEEN_ROWS.search(body, cuts[-1] + PIECE_BYTES, cuts[-1] + 8 * PIECE_BYTES):
        cuts.append(found.start(1))
    return cuts[1:]
