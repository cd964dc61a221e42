"""The form for one row: how each feature is asked for, and the row that the answers make."""

from dataclasses import dataclass
from math import isnan
from typing import Any

from ordinate.arrays import Floats
from ordinate.console.forms import Form
from ordinate.model.features import Feature
from ordinate.tables.columns import CLOCK

_MOST_LEVELS_IN_A_MENU = 100


@dataclass(frozen=True)
class CellControl:
    """`type` is that of an HTML input, or `select`. `text` is the typical value, as it would be typed."""

    field: str
    feature: Feature
    type: str
    text: str
    unit: str | None


def cell_controls(features: list[Feature], typical: dict[str, Any]) -> list[CellControl]:
    return [_control(f"cell.{at}", feature, typical[feature.name]) for at, feature in enumerate(features)]


def typed_row(form: Form, features: list[Feature], typical: dict[str, Any]) -> dict[str, Any]:
    """What was typed stays text, for the cell rules to read or refuse. What was not touched is exact."""
    row = {}
    for control in cell_controls(features, typical):
        name, text = control.feature.name, form.get(control.field)
        if text == control.text:
            row[name] = typical[name]
        elif text and control.unit == "%" and text.rstrip()[-1:].isdigit():
            # The field's label has the sign, so 0.5 means 0.5% and not a half.
            row[name] = f"{text.rstrip()}%"
        else:
            row[name] = text
    return row


def values_as_read(row: dict[str, Any], features: list[Feature], source: Floats) -> dict[str, str]:
    """For the page to show what a typed number was taken to mean. `source` is the model's one row."""
    return {
        feature.name: _number_text(value, feature)
        if feature.type == "number" and not isnan(value)
        else row[feature.name] or "blank"
        for feature, value in zip(features, source.tolist(), strict=True)
    }


def _control(field: str, feature: Feature, value: Any) -> CellControl:
    reading = feature.column.reading
    if feature.type == "category":
        kind = "select" if len(feature.levels) <= _MOST_LEVELS_IN_A_MENU else "text"
        return CellControl(field, feature, kind, value, None)
    if feature.type == "datetime" and reading.date_only:
        return CellControl(field, feature, "date", value[:10], None)
    if feature.type == "datetime":
        return CellControl(field, feature, "datetime-local", value[:19], reading.timezone)
    # Not an input of the type `number`: browsers drop from it what they do not know, and "0,3" becomes 3.
    return CellControl(field, feature, "text", _number_text(value, feature), reading.unit)


def _number_text(value: float, feature: Feature) -> str:
    reading = feature.column.reading
    if reading.unit == CLOCK and value >= 0:
        hours, minutes = divmod(round(value * 60), 60)
        return f"{hours}:{minutes:02}"
    text = f"{value * 100:.12g}%" if reading.unit == "%" else f"{value:.12g}"
    return text.replace(".", reading.decimal or ".")
