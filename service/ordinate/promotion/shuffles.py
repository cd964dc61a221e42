"""Whether a column of a retraining's table has been shuffled, or swapped with another."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.stats import rankdata

from ordinate.arrays import Floats, Indices
from ordinate.formatting import counted, quote
from ordinate.monitoring.row_matching import match_rows
from ordinate.promotion.table_pair import Retraining, best_predictions

MIN_ROWS = 10
# The share of its earlier rank correlation that a target must keep, with the predictions or with itself.
MIN_CORRELATION_SHARE = 0.6
_STANDARD_ERRORS = 3
# A column agrees row by row if this share of the paired values are equal, and far fewer of any others.
_EQUAL_PAIRED, _EQUAL_UNPAIRED = 0.85, 0.6


def reassigned_values(retraining: Retraining) -> Iterator[str]:
    """Old rows have come back with unrelated values in a column. This needs no good model to show."""
    old, added, live = retraining.old, retraining.added, retraining.live
    least = max(MIN_ROWS, len(old) / 2)
    if len(added) < least:
        return
    # A row is known by its features if its targets are in doubt, and else by its targets and its time.
    old_rows, added_rows = _same_rows(old.source, added.source)
    if len(old_rows) >= least:
        targets = range(old.feature_count, len(retraining.columns))
        yield from _unrelated_columns(retraining, old.values[old_rows], added.values[added_rows], targets)
    old_rows, added_rows = _same_rows(*(np.column_stack([rows.truth, rows.times]) for rows in (old, added)))
    before, now = old.values[old_rows], added.values[added_rows]
    # Equal targets alone may be chance, unless a feature agrees as well.
    if len(old_rows) >= least and (retraining.is_dated or _has_equal_column(before, now, old.feature_count)):
        numbers = [index for index in retraining.important_features if live.features[index].type == "number"]
        yield from _unrelated_columns(retraining, before, now, numbers)


def _unrelated_columns(
    retraining: Retraining, before: Floats, now: Floats, columns: Iterable[int]
) -> Iterator[str]:
    for index in columns:
        known = ~np.isnan(before[:, index] + now[:, index])
        old, new = before[known, index], now[known, index]
        if len(old) < MIN_ROWS or np.mean(old == new) > 0.5:
            continue
        correlation = rank_correlation(old, new)
        if correlation < MIN_CORRELATION_SHARE:
            yield (
                f"{quote(retraining.columns[index].name)} has other values in {counted(len(now), 'row')} "
                f"that version {retraining.live_version} was trained on, as if it were shuffled or swapped "
                f"with another column: their rank correlation with the earlier ones is {correlation:.2f}."
            )


def _same_rows(old_keys: Floats, new_keys: Floats) -> tuple[Indices, Indices]:
    """The pairs of an old and a new row that have a key to themselves."""
    matches = match_rows(new_keys, old_keys)
    found = np.flatnonzero(matches >= 0)
    if not len(found):
        return found, found
    old_copies = np.bincount(match_rows(old_keys, old_keys), minlength=len(old_keys))
    new_copies = np.bincount(matches[found], minlength=len(old_keys))
    single = found[(old_copies[matches[found]] == 1) & (new_copies[matches[found]] == 1)]
    return matches[single], single


def _has_equal_column(before: Floats, now: Floats, column_count: int) -> bool:
    """Whether one of the first columns agrees row by row, and not just between any two rows."""
    paired = (before == now)[:, :column_count].mean(axis=0)
    unpaired = (before == np.roll(now, 1, axis=0))[:, :column_count].mean(axis=0)
    return bool(((paired > _EQUAL_PAIRED) & (unpaired < _EQUAL_UNPAIRED)).any())


def unrelated_targets(retraining: Retraining) -> Iterator[str]:
    """A target that neither version can predict. If the new one can, the change is real."""
    added = retraining.added
    if len(added) < MIN_ROWS:
        return
    by_live = best_predictions(retraining.live, added.source)
    by_challenger = retraining.challenger.predict_unseen(retraining.challenger_source)[retraining.is_added]
    for index, target in enumerate(retraining.live.targets):
        truth = added.truth[:, index]
        old = (retraining.old.truth[:, index], retraining.old_predictions[:, index])
        earlier = retraining.by_window(rank_correlation, *old)
        lowest, usual = earlier.min(), np.median(earlier)
        live_correlation = float(rank_correlation(truth, by_live[:, index]))
        now = max(live_correlation, _held_out_correlation(truth, by_challenger[:, index]))
        beyond_chance = np.tanh(
            np.arctanh(np.clip(lowest, 0, 0.99)) - _STANDARD_ERRORS / np.sqrt(len(truth) - 3)
        )
        if lowest > 0 and now < min(MIN_CORRELATION_SHARE * lowest, beyond_chance):
            yield unrelated_target_text(retraining, target, now, float(usual))


def unrelated_target_text(retraining: Retraining, target: str, correlation: float, usual: float) -> str:
    return (
        f"{quote(target)} no longer follows the features, as if it were shuffled: in "
        f"{retraining.added_text}, its rank correlation with the predictions is {correlation:.2f}, against "
        f"{usual:.2f} in the rows of version {retraining.live_version}."
    )


def _held_out_correlation(truth: Floats, predictions: Floats) -> float:
    known = ~np.isnan(predictions)
    return float(rank_correlation(truth[known], predictions[known])) if known.sum() >= MIN_ROWS else -1.0


@np.errstate(invalid="ignore")
def rank_correlation(first: Floats, second: Floats) -> Floats:
    """Spearman's, along the last axis; 0 where either is constant."""
    x, y = (rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2 for values in (first, second))
    correlation: Floats = np.nan_to_num(np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)))
    return correlation
