"""`promote=if_better`: whether a new model has earned the place of the live one."""

import numpy as np

from ordinate.arrays import Floats
from ordinate.formatting import quote_all
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.model.scores import mean_r2
from ordinate.schemas.versions import Comparison, Promotion
from ordinate.tables.columns import match_key
from ordinate.tables.table import Table
from ordinate.training.rows import keep_labelled, target_matrix

# Corrupted targets sink the live model's score too, so a useless model can win the comparison.
MAX_R2_DROP = 0.1
MIN_ROWS = 5
# Rounding alone must not move an alias.
MIN_R2_GAIN = 1e-9


def judge(challenger: Model, table: Table, incumbent: Model, incumbent_version: int) -> Promotion:
    """Score both on the challenger's table, each row by a fit that has not seen it. They share targets."""
    if lacking := _lacking(table, incumbent):
        needs = f"Version {incumbent_version} needs {quote_all(lacking)}"
        return Promotion(promoted=False, reason=f"{needs}, so it cannot be scored on this table to compare.")
    comparison = _compare(challenger, keep_labelled(table, challenger.targets), incumbent, incumbent_version)
    promoted, reason = _decide(comparison, _validated_r2(challenger), _validated_r2(incumbent))
    return Promotion(promoted=promoted, reason=reason, comparison=comparison)


def _lacking(table: Table, model: Model) -> list[str]:
    present = {(match_key(column.name), column.type) for column in table.columns}
    return [one.name for one in model.features if (match_key(one.name), one.type) not in present]


def _compare(challenger: Model, table: Table, incumbent: Model, incumbent_version: int) -> Comparison:
    new, old = _predict_unseen(challenger, table), _predict_unseen(incumbent, table)
    rows = ~(np.isnan(new).any(axis=1) | np.isnan(old).any(axis=1))

    def r2(model: Model, predictions: Floats) -> float | None:
        truth = target_matrix(table, model.targets)
        return mean_r2(truth[rows], predictions[rows]) if rows.sum() >= MIN_ROWS else None

    return Comparison(
        incumbent_version=incumbent_version,
        row_count=int(rows.sum()),
        challenger_r2=r2(challenger, new),
        incumbent_r2=r2(incumbent, old),
    )


def _predict_unseen(model: Model, table: Table) -> Floats:
    return model.predict_unseen(source_matrix(table, model.features))


def _validated_r2(model: Model) -> float | None:
    validation = model.card.metrics.validation if model.card.metrics else None
    known = [scores.r2 for scores in (validation or {}).values() if scores.r2 is not None]
    return float(np.mean(known)) if known else None


def _decide(comparison: Comparison, own: float | None, incumbents: float | None) -> tuple[bool, str]:
    """`own` and `incumbents` are the validation R² that each version reports."""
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
