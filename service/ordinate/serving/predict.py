"""From a request's inputs to its outcome. Every route, protocol and page, and `ordinate.load`, ends here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ordinate.arrays import Counts, Floats
from ordinate.errors import ErrorEntry, InvalidInput, TooLarge
from ordinate.formatting import quote
from ordinate.model.model import Explained, Model, NotFinite
from ordinate.schemas.predictions import PredictRequest, WarnedRows
from ordinate.serving.inputs import Inputs
from ordinate.settings import Limits

if TYPE_CHECKING:
    from ordinate.serving.cache import LoadedModel

Part = TypeVar("Part")
Checkpoint = Callable[[], None]

# A long batch reaches a checkpoint about this often.
_STEP_NANOSECONDS = 5e7
_CELL_NANOSECONDS = 50
_CONTRIBUTION_NANOSECONDS = 300


@dataclass(slots=True)
class Outcome:
    """Arrays are `(rows, targets)`. A server adds `served` before it renders the reply."""

    model: Model
    inputs: Inputs
    predictions: Floats
    warnings: list[WarnedRows]
    bounds: tuple[Floats, Floats] | None = None
    explained: Explained | None = None
    row_warnings: list[str] | None = None
    served: "LoadedModel" = field(init=False, repr=False)

    @property
    def explanations(self) -> list[list[dict[str, Any]]] | None:
        """By row and then by target, each with the fields of an `Explanation`."""
        if self.explained is None:
            return None
        names, bases = [feature.name for feature in self.model.features], self.explained.base.tolist()
        rows = [
            [
                {"base": base, "contributions": dict(zip(names, parts, strict=True))}
                for base, parts in zip(bases, row, strict=True)
            ]
            for row in self.explained.contributions.tolist()
        ]
        for row, path in zip(rows, self.explained.paths or (), strict=False):
            for explanation in row:
                explanation["path"] = path
        return rows


class RefusedByStrict(InvalidInput):
    code = "strict_refusal"

    def __init__(self, warnings: Sequence[WarnedRows]) -> None:
        first = warnings[0]
        super().__init__(
            f"`strict` refuses rows that draw a warning, such as {first.code} in {quote(first.column)}. "
            "Mend the rows, or leave `strict` out.",
            (ErrorEntry(warning.code, row, warning.column) for warning in warnings for row in warning.rows),
        )


def rows_within(nanoseconds: float, model: Model, request: PredictRequest) -> float:
    """Roughly how many rows of this request go from their cells to their reply in that time."""
    if not request.explain:
        return nanoseconds / (model.row_cost + _CELL_NANOSECONDS * len(model.features))
    writing = _CONTRIBUTION_NANOSECONDS * len(model.features) * len(model.targets)
    return (nanoseconds - model.predictor.contribution_setup_cost()) / (model.explain_cost + writing)


def compute_outcome(
    model: Model,
    inputs: Inputs,
    request: PredictRequest,
    counts: Counts,
    limits: Limits,
    checkpoint: Checkpoint | None = None,
) -> Outcome:
    """Adds the rows to the drift `counts`. A `checkpoint` is called between steps, and raises to stop."""
    source = inputs.source
    if request.explain:
        _check_explainable(len(source) * len(model.features) * len(model.targets), limits)
    if checkpoint is None:
        predictions = model.predict(source)
    else:
        predictions = _predict_in_steps(model, source, checkpoint)
    if request.strict and (warnings := model.screen(source, predictions, model.reference_bins.new_counts())):
        raise RefusedByStrict(warnings)
    outcome = Outcome(model, inputs, predictions, [])
    if request.interval:
        of_mean = request.interval_of == "mean"
        outcome.bounds = model.interval(source, predictions, request.interval, of_mean=of_mean)
    if request.explain:
        outcome.explained = _explain(model, source, checkpoint)
    if request.mark_warnings:
        outcome.row_warnings = _row_warnings(model, source, predictions)
    # Last, so that a refused request is not counted.
    outcome.warnings = model.screen(source, predictions, counts)
    return outcome


def _predict_in_steps(model: Model, source: Floats, checkpoint: Checkpoint) -> Floats:
    """As `Model.predict`. Its checks are made on the whole batch, so that they name the right rows."""
    model.encoder.check_domain(source)
    predictions = np.concatenate(_in_steps(model.predict_unchecked, source, model.row_cost, checkpoint))
    if not np.isfinite(predictions).all():
        raise NotFinite(predictions)
    return predictions


def _explain(model: Model, source: Floats, checkpoint: Checkpoint | None) -> Explained:
    if checkpoint is None:
        return model.contributions(source)
    parts = _in_steps(model.contributions, source, model.explain_cost, checkpoint)
    paths = [path for part in parts for path in part.paths or ()]
    return Explained(parts[0].base, np.concatenate([part.contributions for part in parts]), paths or None)


def _in_steps(
    compute: Callable[[Floats], Part], source: Floats, cost: float, checkpoint: Checkpoint
) -> list[Part]:
    step, parts = int(_STEP_NANOSECONDS / (cost + 1)) + 1, []
    for start in range(0, max(len(source), 1), step):
        checkpoint()
        parts.append(compute(source[start : start + step]))
    checkpoint()
    return parts


def _row_warnings(model: Model, source: Floats, predictions: Floats) -> list[str]:
    texts = [""] * len(source)
    for warning, mask in model.warning_masks(source, predictions):
        text = f"{warning.code}: {warning.column}"
        for row in np.flatnonzero(mask).tolist():
            texts[row] = f"{texts[row]}; {text}" if texts[row] else text
    return texts


def _check_explainable(contributions: int, limits: Limits) -> None:
    if contributions > limits.max_contributions:
        raise TooLarge(
            f"`explain` would give {contributions:,} contributions, and the limit is "
            f"{limits.max_contributions:,} (ORDINATE_MAX_CONTRIBUTIONS). Send fewer rows at a time.",
            code="too_many_contributions",
        )
