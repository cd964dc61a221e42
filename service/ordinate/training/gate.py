"""`promote=if_better`: whether a new model has earned the place of the live one."""

import numpy as np

from ordinate.estimators.base import Floats
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.model.scores import mean_r2
from ordinate.schemas.versions import Comparison, Promotion
from ordinate.tables.table import Table
from ordinate.training.examples import keep_labelled, target_matrix

# Corrupted targets sink the live model's score too, so a useless model can win the comparison.
LARGEST_FALL = 0.1


def judge(challenger: Model, table: Table, incumbent: Model, incumbent_version: int) -> Promotion:
    """Score both on the challenger's table, each row by a fit that has not seen it. They share targets."""
    table = keep_labelled(table, challenger.targets)
    truth = target_matrix(table, challenger.targets)
    new = _predict_unseen(challenger, table, challenger.targets)
    old = _predict_unseen(incumbent, table, challenger.targets)
    rows = ~np.isnan(new + old).any(axis=1)
    comparison = Comparison(
        incumbent_version=incumbent_version,
        row_count=int(rows.sum()),
        challenger_r2=mean_r2(truth[rows], new[rows]) if rows.any() else None,
        incumbent_r2=mean_r2(truth[rows], old[rows]) if rows.any() else None,
    )
    promoted, reason = _decide(comparison, _validated_r2(incumbent))
    return Promotion(promoted=promoted, reason=reason, comparison=comparison)


def _predict_unseen(model: Model, table: Table, targets: list[str]) -> Floats:
    predictions = model.predict_unseen(source_matrix(table, model.features))
    return predictions[:, [model.targets.index(name) for name in targets]]


def _validated_r2(model: Model) -> float | None:
    validation = model.card.metrics.validation if model.card.metrics else None
    known = [scores.r2 for scores in (validation or {}).values() if scores.r2 is not None]
    return float(np.mean(known)) if known else None


def _decide(comparison: Comparison, stored_r2: float | None) -> tuple[bool, str]:
    new, old = comparison.challenger_r2, comparison.incumbent_r2
    live = f"version {comparison.incumbent_version}"
    if new is None or old is None:
        return False, f"Too few rows are unseen by both this version and {live} to compare them."
    if new <= 0:
        return False, f"Its R² of {new:.4f} is no better than predicting the mean."
    if stored_r2 is not None and new < stored_r2 - LARGEST_FALL:
        fall = f"Its R² of {new:.4f} is more than {LARGEST_FALL} below the {stored_r2:.4f}"
        return False, f"{fall} that {live} had in validation. Check the new data."
    verdict = "beats" if new > old else "does not beat"
    return (
        new > old,
        f"Its R² of {new:.4f} {verdict} the {old:.4f} of {live} on {comparison.row_count:,} rows.",
    )
