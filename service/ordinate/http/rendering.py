"""A prediction as JSON, CSV or Arrow."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ordinate import tables
from ordinate.arrays import Floats
from ordinate.http.call import JSON, Header, RawResponse
from ordinate.serving.predict import Outcome

CSV = "text/csv"
ARROW_STREAM = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"

Renderer = Callable[[Outcome], RawResponse]


def dumps(value: Any) -> bytes:
    return orjson.dumps(value, default=_given_fields, option=orjson.OPT_SERIALIZE_NUMPY)


def _given_fields(reply: Any) -> dict[str, Any]:
    return {name: value for name, value in reply if value is not None}


def per_row(values: Floats) -> Floats:
    """One number per row, or one list per row for several targets."""
    return values.ravel() if values.shape[1] == 1 else np.ascontiguousarray(values)


def outcome_headers(outcome: Outcome, content_type: Header = JSON) -> list[Header]:
    """Column names stay out of headers; the codes and counts say where to look."""
    headers = [content_type, outcome.served.version_header]
    if outcome.warnings:
        counts: dict[str, int] = {}
        for warning in outcome.warnings:
            counts[warning.code] = counts.get(warning.code, 0) + warning.count
        headers.append(
            (b"ordinate-warnings", ", ".join(f"{code}={n}" for code, n in counts.items()).encode())
        )
    return headers


def as_json(outcome: Outcome) -> RawResponse:
    parts = [outcome.served.json_opening, dumps(per_row(outcome.predictions))]
    if outcome.bounds is not None:
        lower, upper = outcome.bounds
        parts += (b',"lower":', dumps(per_row(lower)), b',"upper":', dumps(per_row(upper)))
    if (explained := outcome.explanations) is not None:
        single = outcome.predictions.shape[1] == 1
        parts += (b',"explanations":', dumps([row[0] for row in explained] if single else explained))
    parts += (b',"warnings":', dumps(outcome.warnings) if outcome.warnings else b"[]", b"}")
    return RawResponse(200, outcome_headers(outcome), b"".join(parts))


def as_csv(outcome: Outcome) -> RawResponse:
    assert outcome.batch is not None
    body = tables.write_csv(outcome.batch, dict(_columns(outcome)))
    return RawResponse(200, outcome_headers(outcome, (b"content-type", b"text/csv; charset=utf-8")), body)


def as_arrow(outcome: Outcome) -> RawResponse:
    assert outcome.batch is not None
    body = tables.write_arrow(outcome.batch, dict(_columns(outcome)))
    media_type = ARROW_FILE if body.startswith(b"ARROW1") else ARROW_STREAM
    return RawResponse(200, outcome_headers(outcome, (b"content-type", media_type.encode())), body)


_RENDERERS: dict[str, Renderer] = {
    "application/json": as_json,
    CSV: as_csv,
    ARROW_STREAM: as_arrow,
    ARROW_FILE: as_arrow,
}


@lru_cache(maxsize=64)
def renderer_for(accept: bytes) -> Renderer:
    """JSON, unless `Accept` prefers a table."""
    return _RENDERERS[preferred(accept, *_RENDERERS)]


def preferred(accept: bytes, *offered: str) -> str:
    """Of the offered media types, the one that `Accept` names with the highest weight; else the first."""
    weights = {}
    for entry in accept.decode("latin-1").lower().replace(" ", "").split(","):
        weight = entry.partition(";q=")[2][:5] or "1"
        weights[entry.partition(";")[0]] = float(weight) if re.fullmatch(r"[01](\.[0-9]*)?", weight) else 0
    named = [media_type for media_type in weights if media_type in offered and weights[media_type]]
    return max(named, key=weights.__getitem__, default=offered[0])


def _columns(outcome: Outcome) -> Iterator[tuple[str, NDArray[Any]]]:
    """`prediction`, `lower` and so on; with several targets, each name ends in the target's."""
    model = outcome.served.model
    for position, target in enumerate(model.targets):
        suffix = f"_{target}" if len(model.targets) > 1 else ""
        yield f"prediction{suffix}", outcome.predictions[:, position]
        for name, bound in zip(("lower", "upper"), outcome.bounds or (), strict=False):
            yield f"{name}{suffix}", bound[:, position]
        if outcome.explanations is not None:
            explained = [row[position] for row in outcome.explanations]
            yield f"base{suffix}", np.array([row.base for row in explained])
            for feature in model.features:
                parts = [row.contributions[feature.name] for row in explained]
                yield f"contribution_{feature.name}{suffix}", np.array(parts)
