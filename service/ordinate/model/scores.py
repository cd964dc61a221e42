"""How close predictions are. Arrays are `(rows, targets)`; a row whose prediction is NaN is left out.

They equal scikit-learn's, which a serving process does not import, and hold at any magnitude.
"""

from collections.abc import Sequence
from math import isfinite
from statistics import fmean

import numpy as np

from ordinate.arrays import Floats
from ordinate.schemas.metrics import Scores

# Values this close, relative to their size, differ by rounding alone.
_ROUNDING = 4 * np.finfo(np.float64).eps


def score(
    targets: Sequence[str], truth: Floats, predicted: Floats, weights: Floats | None = None
) -> dict[str, Scores]:
    """The scores of each target. A figure that is undefined, or too large for a float, is `None`."""
    return {name: _scores(*_scored_rows(truth, predicted, weights, i)) for i, name in enumerate(targets)}


def mean_r2(truth: Floats, predicted: Floats, weights: Floats | None = None) -> float | None:
    """R² averaged over the targets for which it is defined."""
    each = (_r2(*_scored_rows(truth, predicted, weights, index)) for index in range(truth.shape[1]))
    defined = [r2 for r2 in each if r2 is not None]
    return fmean(defined) if defined else None


def finite_or_none(value: float) -> float | None:
    return float(value) if isfinite(value) else None


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    """Scaled first, since squares overflow from 1e154 and vanish below 1e-162."""
    largest = float(max(values.max(), -values.min()))
    if not 0 < largest < np.inf:
        return abs(largest)
    scaled = values / largest
    return largest * float(np.sqrt(_mean(np.square(scaled, out=scaled), weights)))


def _scored_rows(
    truth: Floats, predicted: Floats, weights: Floats | None, target: int
) -> tuple[Floats, Floats, Floats | None]:
    absent = np.isnan(predicted[:, target])
    rows = ~absent if absent.any() else slice(None)
    return truth[rows, target], predicted[rows, target], None if weights is None else weights[rows]


@np.errstate(all="ignore")
def _scores(truth: Floats, predicted: Floats, weights: Floats | None) -> Scores:
    if not len(truth):
        return Scores()
    errors = np.abs(truth - predicted)
    rmse = root_mean_square(errors, weights)
    return Scores(
        r2=_r2(truth, predicted, weights),
        rmse=finite_or_none(rmse),
        mse=finite_or_none(rmse * rmse),
        mae=finite_or_none(_mean(errors, weights)),
        max_error=finite_or_none(errors.max()),
        mape=finite_or_none(_mean(errors / np.abs(truth), weights)),
    )


@np.errstate(all="ignore")
def _r2(truth: Floats, predicted: Floats, weights: Floats | None) -> float | None:
    if not len(truth):
        return None
    low, high = truth.min(), truth.max()
    if high - low <= _ROUNDING * max(high, -low):
        return None
    spread = root_mean_square(truth - _mean(truth, weights), weights)
    ratio = np.divide(root_mean_square(truth - predicted, weights), spread)
    return finite_or_none(1 - ratio * ratio)


def _mean(values: Floats, weights: Floats | None) -> float:
    mean = float(np.average(values, weights=weights))
    # The sum can overflow where the mean does not.
    return mean if isfinite(mean) else float(np.average(values / len(values), weights=weights)) * len(values)
