"""`promote=if_sound`: signs that a retraining's table is a corrupt export.

The checks judge the table and not the new model, so another algorithm on the same table passes them. Rows
that were added are held to how stretches of the live version's rows differed, which allows for seasons.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from scipy.stats import rankdata

from ordinate.arrays import Floats, Indices, Mask
from ordinate.formatting import counted, figure, percent, quote, quote_all
from ordinate.model.encoding.encodings import iso_time
from ordinate.model.features import UNSEEN
from ordinate.monitoring.labelled_rows import has_column
from ordinate.monitoring.row_matching import match_rows
from ordinate.promotion.retraining import Retraining, best_predictions
from ordinate.promotion.units import changed_units

MIN_ROWS = 5
# The share of the live version's rows that a table must have: in the same period, and in all if it is dated.
MIN_ROW_SHARE = 0.7
MIN_WINDOW_SHARE = 0.25
MAX_LOST_AT_THE_END = 0.05
# The loss of a feature that has less of the live version's importance than this does little harm.
MIN_IMPORTANCE = 0.05
# How much more of the added rows than of any earlier stretch may be blank, or may be zero.
MAX_BLANK_RISE = 0.4
MAX_CONSTANT_RISE = 0.6
# The share of its earlier rank correlation that a target must keep, with the predictions or with itself.
MIN_CORRELATION_SHARE = 0.6
_STANDARD_ERRORS = 3


def find_corruption(retraining: Retraining) -> str | None:
    """The first sign, as a sentence that names the column and the evidence."""
    signs = chain(_lost_rows(retraining), _lost_features(retraining))
    if len(retraining.added):
        checks = (_emptied_columns, _lost_levels, changed_units, _reassigned_values, _unrelated_targets)
        signs = chain(signs, *(check(retraining) for check in checks))
    return next(signs, None)


def _lost_rows(retraining: Retraining) -> Iterator[str]:
    old, new, old_count = retraining.old, retraining.new, retraining.old_row_count
    live = f"version {retraining.live_version}"
    if len(new) < old_count * (MIN_WINDOW_SHARE if retraining.is_dated else MIN_ROW_SHARE):
        rows = f"{counted(len(new), 'row')} with a value for {quote_all(retraining.challenger.targets)}"
        yield f"The table has {rows}, and {live} had {old_count:,}."
    if not retraining.is_dated:
        return
    assert retraining.time is not None
    start, end, old_end = np.nanmin(new.times), np.nanmax(new.times), np.nanmax(old.times)
    name = quote(retraining.time.name)
    write = iso_time if retraining.time.type == "datetime" else partial(figure, digits=12)
    if (lost := float(np.mean(old.times > end))) > MAX_LOST_AT_THE_END:
        yield (
            f"{name} ends at {write(end)}, but {percent(lost)} of the rows of {live} were later, "
            f"up to {write(old_end)}."
        )
    had, has = round(np.mean(old.times >= start) * old_count), int(np.sum(new.times <= old_end))
    if has < MIN_ROW_SHARE * had and had - has >= max(MIN_ROWS, MAX_LOST_AT_THE_END * old_count):
        yield (
            f"With {name} from {write(start)} to {write(old_end)}, the table has "
            f"{counted(has, 'row')}, and {live} had {had:,}."
        )


def _important_features(retraining: Retraining) -> list[int]:
    """Their positions, the most important first."""
    importances = retraining.live.importances
    least = min(MIN_IMPORTANCE, importances.max())
    return [int(index) for index in np.argsort(-importances) if importances[index] >= least > 0]


def _lost_features(retraining: Retraining) -> Iterator[str]:
    """A feature that the request leaves out is not lost, as long as the table has it."""
    for index in _important_features(retraining):
        feature, values = retraining.live.features[index], retraining.new.values[:, index]
        importance = percent(retraining.live.importances[index])
        matters = f"it has {importance} of the importance in version {retraining.live_version}"
        if np.isnan(values).all():
            present = any(has_column(retraining.table, feature.name, kind) for kind in ("number", "category"))
            yield f"{quote(feature.name)} {'has no usable value' if present else 'is absent'}, and {matters}."


def _emptied_columns(retraining: Retraining) -> Iterator[str]:
    """Columns that have gone blank or zero, and targets that have gone constant."""
    live, added = retraining.live, retraining.added
    if len(added) < MIN_ROWS:
        return
    columns = [*(feature.column for feature in live.features), *live.target_columns]
    for index in [*range(len(live.features), len(columns)), *_important_features(retraining)]:
        old, new = retraining.old.values[:, index], added.values[:, index]
        states = [("blank", np.isnan(old), np.isnan(new), MAX_BLANK_RISE)]
        if columns[index].type == "number":
            # Rows of one day may well agree in a feature, so only zero is a sign there.
            is_constant = index >= len(live.features) or len(added) == len(retraining.new)
            value = np.median(new) if is_constant and new.min() == new.max() else 0.0
            states.append((figure(value), old == value, new == value, MAX_CONSTANT_RISE))
        for state, was, now, max_rise in states:
            if now.mean() > retraining.by_window(_share, was).max() + max_rise:
                yield (
                    f"{quote(columns[index].name)} is {state} in {percent(now.mean())} of "
                    f"{retraining.added_text}, against {percent(was.mean())} of the rows of version "
                    f"{retraining.live_version}."
                )


def _lost_levels(retraining: Retraining) -> Iterator[str]:
    """A category that is spelt another way throughout. Later rows may rightly bring a new month or season."""
    for index in _important_features(retraining):
        feature, codes = retraining.live.features[index], retraining.new.values[:, index]
        levels_repeat = len(feature.levels) * MIN_ROWS < len(retraining.old)
        if feature.type != "category" or not levels_repeat or retraining.is_later.all():
            continue
        if not np.any(codes > UNSEEN):
            yield (
                f"{quote(feature.name)} has none of the levels that version {retraining.live_version} knows, "
                f"such as {quote(feature.levels[0])}."
            )


def _reassigned_values(retraining: Retraining) -> Iterator[str]:
    """Old rows have come back with unrelated values in a column. This needs no good model to show."""
    old, added, live = retraining.old, retraining.added, retraining.live
    least = max(2 * MIN_ROWS, len(old) / 2)
    if len(added) < least:
        return
    names = [*(feature.name for feature in live.features), *live.targets]
    numbers = [index for index in _important_features(retraining) if live.features[index].type == "number"]
    # A row is known by its features if its targets are in doubt, and else by its targets and its time.
    by_targets = [np.column_stack([rows.truth, rows.times]) for rows in (old, added)]
    for keys, columns in [
        ([old.source, added.source], range(old.feature_count, len(names))),
        (by_targets, numbers),
    ]:
        old_rows, added_rows = _same_rows(*keys)
        before, now = old.values[old_rows], added.values[added_rows]
        if len(old_rows) < least:
            continue
        # Equal targets alone may be chance, unless a feature agrees as well.
        if keys is by_targets and not (
            retraining.is_dated or _has_equal_column(before, now, old.feature_count)
        ):
            continue
        for index in columns:
            known = ~np.isnan(before[:, index] + now[:, index])
            if known.sum() < 2 * MIN_ROWS or np.mean(before[known, index] == now[known, index]) > 0.5:
                continue
            if (
                correlation := _rank_correlation(before[known, index], now[known, index])
            ) < MIN_CORRELATION_SHARE:
                yield (
                    f"{quote(names[index])} has other values in {counted(len(old_rows), 'row')} that version "
                    f"{retraining.live_version} was trained on, as if it were shuffled or swapped with "
                    f"another column: their rank correlation with the earlier ones is {correlation:.2f}."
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
    paired, unpaired = (
        (before == other)[:, :column_count].mean(axis=0) for other in (now, np.roll(now, 1, axis=0))
    )
    return bool(((paired > 0.85) & (unpaired < 0.6)).any())


def _unrelated_targets(retraining: Retraining) -> Iterator[str]:
    """A target that neither version can predict. If the new one can, the change is real."""
    added = retraining.added
    if len(added) < 2 * MIN_ROWS:
        return
    by_live = best_predictions(retraining.live, added.source)
    by_challenger = retraining.challenger.predict_unseen(retraining.challenger_source)[retraining.is_added]
    for index, target in enumerate(retraining.live.targets):
        truth = added.truth[:, index]
        old = (retraining.old.truth[:, index], retraining.old_predictions[:, index])
        earlier = retraining.by_window(_rank_correlation, *old)
        lowest, usual = earlier.min(), np.median(earlier)
        now = max(
            _rank_correlation(truth, by_live[:, index]), _held_out_correlation(truth, by_challenger[:, index])
        )
        beyond_chance = np.tanh(
            np.arctanh(np.clip(lowest, 0, 0.99)) - _STANDARD_ERRORS / np.sqrt(len(truth) - 3)
        )
        if lowest > 0 and now < min(MIN_CORRELATION_SHARE * lowest, beyond_chance):
            yield (
                f"{quote(target)} no longer follows the features, as if it were shuffled: in "
                f"{retraining.added_text}, its rank correlation with the predictions is {now:.2f}, against "
                f"{usual:.2f} in the rows of version {retraining.live_version}."
            )


def _held_out_correlation(truth: Floats, predictions: Floats) -> float:
    known = ~np.isnan(predictions)
    return float(_rank_correlation(truth[known], predictions[known])) if known.sum() >= 2 * MIN_ROWS else -1.0


@np.errstate(invalid="ignore")
def _rank_correlation(first: Floats, second: Floats) -> Floats:
    """Spearman's, along the last axis; 0 where either is constant."""
    x, y = (rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2 for values in (first, second))
    correlation: Floats = np.nan_to_num(np.vecdot(x, y) / np.sqrt(np.vecdot(x, x) * np.vecdot(y, y)))
    return correlation


def _share(rows: Mask) -> Floats:
    shares: Floats = rows.mean(axis=-1)
    return shares
