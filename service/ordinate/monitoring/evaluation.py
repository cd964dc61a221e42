"""How a model does on a table with true values."""

from typing import TYPE_CHECKING

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.formatting import quote_all
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.model.scores import finite_or_none, score
from ordinate.monitoring.drift import measure_drift
from ordinate.schemas.metrics import Scores
from ordinate.schemas.monitoring import Assessment

if TYPE_CHECKING:
    from ordinate.tables.table import Table

INTERVAL_LEVEL = 0.9
# An exact fit has an interval of no width, which rounding alone would miss.
_ROUNDING = 1e-12


class NoLabelledRows(InvalidInput):
    code = "no_labelled_rows"

    def __init__(self, targets: list[str]) -> None:
        super().__init__(f"No row has a value for {quote_all(targets)}. Send rows with their true values.")


def assess(model: Model, table: "Table") -> Assessment:
    """Scores and coverage are on the rows that have every target; drift and warnings are on all rows."""
    truth = np.column_stack([table.values(name) for name in model.targets])
    labelled = ~np.isnan(truth).any(axis=1)
    if not labelled.any():
        raise NoLabelledRows(model.targets)
    source = source_matrix(table, model.features)
    predictions = model.predict(source)
    counts = model.reference_bins.new_counts()
    warnings = model.screen(source, predictions, counts, every_row=True)
    scores = score(model.targets, truth[labelled], predictions[labelled])
    validation = model.card.metrics.validation if model.card.metrics else None
    coverage = _covered(model, source, predictions, truth)[labelled].mean(axis=0)
    return Assessment(
        row_count=int(labelled.sum()),
        scores=scores,
        validation=validation,
        change={name: _change(scores[name], validation[name]) for name in scores} if validation else None,
        coverage=dict(zip(model.targets, map(finite_or_none, coverage), strict=True)),
        drift=measure_drift(model, counts),
        warnings=warnings,
    )


def _covered(model: Model, source: Floats, predictions: Floats, truth: Floats) -> Floats:
    """1 where the interval holds the true value and 0 where not; all NaN if the model has no intervals."""
    if not model.has_intervals:
        return np.full(truth.shape, np.nan)
    lower, upper = model.interval(source, predictions, INTERVAL_LEVEL)
    slack = _ROUNDING * np.abs(truth)
    return ((lower - slack <= truth) & (truth <= upper + slack)).astype(np.float64)


def _change(now: Scores, before: Scores) -> Scores:
    pairs = ((name, value, getattr(before, name)) for name, value in now)
    return Scores(**{name: finite_or_none(a - b) for name, a, b in pairs if a is not None and b is not None})
