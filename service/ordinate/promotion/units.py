"""Whether a column of a retraining's table has changed its unit.

A column's size is the geometric mean of its nonzero absolute values. A change of unit multiplies that by
its factor, whatever the distribution, and one wild cell hardly moves it.
"""

from collections.abc import Iterator
from functools import partial
from math import log

import numpy as np

from ordinate.arrays import Floats
from ordinate.formatting import counted, figure, quote
from ordinate.monitoring.row_matching import match_rows
from ordinate.monitoring.tails import upper_limit
from ordinate.promotion.shuffles import rank_correlation
from ordinate.promotion.table_pair import Retraining

# Prices may rise by 30%. A mile is 1.61 km, the smallest factor between common units.
ALLOWED_CHANGE = log(1.3)
MIN_UNIT_CHANGE = log(1.5)
# Past this, a column has changed its unit even if the live version predicts no worse for it.
SURE_UNIT_CHANGE = log(8)
_STANDARD_ERRORS = 4
_MIN_ROWS = 5
_MIN_WINDOWS = 3
# How often clean rows may lie beyond what the seasons are taken to explain, before any other evidence.
_SEASON_CHANCE = 1e-3
# The same rows in another unit have nearly one ratio or, if the unit has another zero, keep their order.
_STEADY_RATIO = log(1.1)
_KEPT_ORDER = 0.9
# How many times its largest earlier error the live version must make, and how much of it the factor explains.
_ERROR_RISE = 1.5
_ERROR_EXPLAINED = 3
_SAME_ERROR = 1.05


def changed_units(retraining: Retraining) -> Iterator[str]:
    columns = retraining.columns
    changes = _mean(_log_sizes(retraining.added.values.T)) - _mean(_log_sizes(retraining.old.values.T))
    suspects = [
        index
        for index in np.argsort(-np.abs(changes)).tolist()
        if columns[index].type == "number" and abs(changes[index]) > ALLOWED_CHANGE
    ]
    if not suspects:
        return
    for index, evidence in _changes_in_the_same_rows(retraining, suspects):
        yield f"{quote(columns[index].name)} seems to be in another unit: {evidence}."
    for index in suspects:
        if abs(changes[index]) > MIN_UNIT_CHANGE and _is_unit_change(retraining, index, changes[index]):
            before, now = (_typical(rows.values[:, index]) for rows in (retraining.old, retraining.added))
            yield (
                f"{quote(columns[index].name)} seems to be in another unit: a typical value is "
                f"{figure(now)} in {retraining.added_text}, against {figure(before)} in the rows of "
                f"version {retraining.live_version}."
            )


def _changes_in_the_same_rows(retraining: Retraining, suspects: list[int]) -> Iterator[tuple[int, str]]:
    """Rows that agree with old ones in all other columns, and differ in a suspect one by a steady factor."""
    old, added = retraining.old.values, retraining.added.values
    others = np.setdiff1d(np.flatnonzero(~np.isnan(added).all(axis=0)), suspects)
    if not len(others):
        return
    matches = match_rows(added[:, others], old[:, others])
    same = matches >= 0
    if same.sum() < max(_MIN_ROWS, min(len(old), len(added)) / 2):
        return
    for index in suspects:
        before, now = old[matches[same], index], added[same, index]
        ratios = _log_sizes(now) - _log_sizes(before)
        known = ~np.isnan(ratios)
        if known.sum() < _MIN_ROWS:
            continue
        low, middle, high = np.quantile(ratios[known], [0.25, 0.5, 0.75])
        is_steady = high - low < _STEADY_RATIO or rank_correlation(before[known], now[known]) > _KEPT_ORDER
        if is_steady and abs(middle) > max(MIN_UNIT_CHANGE, high - low) and _are_distinct(old[:, others]):
            rows = f"{counted(int(same.sum()), 'row')} that version {retraining.live_version} was trained on"
            yield index, f"in {rows}, it is now {figure(np.exp(middle), 3)} times as large"


def _are_distinct(rows: Floats) -> bool:
    return len(np.unique(match_rows(rows, rows))) > len(rows) / 2


