"""The scores that a version reports."""

import numpy as np

from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats
from ordinate.model.scores import finite_or_none, score
from ordinate.schemas.metrics import Metrics, OtherSplit, ValidatedScores
from ordinate.training.folds import Validation
from ordinate.training.rows import TrainingRows
from ordinate.training.validation_plan import Validated

DRAWS = 1000
TAILS = (0.05, 0.95)
# Errors in time stay alike for longer than one bootstrap group lasts.
GROUPS_PER_PERIOD = 4


def measure(rows: TrainingRows, validated: Validated, fitted: Floats) -> Metrics:
    training = score(rows.targets, rows.y, fitted, rows.weights)
    if validated.outcome.unbiased is None:
        return Metrics(method="none", validation=None, training=training)
    first, *others = validated.splits.values()
    return Metrics(
        method=first.method,
        validation=_validated_scores(rows, first.validation, validated.outcome.unbiased),
        training=training,
        other_splits=[
            OtherSplit(method=one.method, validation=_validated_scores(rows, one.validation, one.predictions))
            for one in others
        ],
    )


def _validated_scores(
    rows: TrainingRows, validation: Validation, predicted: Floats
) -> dict[str, ValidatedScores]:
    by_target = score(rows.targets, rows.y, predicted, rows.weights)
    limits = _r2_limits(rows, validation, predicted)
    validated = {}
    for (name, scores), (low, high) in zip(by_target.items(), limits, strict=True):
        validated[name] = ValidatedScores(**dict(scores))
        if scores.r2 is not None:
            validated[name].r2_lower = finite_or_none(np.minimum(low, scores.r2))
            validated[name].r2_upper = finite_or_none(np.maximum(high, scores.r2))
    return validated


@np.errstate(all="ignore")
def _r2_limits(rows: TrainingRows, validation: Validation, predicted: Floats) -> Floats:
    """`(targets, 2)`, by the Bayesian bootstrap (Rubin 1981) over the groups of rows that are independent."""
    held = ~np.isnan(predicted).any(axis=1)
    groups = validation.bootstrap_groups[held] // (GROUPS_PER_PERIOD if validation.kind == "forward" else 1)
    weights = np.ones(len(groups)) if rows.weights is None else rows.weights[held]
    scaling = Scaling.learn(rows.y[held])
    draws = np.random.default_rng(rows.seed).standard_exponential((DRAWS, groups.max() + 1))

    def totals(values: Floats | float) -> Floats:
        return np.asarray(draws @ np.bincount(groups, weights * values))

    limits = []
    for y, predictions in zip(scaling.apply(rows.y[held]).T, scaling.apply(predicted[held]).T, strict=True):
        spread = totals(y * y) - totals(y) ** 2 / totals(1)
        limits.append(np.quantile(1 - totals((y - predictions) ** 2) / spread, TAILS))
    return np.array(limits)
