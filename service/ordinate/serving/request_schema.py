"""The JSON Schemas of one model's predictions. They avoid unions, which code generators handle badly."""

from typing import Any

from ordinate.model.encoding.encodings import MAX_LEVELS, DateEncoding, Encoding, NumberEncoding, iso_time
from ordinate.model.features import Feature
from ordinate.model.model import Model
from ordinate.schemas.predictions import PredictionWarning
from ordinate.tables.columns import CLOCK

Json = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_NUMBER = {"type": "number"}
_TEXT = {"type": "string"}
_UNIT_DESCRIPTIONS = {"%": "A share: 0.05 is 5%.", CLOCK: "In hours: 18.5 is 18:30."}


def request_schema(model: Model) -> Json:
    """`request` and `reply` are JSON Schemas; `example` is a request for one typical row."""
    pairs = zip(model.features, model.encoder.encodings, strict=True)
    row = {feature.name: _typical(feature, encoding) for feature, encoding in pairs}
    return {"request": _request(model), "reply": _reply(model), "example": {"rows": [row]}}


def _request(model: Model) -> Json:
    pairs = zip(model.features, model.nullable, strict=True)
    row = _object({feature.name: _cell(feature, nullable) for feature, nullable in pairs})
    row["description"] = "Other columns are ignored. A null draws a warning, unless its column is nullable."
    return _DIALECT | _object({"rows": _array(row)})


def _cell(feature: Feature, nullable: bool) -> Json:
    cell = _filled_cell(feature)
    return cell | {"type": [cell["type"], "null"]} if nullable else cell


def _filled_cell(feature: Feature) -> Json:
    reading = feature.column.reading
    if feature.type == "category":
        description = "A level that training did not have is predicted as the average level, with a warning."
        return _TEXT | {"description": description, "examples": list(feature.levels[:MAX_LEVELS])}
    if feature.type == "datetime":
        zone = {"x-timezone": reading.timezone} if reading.timezone else {}
        return _TEXT | {"format": "date" if _is_date(feature) else "date-time"} | zone
    if reading.unit is None:
        return dict(_NUMBER)
    description = _UNIT_DESCRIPTIONS.get(reading.unit, f"In {reading.unit}.")
    return _NUMBER | {"x-unit": reading.unit, "description": description}


def _is_date(feature: Feature) -> bool:
    reading = feature.column.reading
    return reading.date_only and reading.clock == "local"


def _typical(feature: Feature, encoding: Encoding) -> float | str:
    if feature.type == "category":
        return feature.levels[0] if feature.levels else ""
    assert isinstance(encoding, NumberEncoding | DateEncoding)
    if feature.type == "number":
        return encoding.median
    date, _, time = iso_time(encoding.median).partition("T")
    return date if _is_date(feature) else f"{date}T{time or '00:00:00'}Z"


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
    on_request |= {"kept": {"type": "object"}, "row_warnings": _array(_TEXT)}
    return _DIALECT | _object(always, optional=on_request)


def _per_row(model: Model, item: Json) -> Json:
    count = len(model.targets)
    return _array(item if count == 1 else _array(item) | {"minItems": count, "maxItems": count})


def _object(required: Json, optional: Json | None = None) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": list(required)}


def _array(item: Json) -> Json:
    return {"type": "array", "items": item}