def _is_unit_change(retraining: Retraining, index: int, change: float) -> bool:
    """By how the live version predicts with the change undone or, if that says nothing, by its size."""
    values = retraining.added.values
    old_sizes, sizes = _log_sizes(retraining.old.values[:, index]), _log_sizes(values[:, index])
    if change < 0 and _keeps_its_spread(retraining, index, change):
        return False
    excess = _excess(retraining, old_sizes, sizes)
    # One reading that happens to be near zero has a tiny size, in any unit.
    is_reliable = change > 0 or len(np.unique(values[:, index])) >= _MIN_ROWS
    if is_reliable and excess > SURE_UNIT_CHANGE - ALLOWED_CHANGE:
        return True
    if (target := index - retraining.added.feature_count) >= 0:
        # A target may be as large as its features make it.
        old_sizes = old_sizes - _log_sizes(retraining.old_predictions[:, target])
        sizes = sizes - _log_sizes(retraining.live.predict(retraining.added.source)[:, target])
        if abs(_mean(sizes) - _mean(old_sizes)) <= MIN_UNIT_CHANGE:
            return False
        excess = min(excess, _excess(retraining, old_sizes, sizes))
    undone = values.copy()
    undone[:, index] /= np.exp(change)
    (error, unexplained), (error_if_undone, _) = (_live_errors(retraining, rows) for rows in (values, undone))
    old_errors = _relative_errors(retraining, retraining.old.truth, retraining.old_predictions)
    largest_error = retraining.by_window(partial(np.median, axis=-1), old_errors).max()
    if unexplained > _ERROR_RISE * largest_error and error > _ERROR_EXPLAINED * error_if_undone:
        return len(values) >= _MIN_ROWS
    return excess > 0 and error_if_undone < (_SAME_ERROR if is_reliable else 1 / _ERROR_EXPLAINED) * error


def _keeps_its_spread(retraining: Retraining, index: int, change: float) -> bool:
    """A larger unit shrinks the spread with the size. A temperature that falls towards zero keeps its own."""
    old, added = retraining.old.values[:, index], retraining.added.values[:, index]
    usual = np.median(retraining.by_window(_spread, old[~np.isnan(old)]))
    return bool(_spread(added[~np.isnan(added)]) > usual * np.exp(change / 2) > 0)


def _spread(values: Floats) -> Floats:
    """The interquartile range along the last axis."""
    spread: Floats = np.subtract(*np.quantile(values, [0.75, 0.25], axis=-1))
    return spread


def _excess(retraining: Retraining, old: Floats, added: Floats) -> float:
    """How much further these log sizes have moved than chance, the seasons and prices explain."""
    old_count, added_count = np.count_nonzero(~np.isnan(old)), np.count_nonzero(~np.isnan(added))
    if old_count < _MIN_ROWS or not added_count:
        return -np.inf
    change = _mean(added) - _mean(old)
    by_chance = _STANDARD_ERRORS * np.nanstd(old) * np.sqrt(1 / old_count + 1 / added_count)
    windows = retraining.by_window(_mean, old) - _mean(old)
    windows = np.sign(change) * windows[~np.isnan(windows)]
    # One or two snowfalls say nothing of how large the next may be.
    if len(windows) < _MIN_WINDOWS:
        return -np.inf
    by_season = float(upper_limit(windows, len(windows), _SEASON_CHANCE))
    return float(abs(change) - max(by_chance, by_season) - ALLOWED_CHANGE)


def _live_errors(retraining: Retraining, values: Floats) -> tuple[float, float]:
    """Its median error, and what is left of that if it follows the targets as far as prices may move."""
    source, truth = np.hsplit(values, [retraining.added.feature_count])
    predictions = retraining.live.predict(np.ascontiguousarray(source))
    changes = np.nan_to_num(_log_sizes(np.median(truth, axis=0)) - _log_sizes(np.median(predictions, axis=0)))
    followed = predictions * np.exp(np.clip(changes, -ALLOWED_CHANGE, ALLOWED_CHANGE))
    error, left = (
        float(np.median(_relative_errors(retraining, truth, each))) for each in (predictions, followed)
    )
    return error, left


def _relative_errors(retraining: Retraining, truth: Floats, predictions: Floats) -> Floats:
    """By row: the absolute error in each target's standard deviations, averaged over the targets."""
    spread = retraining.old.truth.std(axis=0)
    errors: Floats = (np.abs(truth - predictions) / np.where(spread > 0, spread, 1)).mean(axis=1)
    return errors


def _typical(values: Floats) -> float:
    return float(np.nanmedian(values[values != 0]))


def _log_sizes(values: Floats) -> Floats:
    """NaN for zeros and blanks."""
    return np.log(np.abs(np.where(values == 0, np.nan, values)))


@np.errstate(invalid="ignore")
def _mean(values: Floats) -> Floats:
    """Along the last axis, without the NaNs. Unlike `np.nanmean`, it does not warn if all are."""
    mean: Floats = np.nansum(values, axis=-1) / np.count_nonzero(~np.isnan(values), axis=-1)
    return mean
