"""The scale on which each target is fitted, and the bounds on its predictions."""

import numpy as np

from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats
from ordinate.formatting import figure, quote
from ordinate.schemas.common import Note
from ordinate.training.column_roles import Roles


def output_stage(roles: Roles, y: Floats, *, is_tuned: bool) -> OutputStage:
    """As the request asks. A tuned model is also floored at zero, for a target that never was negative."""
    inferred = zero_floor(roles, y) if is_tuned else np.full(len(roles.targets), -np.inf)
    minimum = [roles.minimum.get(name, floor) for name, floor in zip(roles.targets, inferred, strict=True)]
    maximum = [roles.maximum.get(name, np.inf) for name in roles.targets]
    transforms = [roles.transforms.get(name, "none") for name in roles.targets]
    return OutputStage.identity(len(roles.targets)).transformed(transforms).bounded(minimum, maximum)


def zero_floor(roles: Roles, y: Floats) -> Floats:
    """By target: zero if it never was negative and the request does not object, else minus infinity."""
    is_open = [name not in roles.minimum and roles.maximum.get(name, 0) >= 0 for name in roles.targets]
    return np.where((y.min(axis=0) >= 0) & is_open, 0.0, -np.inf)


def transform_notes(targets: list[str], output: OutputStage) -> list[Note]:
    notes = []
    stages = zip(targets, output.transforms, output.shift, output.factor, strict=True)
    for name, transform, shift, factor in stages:
        if transform == "none":
            continue
        fitted = f"({quote(name)} + {figure(shift, 7)})" if shift else quote(name)
        message = f"The model is fitted to the {transform} of {fitted}, and predicts in its own units."
        if factor != 1:
            scaled = f"Predictions of {fitted}" if shift else "Predictions"
            message += f" {scaled} are multiplied by {figure(factor, 7)}, which makes them means."
        notes.append(Note(code="target_transformed", column=name, message=message))
    return notes
