"""Whether recent rows differ from the training rows, column by column."""

from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Counts, Floats, Mask
from ordinate.model.model import Model
from ordinate.monitoring.histograms import Histograms, chance_threshold, psi, shares
from ordinate.monitoring.seasons import Seasons

MIN_ROWS = 30
# The chance of any false alarm in one report, over all its columns.
FALSE_ALARM_RATE = 1e-4


@dataclass(frozen=True)
class Measures:
    """One entry for each feature and then each target's prediction.

    A `threshold` is infinite where time alone explains any difference. `in_season` marks the columns that
    differ beyond chance, but no more than windows of the training rows did.
    """

    row_count: int
    recent: Counts
    expected: Counts
    psi: Floats
    threshold: Floats
    in_season: Mask

    @property
    def drifted(self) -> Mask:
        return (self.psi > self.threshold) & (self.row_count >= MIN_ROWS)


class DriftReference:
    """All that drift needs of a model. It is small, and does not keep the model in memory."""

    def __init__(self, model: Model) -> None:
        self.features, self.targets, self.bins = model.features, model.targets, model.reference_bins
        self._seasons = Seasons(model) if model.periods else None
        self._significance = FALSE_ALARM_RATE / len(self.bins.training)

    def measure(self, counts: Counts) -> Measures:
        """`counts` is a sum of arrays that `Model.screen` has added to."""
        recent = Histograms(counts, len(self.bins.training))
        expected = self._expected(recent)
        noise = 1 / expected.sum(axis=-1) + 1 / recent.effective_rows
        index = psi(expected, recent.bins, noise)
        threshold = by_chance = chance_threshold(expected, recent.bins, noise, self._significance)
        if self._seasons and recent.rows >= MIN_ROWS and (index > by_chance).any():
            threshold = by_chance + self._seasons.allowances(recent, noise)
            feature_count = len(self.features)
            if not (index > threshold)[:feature_count].any():
                # A prediction follows the trend out of its training range, with nothing wrong in the rows.
                threshold[feature_count:][self._seasons.is_seasonal[feature_count:]] = np.inf
        in_season = (by_chance < index) & (index <= threshold)
        return Measures(int(recent.rows), recent.bins, expected, index, threshold, in_season)

    def _expected(self, recent: Histograms) -> Counts:
        """An overfitted model predicts new rows partly as it did its own, and partly as out of fold."""
        expected = self.bins.training.copy()
        for column, held_out in enumerate(self.bins.held_out, len(self.features)):
            if held_out.any():
                fitted, found = expected[column], recent.bins[column]
                blends = np.rint(np.linspace(fitted, shares(held_out) * fitted.sum(), 5)).astype(np.int64)
                noise = 1 / blends.sum(axis=-1) + 1 / recent.effective_rows
                thresholds = chance_threshold(blends, found, noise, self._significance)
                expected[column] = blends[np.argmin(psi(blends, found, noise) / thresholds)]
        return expected
