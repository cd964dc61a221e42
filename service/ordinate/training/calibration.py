"""Which held-out errors give the interval of which kind of row."""

from dataclasses import replace
from functools import partial

import numpy as np

from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats, Indices
from ordinate.model.intervals.conformal import Calibration
from ordinate.model.intervals.limits import PredictionIntervals
from ordinate.model.intervals.unknown_values import UnknownValues
from ordinate.model.model import Model
from ordinate.model.sampling import spread_rows
from ordinate.training.rows import TrainingRows
from ordinate.training.validation_plan import Split, Validated

MOST_ROWS = 50_000
FEWEST_COMPLETE_ROWS = 50
# A row whose blanks add this share to the median error is left out of the errors of complete rows.
SLIGHT_SHARE = 0.5
_LARGEST = float(np.finfo(np.float64).max)


def calibrate(model: Model, rows: TrainingRows, validated: Validated, fitted: Floats) -> PredictionIntervals:
    """The model's intervals, with what its errors teach."""
    splits, outcome, entities = validated.splits, validated.outcome, validated.entities
    first = next(iter(splits.values()), None)
    predicted = first.predictions if first else fitted
    sample = _predicted_rows(predicted, rows.seed)
    errors = rows.y[sample] - predicted[sample]
    unknown = UnknownValues.learn(
        model.predict_unchecked, model.row_cost, rows.features, model.importances, rows.source[sample], errors
    )
    intervals = replace(model.intervals, unknown=unknown)
    if first is None:
        return intervals

    learn = partial(_learn, rows, outcome.output, intervals)
    usual, novel, names = first, [], [feature.name for feature in rows.features]
    if "forward" in splits and validated.time_column in names:
        column = names.index(validated.time_column)
        if rows.features[column].type != "category":
            past = np.array([[-_LARGEST, np.fmax.reduce(rows.source[:, column], initial=-_LARGEST)]])
            novel.append(_only_outside(learn(splits["forward"]), column, past))
            usual = splits.get("shuffled", first)
    if "by group" in splits and entities and entities.feature is not None:
        values = np.unique(rows.source[:, entities.feature])
        seen = np.column_stack([values, values])[~np.isnan(values)]
        novel.append(_only_outside(learn(splits["by group"]), entities.feature, seen))
        # The errors on new entities already hold what not knowing this one costs.
        unknown.shifts[..., np.flatnonzero(unknown.columns == entities.feature)] = 0

    is_plain = rows.weights is None and not validated.is_dependent and not outcome.fit.uneven_errors
    is_exact = is_plain and model.has_exact_intervals
    return replace(intervals, usual=None if is_exact else learn(usual), novel=list(filter(None, novel)))


def _predicted_rows(predicted: Floats, seed: int) -> Indices:
    held = np.flatnonzero(~np.isnan(predicted).any(axis=1))
    return held[spread_rows(len(held), MOST_ROWS, seed)]


def _only_outside(calibration: Calibration | None, column: int, known: Floats) -> Calibration | None:
    return calibration and replace(calibration, column=np.array([column]), known=known)


def _learn(
    rows: TrainingRows, output: OutputStage, intervals: PredictionIntervals, split: Split
) -> Calibration | None:
    held = _predicted_rows(split.predictions, rows.seed)
    if len(held) < 2:
        return None
    errors = rows.y[held] - split.predictions[held]
    complete = _complete_rows(rows.source[held], split.predictions[held], errors, intervals)
    held, errors = held[complete], errors[complete]
    is_shuffled = split.validation.kind == "shuffled"
    effect = 1 if is_shuffled else _design_effect(errors, split.validation.bootstrap_groups[held])
    return Calibration.learn(
        rows.source[held], rows.y[held], split.predictions[held], output, effect, rows.seed
    )


@np.errstate(all="ignore")
def _complete_rows(
    source: Floats, predictions: Floats, errors: Floats, intervals: PredictionIntervals
) -> Indices:
    """Those whose blanks hardly matter, if they are enough: the others' intervals are widened anyway."""
    assert intervals.unknown is not None
    added = intervals.unknown.distances(source, predictions, intervals.lowest, 0.5).mean(axis=0)
    complete = np.flatnonzero((added <= SLIGHT_SHARE * np.median(np.abs(errors), axis=0)).all(axis=1))
    return complete if len(complete) >= max(FEWEST_COMPLETE_ROWS, len(source) / 4) else np.arange(len(source))


@np.errstate(all="ignore")
def _design_effect(errors: Floats, groups: Indices) -> float:
    """How many of these rows say as much about the errors as one independent row would (Kish)."""
    sizes = np.bincount(groups)
    effects = [1.0]
    for values in (*errors.T, *np.abs(errors).T):
        ranks = values.argsort().argsort() - (len(values) - 1) / 2
        between = np.bincount(groups, ranks) ** 2 / np.maximum(sizes, 1)
        effects.append(float(between.sum() / np.count_nonzero(sizes) / ranks.var()))
    return max(effects)
