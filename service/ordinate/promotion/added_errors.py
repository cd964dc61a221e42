"""A few added rows, such as one night's: the live version's errors on them, beside those of its validation.

So few rows say little by their own sizes and ranks. Their errors say more, but only where the live version
predicts well, so each check first asks whether its validation keeps clean rows and corrupt ones apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ordinate.arrays import Floats
from ordinate.formatting import figure, quote
from ordinate.monitoring.tails import lower_limit, upper_limit
from ordinate.promotion.shuffles import MIN_CORRELATION_SHARE, rank_correlation, unrelated_target_text
from ordinate.promotion.table_pair import Retraining, best_predictions, in_windows
from ordinate.promotion.units import ALLOWED_CHANGE, MIN_UNIT_CHANGE

_MIN_ROWS = 5
_MIN_WINDOWS = 10
# How often clean rows may be taken for shuffled, and rows with prices 30% higher for another unit.
_SHUFFLE_CHANCE = 1e-4
_FACTOR_CHANCE = 5e-3
# All but one clean window in a hundred must have under this share of a shuffled window's discordance.
_CLEAN_CHANCE, _CLEAN_DISCORDANCE = 1e-2, 0.7


@dataclass(frozen=True)
class _Target:
    """One target in the added rows, and in stretches of as many validated rows, as `(windows, rows)`."""

    name: str
    truth: Floats
    predictions: Floats
    old_truth: Floats
    old_predictions: Floats


def unusual_errors(retraining: Retraining) -> Iterator[str]:
    for target in _targets(retraining):
        yield from _off_by_a_factor(retraining, target)
        yield from _out_of_order(retraining, target)


def _targets(retraining: Retraining) -> Iterator[_Target]:
    """None if there are too few rows, or too few windows of their number."""
    live, added, old = retraining.live, retraining.added, retraining.old
    is_validated = ~np.isnan(retraining.old_held_out).any(axis=1)
    # The rows of a sample are not neighbours, so they hide how one day differs from the next.
    if len(old) < retraining.old_row_count or is_validated.sum() < _MIN_WINDOWS * len(added):
        return
    predictions = best_predictions(live, added.source)
    # A new level, or a value far out of range, is reason enough for a large error.
    is_familiar = np.ones(len(added), np.bool_)
    for _, rows in live.warning_masks(added.source, predictions):
        is_familiar &= ~rows
    size = int(is_familiar.sum())
    if size < _MIN_ROWS:
        return
    for index, name in enumerate(live.targets):
        yield _Target(
            name,
            added.truth[is_familiar, index],
            predictions[is_familiar, index],
            in_windows(old.truth[is_validated, index], size),
            in_windows(retraining.old_held_out[is_validated, index], size),
        )


def _off_by_a_factor(retraining: Retraining, target: _Target) -> Iterator[str]:
    earlier = _log_ratio(target.old_truth, target.old_predictions)
    if not np.isfinite(earlier).all():
        return
    low = min(float(lower_limit(earlier, len(earlier), _FACTOR_CHANCE)), 0)
    high = max(float(upper_limit(earlier, len(earlier), _FACTOR_CHANCE)), 0)
    if high - low > 2 * ALLOWED_CHANGE:
        return
    now = float(_log_ratio(target.truth, target.predictions))
    if abs(now) > MIN_UNIT_CHANGE and not low - ALLOWED_CHANGE <= now <= high + ALLOWED_CHANGE:
        ratio, least, most = (figure(np.exp(value), 3) for value in (now, earlier.min(), earlier.max()))
        yield (
            f"{quote(target.name)} or a feature seems to be in another unit: in {retraining.added_text}, "
            f"it is {ratio} times what version {retraining.live_version} predicts, against {least} to "
            f"{most} times in that version's validation."
        )


@np.errstate(all="ignore")
def _log_ratio(truth: Floats, predictions: Floats) -> Floats:
    """Of the median row along the last axis, so that one slipped cell does not count. NaN if not positive."""
    ratios = np.median(truth / predictions, axis=-1)
    logs: Floats = np.log(np.where(ratios > 0, ratios, np.nan))
    return logs


def _out_of_order(retraining: Retraining, target: _Target) -> Iterator[str]:
    old_truth = _normal_scores(target.old_truth, target.old_truth)
    old_predictions = _normal_scores(target.old_predictions, target.old_predictions)
    earlier = _discordance(old_truth, old_predictions)
    # On average, a shuffle gives each row the mean of its window.
    if_shuffled = earlier + _covariance(old_truth, old_predictions)
    if upper_limit(earlier, len(earlier), _CLEAN_CHANCE) >= _CLEAN_DISCORDANCE * np.median(if_shuffled):
        return
    truth = _normal_scores(target.truth, target.old_truth)
    predictions = _normal_scores(target.predictions, target.old_predictions)
    # A shuffle keeps the values. If they do not fit in any order, something else has changed, such as prices.
    errors_in_order = _error_in_order(old_truth, old_predictions)
    if _error_in_order(truth, predictions) > upper_limit(errors_in_order, len(earlier), _CLEAN_CHANCE):
        return
    if _discordance(truth, predictions) > upper_limit(earlier, len(earlier), _SHUFFLE_CHANCE):
        correlation = float(rank_correlation(target.truth, target.predictions))
        usual = float(np.median(rank_correlation(target.old_truth, target.old_predictions)))
        if correlation < MIN_CORRELATION_SHARE * usual:
            yield unrelated_target_text(retraining, target.name, correlation, usual)


def _normal_scores(values: Floats, among: Floats) -> Floats:
    """By their ranks among others (van der Waerden), which evens out errors that grow with the target."""
    ordered = np.sort(among, axis=None)
    ranks = (ordered.searchsorted(values) + ordered.searchsorted(values, "right") + 1) / 2
    scores: Floats = ndtri(ranks / (len(ordered) + 1))
    return scores


def _discordance(truth: Floats, predictions: Floats) -> Floats:
    """Half of the mean squared error that would go if the true values were in the predictions' order."""
    discordance: Floats = _covariance(np.sort(truth), np.sort(predictions)) - _covariance(truth, predictions)
    return discordance


def _error_in_order(truth: Floats, predictions: Floats) -> Floats:
    """The mean squared error that would be left."""
    error: Floats = np.square(np.sort(truth) - np.sort(predictions)).mean(axis=-1)
    return error


def _covariance(first: Floats, second: Floats) -> Floats:
    covariance: Floats = (first * second).mean(axis=-1) - first.mean(axis=-1) * second.mean(axis=-1)
    return covariance
