"""The JSON Schemas of one model's predictions. They hold no unions, which code generators handle badly."""

from typing import Any

from ordinate.model.encoding.encodings import MAX_LEVELS, CategoryEncoding, Encoding, iso_time
from ordinate.model.features import Feature
from ordinate.model.model import Model
from ordinate.schemas.predictions import PredictionWarning

Json = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_NUMBER = {"type": "number"}
_TEXT = {"type": "string"}


def request_schema(model: Model) -> Json:
    """`request` and `reply` are JSON Schemas; `example` is a request for one typical row."""
    pairs = zip(model.features, model.encoder.encodings, strict=True)
    row = {feature.name: _typical(feature, encoding) for feature, encoding in pairs}
    return {"request": _request(model), "reply": _reply(model), "example": {"rows": [row]}}


def _request(model: Model) -> Json:
    row = _object({feature.name: _cell(feature) for feature in model.features})
    row["description"] = "Other columns are ignored. A null is predicted too, with a warning."
    return _DIALECT | _object({"rows": _array(row)})


def _cell(feature: Feature) -> Json:
    if feature.type == "category":
        description = "A level that training did not have is predicted as the average level, with a warning."
        return _TEXT | {"description": description, "examples": list(feature.levels[:MAX_LEVELS])}
    return _TEXT | {"format": "date-time"} if feature.type == "datetime" else dict(_NUMBER)


def _typical(feature: Feature, encoding: Encoding) -> float | str:
    if isinstance(encoding, CategoryEncoding):
        return feature.levels[0] if feature.levels else ""
    if feature.type == "number":
        return encoding.median
    date, _, time = iso_time(encoding.median).partition("T")
    return f"{date}T{time or '00:00:00'}Z"


def _reply(model: Model) -> Json:
    contributions = _object({feature.name: _NUMBER for feature in model.features})
    explanation = _object({"base": _NUMBER, "contributions": contributions}, optional={"path": _array(_TEXT)})
    numbers = _per_row(model, _NUMBER)
    always = {
        "model": _TEXT,
        "version": {"type": "integer"},
        "targets": _array(_TEXT | {"enum": model.targets}),
        "predictions": numbers,
        "warnings": _array(PredictionWarning.model_json_schema()),
    }
    on_request = {"lower": numbers, "upper": numbers, "explanations": _per_row(model, explanation)}
    return _DIALECT | _object(always, optional=on_request)


def _per_row(model: Model, item: Json) -> Json:
    count = len(model.targets)
    return _array(item if count == 1 else _array(item) | {"minItems": count, "maxItems": count})


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _array(item: Json) -> Json:
    return {"type": "array", "items": item}
