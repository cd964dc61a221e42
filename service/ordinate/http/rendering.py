"""A prediction as JSON, CSV or Arrow."""

from collections.abc import Callable
from functools import lru_cache, partial

import orjson

from ordinate import tables
from ordinate.http.accept import preferred
from ordinate.http.call import JSON, Header, RawResponse
from ordinate.serving.predict import Outcome
from ordinate.serving.replies import reply_columns, reply_fields

CSV = "text/csv"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
_LONGEST_ACCEPT = 1024

Renderer = Callable[[Outcome], RawResponse]


dumps = partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


def outcome_headers(outcome: Outcome, content_type: Header = JSON) -> list[Header]:
    """Column names stay out of headers; the codes and counts say where to look."""
    headers = [content_type, outcome.served.version_header]
    if outcome.warnings:
        counts: dict[str, int] = {}
        for warning in outcome.warnings:
            counts[warning.code] = counts.get(warning.code, 0) + warning.count
        listed = ", ".join([f"{code}={count}" for code, count in counts.items()])
        headers.append((b"ordinate-warnings", listed.encode()))
    return headers


def as_json(outcome: Outcome) -> RawResponse:
    version = outcome.served.version
    body = dumps(reply_fields(outcome, version.model, version.number))
    return RawResponse(200, outcome_headers(outcome), body)


def as_csv(outcome: Outcome) -> RawResponse:
    assert outcome.inputs.batch is not None
    body = tables.write_csv(outcome.inputs.batch, reply_columns(outcome))
    return RawResponse(200, outcome_headers(outcome, (b"content-type", b"text/csv; charset=utf-8")), body)


def as_arrow(outcome: Outcome) -> RawResponse:
    assert outcome.inputs.batch is not None
    body = tables.write_arrow(outcome.inputs.batch, reply_columns(outcome))
    media_type = ARROW_FILE if body.startswith(b"ARROW1") else ARROW_STREAM
    return RawResponse(200, outcome_headers(outcome, (b"content-type", media_type.encode())), body)


_RENDERERS: dict[str, Renderer] = {
    "application/json": as_json,
    CSV: as_csv,
    ARROW_STREAM: as_arrow,
    ARROW_FILE: as_arrow,
}


def renderer_for(accept: bytes) -> Renderer:
    """JSON, unless `Accept` prefers a table."""
    return _renderer_for(accept[:_LONGEST_ACCEPT])


@lru_cache(maxsize=64)
def _renderer_for(accept: bytes) -> Renderer:
    return _RENDERERS[preferred(accept, *_RENDERERS)]
