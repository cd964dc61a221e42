"""`promote=if_sound`: signs that a retraining's table is a corrupt export.

The checks judge the table and not the new model, so another algorithm on the same table passes them. Rows
that were added are held to how stretches of the live version's rows differed, which allows for seasons.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.formatting import counted, figure, percent, quote, quote_all
from ordinate.model.encoding.encodings import iso_time
from ordinate.model.features import UNSEEN
from ordinate.promotion.added_errors import unusual_errors
from ordinate.promotion.compatibility import LOST_FEATURE
from ordinate.promotion.shuffles import reassigned_values, unrelated_targets
from ordinate.promotion.table_pair import Retraining
from ordinate.promotion.units import changed_units
from ordinate.tables.columns import match_key

MIN_ROWS = 5
# The share of the live version's rows that a table must have: in the same period, and in all if it is dated.
MIN_ROW_SHARE = 0.7
MIN_WINDOW_SHARE = 0.25
MAX_LOST_AT_THE_END = 0.05
# How much more of the added rows than of any earlier stretch may be blank, or may be zero.
MAX_BLANK_RISE = 0.4
MAX_CONSTANT_RISE = 0.6


def find_corruption(retraining: Retraining) -> str | None:
    """The first sign, as a sentence that names the column and the evidence."""
    signs = chain(_lost_rows(retraining), _lost_features(retraining))
    if len(retraining.added):
        checks = (
            _emptied_columns,
            _lost_levels,
            changed_units,
            reassigned_values,
            unrelated_targets,
            unusual_errors,
        )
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


def _lost_features(retraining: Retraining) -> Iterator[str]:
    """An important feature that has no values, or any feature that the new version has dropped unasked.

    However little a dropped one matters, it could not come back unattended: it would then be a new feature.
    """
    live, table = retraining.live, retraining.table
    dropped = {note.column for note in table.notes if note.code == LOST_FEATURE}
    for index in np.argsort(-live.importances):
        name = live.features[index].name
        is_blank = np.isnan(retraining.new.values[:, index]).all()
        if name in dropped or (is_blank and index in retraining.important_features):
            is_present = match_key(name) in map(match_key, table.frame.columns)
            state = "has no usable value" if is_present else "is absent"
            yield (
                f"{quote(name)} {state}, and it is a feature of version {retraining.live_version}, with "
                f"{percent(live.importances[index])} of the importance."
            )


def _emptied_columns(retraining: Retraining) -> Iterator[str]:
    """Columns that have gone blank or zero, and targets that have gone constant."""
    added = retraining.added
    if len(added) < MIN_ROWS:
        return
    targets = range(added.feature_count, len(retraining.columns))
    for index in [*targets, *retraining.important_features]:
        column, old, new = retraining.columns[index], retraining.old.values[:, index], added.values[:, index]
        states = [("blank", np.isnan(old), np.isnan(new), MAX_BLANK_RISE)]
        if column.type == "number":
            # Rows of one day may well agree in a feature, so only zero is a sign there.
            should_vary = index in targets or len(added) == len(retraining.new)
            value = new[0] if should_vary and new.min() == new.max() else 0.0
            if not (
                index in targets and _is_flagged(retraining, column.name, value, int(np.sum(new == value)))
            ):
                states.append((figure(value), old == value, new == value, MAX_CONSTANT_RISE))
        for state, was, now, max_rise in states:
            if now.mean() > retraining.by_window(_share, was).max() + max_rise:
                yield (
                    f"{quote(column.name)} is {state} in {percent(now.mean())} of {retraining.added_text}, "
                    f"against {percent(was.mean())} of the rows of version {retraining.live_version}."
                )


def _is_flagged(retraining: Retraining, target: str, value: float, row_count: int) -> bool:
    """Whether a column that was constant marks the rows with this target, as `open` does on a closed day."""
    table, live_table = retraining.table, retraining.live_table
    if not row_count or live_table is None:
        return False
    for before in live_table.frame:
        now = table.frame.get_column(before.name, default=None)
        if now is None or now.dtype != before.dtype or not before.eq_missing(before[:1]).all():
            continue
        marked = table.values(target)[(now != before[:1]).fill_null(False).to_numpy()]
        if row_count <= len(marked) < table.row_count / 2 and (marked == value).all():
            return True
    return False


def _lost_levels(retraining: Retraining) -> Iterator[str]:
    """A category that is spelt another way throughout. Later rows may rightly bring a new month or season."""
    for index in retraining.important_features:
        feature, codes = retraining.live.features[index], retraining.new.values[:, index]
        levels_repeat = len(feature.levels) * MIN_ROWS < len(retraining.old)
        if feature.type != "category" or not levels_repeat or retraining.is_later.all():
            continue
        if not np.any(codes > UNSEEN):
            yield (
                f"{quote(feature.name)} has none of the levels that version {retraining.live_version} knows, "
                f"such as {quote(feature.levels[0])}."
            )


def _share(rows: Mask) -> Floats:
    shares: Floats = rows.mean(axis=-1)
    return shares
