"""`promote=if_better`: whether a new model has earned the place of the live one."""

from collections.abc import Callable

import numpy as np
from scipy.stats import wilcoxon

from ordinate.arrays import Floats, Indices, Mask
from ordinate.formatting import counted, quote_all
from ordinate.model.model import Model
from ordinate.model.scores import mean_r2
from ordinate.monitoring.labelled_rows import LabelledRows, has_column
from ordinate.promotion.table_pair import Retraining
from ordinate.schemas.versions import Comparison, Promotion
from ordinate.tables.table import Table

MIN_ROWS = 5
# Noisier targets sink the live model's score too, so a poor model can win the comparison.
MAX_R2_DROP = 0.1
# Rounding alone must not move an alias.
MIN_R2_GAIN = 1e-9
# How often a model that is as good as the live one is held as worse.
SIGNIFICANCE = 0.05
# Other folds alone change the squared error by about this share.
_MIN_LOSS = 0.02
# Errors that are close in time are alike, so the test is on the means of a few stretches of rows.
_STRETCHES = 10


def compare(retraining: Retraining, fit: Callable[[Table], Model]) -> Promotion:
    """Score both on the challenger's table, each row by a fit that has not seen it."""
    features = retraining.live.features
    if lacking := [f.name for f in features if not has_column(retraining.table, f.name, f.type)]:
        needs = f"Version {retraining.live_version} needs {quote_all(lacking)}"
        return Promotion(promoted=False, reason=f"{needs}, so it cannot be scored on this table to compare.")
    by_challenger = retraining.challenger.predict_unseen(retraining.challenger_source)
    by_live = retraining.live.predict_unseen(_source_as_trained(retraining))
    scored = ~(np.isnan(by_challenger).any(axis=1) | np.isnan(by_live).any(axis=1))
    # A row that the challenger left out, as for a slipped cell, must not decide the matter.
    scored &= retraining.challenger.required_training_sample().find(retraining.challenger_source) >= 0
    if (scored & retraining.is_later & retraining.is_added).any():
        return _compare_with_older(retraining, scored, by_challenger, by_live, fit)
    comparison = _comparison(retraining, scored, by_challenger, by_live)
    own_r2, live_r2 = _validated_r2(retraining.challenger), _validated_r2(retraining.live)
    promoted, reason = _judge(comparison, own_r2, live_r2)
    return Promotion(promoted=promoted, reason=reason, comparison=comparison)


def _source_as_trained(retraining: Retraining) -> Floats:
    """The new rows with any rounding undone, so that the live version knows those that it has seen."""
    source, repeated = retraining.new.source.copy(), ~retraining.is_added
    source[repeated] = retraining.old.source[retraining.matches[repeated]]
    return source


def _comparison(retraining: Retraining, rows: Mask, by_challenger: Floats, by_live: Floats) -> Comparison:
    def r2(predictions: Floats) -> float | None:
        return mean_r2(retraining.new.truth[rows], predictions[rows]) if rows.sum() >= MIN_ROWS else None

    return Comparison(
        incumbent_version=retraining.live_version,
        row_count=int(rows.sum()),
        challenger_r2=r2(by_challenger),
        incumbent_r2=r2(by_live),
    )


def _compare_with_older(
    retraining: Retraining,
    scored: Mask,
    by_challenger: Floats,
    by_live: Floats,
    fit: Callable[[Table], Model],
) -> Promotion:
    """The challenger has seen later rows, so it wins unless it is worse on them beyond noise."""
    times, live = retraining.new.times, f"version {retraining.live_version}"
    rows = scored & retraining.is_later
    which = f"later than {live} has seen"
    has_enough_later = rows.sum() >= _STRETCHES
    if not has_enough_later:
        rows, which = scored, f"that both held out, since too few are {which}"
    order = np.flatnonzero(rows)[np.argsort(times[rows], kind="stable")]
    is_worse = _is_worse(retraining.new.truth, order, by_challenger, by_live)
    if is_worse and has_enough_later and retraining.is_later.mean() < 0.5:
        # The fold that predicted these rows may have stopped well before the live version's rows did.
        by_challenger = _predict_from_earlier_rows(retraining, fit)
        is_worse = _is_worse(retraining.new.truth, order, by_challenger, by_live)
    comparison = _comparison(retraining, rows, by_challenger, by_live)
    new, old = comparison.challenger_r2, comparison.incumbent_r2
    verdict = "it is worse beyond noise" if is_worse else "it is no worse beyond noise"
    scores = "" if new is None or old is None else f": its R² is {new:.4f}, against {old:.4f}"
    reason = f"On the {counted(comparison.row_count, 'row')} {which}, {verdict}{scores}."
    return Promotion(promoted=not is_worse, reason=reason, comparison=comparison)


def _predict_from_earlier_rows(retraining: Retraining, fit: Callable[[Table], Model]) -> Floats:
    assert retraining.time is not None
    table = retraining.table
    later = table.values(retraining.time.name) > np.nanmax(retraining.old.times)
    model = fit(table.take(~later))
    return model.predict(LabelledRows.of(table, model).source)


def _is_worse(truth: Floats, rows: Indices, by_challenger: Floats, by_live: Floats) -> bool:
    """A one-sided Wilcoxon test on squared errors, each target's in units of its variance."""
    variances = np.where(truth.var(axis=0) > 0, truth.var(axis=0), 1)
    new, old = ((np.square(truth - each) / variances).mean(axis=1)[rows] for each in (by_challenger, by_live))
    if len(rows) < MIN_ROWS or new.mean() <= old.mean() * (1 + _MIN_LOSS) + MIN_R2_GAIN:
        return False
    means = [stretch.mean() for stretch in np.array_split(new - old, min(_STRETCHES, len(rows)))]
    return bool(wilcoxon(means, alternative="greater").pvalue < SIGNIFICANCE)


def _validated_r2(model: Model) -> float | None:
    validation = model.card.metrics.validation if model.card.metrics else None
    known = [scores.r2 for scores in (validation or {}).values() if scores.r2 is not None]
    return float(np.mean(known)) if known else None


def _judge(comparison: Comparison, own: float | None, incumbents: float | None) -> tuple[bool, str]:
    """With no later rows, the challenger must be better. `own` and `incumbents` are their validation R²."""
    new, old = comparison.challenger_r2, comparison.incumbent_r2
    live = f"version {comparison.incumbent_version}"
    if new is None or old is None or own is None:
        return False, f"Too few varied rows are unseen by both this version and {live} to compare them."
    if own <= 0:
        return False, f"Its validation R² of {own:.4f} is no better than predicting the mean."
    if incumbents is not None and own < incumbents - MAX_R2_DROP:
        fall = f"Its validation R² of {own:.4f} is more than {MAX_R2_DROP} below the {incumbents:.4f}"
        return False, f"{fall} of {live}. Check the new data."
    better = new > old + MIN_R2_GAIN
    verdict = f"{'beats' if better else 'does not beat'} the {old:.4f} of {live}"
    return better, f"On the same {comparison.row_count:,} rows, its R² of {new:.4f} {verdict}."
