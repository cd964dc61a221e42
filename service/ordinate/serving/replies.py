"""An outcome as the fields of a `Prediction`, or as the columns of a table."""

from typing import Any

import numpy as np

from ordinate import tables
from ordinate.arrays import Floats
from ordinate.serving.predict import Outcome


def per_row(values: Floats) -> Floats:
    """One number per row, or one list per row for several targets."""
    return values.ravel() if values.shape[1] == 1 else np.ascontiguousarray(values)


def reply_fields(outcome: Outcome, name: str, version: int) -> dict[str, Any]:
    """Numbers stay in arrays, which orjson writes as they are."""
    targets, inputs = outcome.model.targets, outcome.inputs
    fields = {
        "model": name,
        "version": version,
        "targets": targets,
        "predictions": per_row(outcome.predictions),
    }
    if outcome.bounds is not None:
        fields["lower"], fields["upper"] = map(per_row, outcome.bounds)
    if outcome.explained is not None:
        rows = outcome.explanations or []
        fields["explanations"] = [row[0] for row in rows] if len(targets) == 1 else rows
    if inputs.kept is not None:
        fields["kept"] = inputs.kept
    elif inputs.batch is not None and inputs.batch.kept.width:
        fields["kept"] = tables.kept_as_json(inputs.batch)
    if outcome.row_warnings is not None:
        fields["row_warnings"] = outcome.row_warnings
    fields["warnings"] = outcome.warnings
    return fields


def reply_columns(outcome: Outcome) -> dict[str, Floats | list[str]]:
    """`prediction`, `lower` and so on; with several targets, each name ends in the target's."""
    model, explained = outcome.model, outcome.explained
    columns: dict[str, Floats | list[str]] = {}
    for position, target in enumerate(model.targets):
        suffix = f"_{target}" if len(model.targets) > 1 else ""
        columns[f"prediction{suffix}"] = outcome.predictions[:, position]
        for name, bound in zip(("lower", "upper"), outcome.bounds or (), strict=False):
            columns[f"{name}{suffix}"] = bound[:, position]
        if explained is not None:
            columns[f"base{suffix}"] = np.full(len(outcome.predictions), explained.base[position])
            for index, feature in enumerate(model.features):
                columns[f"contribution_{feature.name}{suffix}"] = explained.contributions[:, position, index]
    if outcome.row_warnings is not None:
        columns["row_warnings"] = outcome.row_warnings
    return columns
