"""How a model does on a table with true values."""

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.formatting import counted, quote_all
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.model.scores import finite_or_none, score
from ordinate.monitoring.accuracy import INTERVAL_LEVEL, is_covered
from ordinate.monitoring.drift_report import measure_drift
from ordinate.monitoring.labelled_rows import LabelledRows, seen_in_training
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import Scores
from ordinate.schemas.monitoring import Assessment
from ordinate.tables.table import Table


class NoLabelledRows(InvalidInput):
    code = "no_labelled_rows"

    def __init__(self, targets: list[str]) -> None:
        super().__init__(f"No row has a value for {quote_all(targets)}. Send rows with their true values.")


def assess(model: Model, table: Table, training_table: Table | None) -> Assessment:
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
    row_count, skipped = int(labelled.sum()), int((~labelled).sum())
    seen = int(seen_in_training(model, LabelledRows.of(table, model), training_table).sum())
    return Assessment(
        row_count=row_count,
        skipped=skipped,
        seen_in_training=seen,
        scores=scores,
        validation=validation,
        change={name: _change(scores[name], validation[name]) for name in scores} if validation else None,
        coverage=dict(zip(model.targets, map(finite_or_none, coverage), strict=True)),
        drift=measure_drift(model, counts),
        warnings=warnings,
        notes=[*table.notes, *_notes(model, row_count, skipped, seen)],
    )


def _covered(model: Model, source: Floats, predictions: Floats, truth: Floats) -> Floats:
    """All NaN if the model has no intervals."""
    if not model.has_intervals:
        return np.full(truth.shape, np.nan)
    return is_covered(truth, *model.interval(source, predictions, INTERVAL_LEVEL))


def _change(now: Scores, before: Scores) -> Scores:
    pairs = ((name, value, getattr(before, name)) for name, value in now)
    return Scores(**{name: finite_or_none(a - b) for name, a, b in pairs if a is not None and b is not None})


def _notes(model: Model, row_count: int, skipped: int, seen: int) -> list[Note]:
    notes = []
    if seen:
        message = (
            f"This version was trained on {seen:,} of the {counted(row_count, 'row')}, which flatters the "
            "scores. Evaluate on rows that it has not seen."
        )
        notes.append(Note(code="seen_in_training", message=message))
    if skipped:
        message = (
            f"The scores leave out {counted(skipped, 'row')} with no value for {quote_all(model.targets)}."
        )
        notes.append(Note(code="missing_target", message=message))
    return notes
