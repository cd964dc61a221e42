"""New rows against the training rows, by the population stability index (PSI).

Between two samples of one distribution, PSI is about `(1/n + 1/m)` times a chi-square variable (Yurdakul
and Naranjo 2020), which gives a threshold that allows for both sizes.
"""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Counts
from ordinate.model.model import Model
from ordinate.model.screening import BINS, FIRST_BIN, MISSING_BIN, ROWS, SQUARED_WEIGHTS, UNSEEN_BIN
from ordinate.schemas.monitoring import ColumnDrift, Drift, Verdict

MIN_ROWS = 30
# The chance of any false alarm in one report, over all its columns.
FALSE_ALARM_RATE = 1e-4
# About a seventh of a standard deviation: on enough rows, chance explains no difference at all.
MIN_THRESHOLD = 0.02


@dataclass(frozen=True)
class _RecentRows:
    """`effective_rows` is the size of a plain sample that is as precise as the weighted one (Kish)."""

    row_count: int
    effective_rows: float
    significance: float

    def compare(self, training: Counts, recent: Counts) -> tuple[float, float]:
        """The PSI and its threshold."""
        from scipy.special import chdtri

        used = (training + recent) > 0
        chance = 1 / training.sum() + 1 / self.effective_rows
        # A share too small for these samples to tell from zero would dominate the logarithm.
        expected, found = (np.maximum(bins[used] / bins.sum(), chance / 2) for bins in (training, recent))
        psi = float(((found - expected) * np.log(found / expected)).sum())
        threshold = float(chance * chdtri(max(int(used.sum()) - 1, 1), self.significance))
        return psi, max(threshold, MIN_THRESHOLD)

    def judge(self, name: str, references: list[Counts], recent: Counts, *, category: bool) -> ColumnDrift:
        """Against whichever of the references is nearest; the first is that of the training rows."""
        compared = [self.compare(training, recent) for training in references if recent.any()]
        psi, threshold = min(compared, key=lambda pair: pair[0] / pair[1], default=(None, None))
        return ColumnDrift(
            name=name,
            psi=psi,
            threshold=threshold,
            missing_share=self._share(recent[MISSING_BIN]),
            training_missing_share=references[0][MISSING_BIN] / references[0].sum(),
            unseen_share=self._share(recent[UNSEEN_BIN]) if category else None,
            verdict=self.verdict(drifted=all(psi > threshold for psi, threshold in compared)),
        )

    def verdict(self, *, drifted: bool) -> Verdict:
        if self.row_count < MIN_ROWS:
            return "too_few_rows"
        return "drifted" if drifted else "stable"

    def _share(self, rows: int) -> float | None:
        return rows / self.row_count if self.row_count else None


def _prediction_references(fitted: Counts, held_out: Counts) -> list[Counts]:
    """A model that overfits predicts new rows partly as it did its own, and partly as it did out of fold."""
    if not held_out.any():
        return [fitted]
    rescaled = held_out * (fitted.sum() / held_out.sum())
    return [np.rint(fitted + share * (rescaled - fitted)).astype(np.int64) for share in np.linspace(0, 1, 5)]


def measure_drift(model: Model, counts: Counts) -> Drift:
    """`counts` is a sum of arrays that `Model.screen` has added to."""
    row_count, training, first_target = int(counts[ROWS]), model.reference_bins.training, len(model.features)
    recent = counts[FIRST_BIN:].reshape(-1, BINS)
    sample = _RecentRows(
        row_count, row_count**2 / max(int(counts[SQUARED_WEIGHTS]), 1), FALSE_ALARM_RATE / len(recent)
    )
    features = [
        sample.judge(feature.name, [training[index]], recent[index], category=feature.type == "category")
        for index, feature in enumerate(model.features)
    ]
    predictions = [
        sample.judge(name, _prediction_references(training[index], held_out), recent[index], category=False)
        for index, (name, held_out) in enumerate(
            zip(model.targets, model.reference_bins.held_out, strict=True), first_target
        )
    ]
    drifted = any(column.verdict == "drifted" for column in features + predictions)
    return Drift(
        row_count=row_count,
        verdict=sample.verdict(drifted=drifted),
        features=features,
        predictions=predictions,
    )
