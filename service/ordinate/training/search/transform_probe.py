"""Whether logarithms and codes make better inputs. A ridge regression tells, since it costs little."""

from dataclasses import replace
from itertools import product

import numpy as np

from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats
from ordinate.model.encoding.learning import Scheme, code_features, skewed_features
from ordinate.schemas.params import LinearParams
from ordinate.schemas.training import Transform
from ordinate.training.folds import Validation
from ordinate.training.progress import no_progress
from ordinate.training.rows import TrainingRows
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.trials import Family

_RIDGES = LinearParams(alpha=[1e-4, 0.01, 0.3]).candidates()
_RIDGES_AND_SPLINE = [*_RIDGES, *LinearParams(alpha=1e-3, knots=3).candidates()]
_SAMPLE_ROWS = 10_000
_LEAST_SKEWNESS = 0.3
# A model of the logarithm predicts at most so many times the largest target.
_CEILING, _CEILING_WITH_TREND = 1.25, 10
# The share of the loss that must go. Codes add terms, so they must gain more.
_LOG_GAIN, _CODE_GAIN = 0.01, 0.1


def choose_inputs(
    validator: CrossValidator, validation: Validation, *, may_transform_target: bool
) -> tuple[Scheme, OutputStage]:
    """The terms, and the scale for the target, under which a straight line validates best."""
    rows = validator.rows
    if len(rows.y) > _SAMPLE_ROWS and (sample := validation.sample(_SAMPLE_ROWS)).folds:
        validation = sample
    schemes, outputs = [Scheme(clip=True)], [rows.output]
    if skewed_features(rows.features, rows.source):
        schemes.append(Scheme(clip=True, skewed="log"))
    if may_transform_target and (logged := _logged(rows)).has_transform:
        outputs.append(logged)
    families = [Family("linear", _RIDGES, scheme, output) for scheme, output in product(schemes, outputs)]
    best = _best(validator, validation, families, [_log_penalty(family, rows) for family in families])
    if code_features(rows.features, rows.source):
        # Target means can also fit a curve, so codes must beat a spline and not only a line.
        as_numbers = replace(best, candidates=_RIDGES_AND_SPLINE)
        as_codes = replace(best, scheme=replace(best.scheme, codes=True))
        best = _best(validator, validation, [as_numbers, as_codes], [1, 1 + _CODE_GAIN])
    return best.scheme, best.output


def _best(
    validator: CrossValidator, validation: Validation, families: list[Family], penalties: list[float]
) -> Family:
    """The family with the least loss, after each loss is multiplied by its penalty."""
    if len(families) == 1:
        return families[0]
    losses = [trial.loss for trial in validator.run(families, validation, no_progress)]
    return families[int(np.argmin(np.multiply(losses, penalties)))]


def _log_penalty(family: Family, rows: TrainingRows) -> float:
    return 1 + _LOG_GAIN * ((family.scheme.skewed != "none") + (family.output is not rows.output))


def _logged(rows: TrainingRows) -> OutputStage:
    """A logarithm for each target that is never negative and leans to the right."""
    standard = Scaling.learn(rows.y).apply(rows.y)
    suits = (rows.y.min(axis=0) >= 0) & ((standard * standard * standard).mean(axis=0) > _LEAST_SKEWNESS)
    transforms: list[Transform] = ["log" if own else "none" for own in suits]
    shifts = [_shift(y) if own else 0.0 for y, own in zip(rows.y.T, suits, strict=True)]
    # An exponential runs wild on an odd row, and only a trend has reason to go far past the training rows.
    times = _CEILING_WITH_TREND if rows.may_have_trend else _CEILING
    ceiling = np.where(suits, np.maximum(times * rows.y.max(axis=0), rows.output.minimum), np.inf)
    output = rows.output.transformed(transforms, shifts)
    return output.bounded(output.minimum, np.minimum(output.maximum, ceiling))


def _shift(y: Floats) -> float:
    """What to add to a target that has zeros: one of its small values."""
    return 0.0 if y.min() > 0 else float(np.quantile(y[y > 0], 0.1, method="lower"))
