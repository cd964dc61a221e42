"""A recent window's means and spreads, beside those of windows of the training rows.

All are in the steps of `screening`, by column. Those of the training rows are `(windows, columns)`.
"""

from collections.abc import Sequence
from math import log

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.model.model import Model
from ordinate.model.screening import LOW
from ordinate.monitoring.histograms import Histograms
from ordinate.monitoring.tails import lower_limit, upper_limit

# As shares of the range of the windows' means: how far a mean may lie from those of its season, and beyond
# them all. A column with a trend sets records, so one that is near the last window may do that.
_MEAN_MARGIN = 0.2
_RECORD_MARGIN = 0.15
_TREND_MARGIN = 0.35
# The same for a size, on a log scale.
_SIZE_TREND_MARGIN = log(1.3)
# In place of `_MEAN_MARGIN` with under a year of training rows, which show only a part of the season.
_FIRST_YEAR_MARGIN = 0.4
# How often a clean window may pass one limit on one column's size.
_CHANCE = 2e-3
# A difference of a step or two is rounding.
_ROUNDING_STEPS = 2


def has_other_mean(mean: Floats, means: Floats, same_season: Mask, season_of_last: Mask) -> Mask:
    """`season_of_last` marks the windows of earlier years that are in the season of the last window."""
    low, high = np.fmin.reduce(means), np.fmax.reduce(means)
    margin = (_MEAN_MARGIN if season_of_last.any() else _FIRST_YEAR_MARGIN) * (high - low) + 1
    # A column that has left the values of earlier years, as a price does, may stay where it last was.
    has_moved = _distance(means[-1], means[season_of_last]) > margin / 2
    follows_on = np.abs(mean - means[-1]) <= _TREND_MARGIN * (high - low)
    out_of_season = (_distance(mean, means[same_season]) > margin) & ~(has_moved & follows_on)
    is_record = np.fmax(mean - high, low - mean) > _RECORD_MARGIN * (high - low) + 1
    differs: Mask = out_of_season | (is_record & ~follows_on)
    return differs


def _distance(mean: Floats, means: Floats) -> Floats:
    """To the nearest of the windows; infinite if there is none."""
    distance: Floats = np.fmin.reduce(np.abs(means - mean), initial=np.inf)
    return distance


def has_other_size(
    recent: Histograms, windows_by_length: Sequence[Histograms], independent_count: float, zero: Floats
) -> Mask:
    """On a log scale, where a factor is as plain in a calm week as in a stormy one."""
    sizes, earlier = _log_sizes(recent, zero), [_log_sizes(windows, zero) for windows in windows_by_length]
    low = np.fmin.reduce([lower_limit(each, independent_count, _CHANCE) for each in earlier])
    high = np.fmax.reduce([upper_limit(each, independent_count, _CHANCE) for each in earlier])
    follows_on = np.abs(sizes - earlier[0][-1]) <= _SIZE_TREND_MARGIN
    differs: Mask = (((sizes < low) | (sizes > high)) & ~follows_on).any(axis=0)
    return differs


def oddness(recent: Histograms, windows: Histograms, same_season: Mask) -> Floats:
    """How far the mean and the log spread lie from the season's: a sum of two squared standard scores."""
    (mean, spread), (means, spreads) = recent.moments(), windows.moments()
    now, earlier = np.stack([mean, _log(spread)]), np.ma.masked_invalid(np.stack([means, _log(spreads)], 1))
    scores = (now - earlier[same_season].mean(axis=0)) / earlier.std(axis=0)
    squares: Floats = np.square(np.ma.filled(scores, 0)).sum(axis=0)
    return squares


def zero_positions(model: Model) -> Floats:
    """Where zero lies on each column's scale of steps. NaN for a column that has negative values."""
    bins = model.reference_bins
    counts = bins.new_counts()
    model.screen(np.zeros((1, len(model.features))), np.zeros((1, len(model.targets))), counts)
    return np.where(bins.layout[:, LOW] >= 0, Histograms(counts, len(bins.layout)).moments()[0], np.nan)


def _log_sizes(histograms: Histograms, zero: Floats) -> Floats:
    """`(..., 3, columns)`: of the spread, the mean and their product. The last two need a `zero`."""
    mean, spread = histograms.moments()
    log_mean, log_spread = _log(mean - zero), _log(spread)
    return np.stack([log_spread, log_mean, log_mean + log_spread], axis=-2)


def _log(steps: Floats) -> Floats:
    logs: Floats = np.log(np.maximum(steps, 0) + _ROUNDING_STEPS)
    return logs
