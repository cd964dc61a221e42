"""A request's JSON that is too large to parse in the serving process."""

from contextlib import suppress
from typing import Any

import orjson

from ordinate.errors import TooLarge
from ordinate.settings import MIB, Limits
from ordinate.tables.json_shapes import parse_json, split_table
from ordinate.tables.reader_pool import isolated
from ordinate.tables.source import JsonBody

LARGE_JSON_BYTES = 4 * MIB


def split_large(body: bytes, limits: Limits) -> tuple[JsonBody | None, dict[str, Any]]:
    """As `split_table`, but the rows stay text, for a reader process to parse again. The call blocks."""
    has_table, fields = _find_fields(body, limits)
    return JsonBody(body) if has_table else None, fields


@isolated
def _find_fields(body: bytes, limits: Limits) -> tuple[bool, dict[str, Any]]:
    table, fields = split_table(parse_json(body), limits)
    with suppress(orjson.JSONEncodeError):
        if len(orjson.dumps(fields)) <= LARGE_JSON_BYTES:
            return table is not None, fields
    raise TooLarge(f"The JSON has over {LARGE_JSON_BYTES:,} bytes, or deep nesting, outside its table.")
