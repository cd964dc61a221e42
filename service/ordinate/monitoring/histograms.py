"""Drift counts taken apart, and the population stability index (PSI) between two sets of them.

Between two samples of one distribution, PSI is about `(1/n + 1/m)` times a chi-square variable (Yurdakul
and Naranjo 2020), which gives a threshold that allows for both sizes.
"""

import numpy as np

from ordinate.arrays import Counts, Floats
from ordinate.model.screening import BINS, FIRST_BIN, MISSING_BIN, ROWS, SQUARED_WEIGHTS

# About a seventh of a standard deviation: on enough rows, chance explains no difference at all.
MIN_THRESHOLD = 0.02


class Histograms:
    """One array of counts, or a stack of them. `bins` is `(..., columns, BINS)`."""

    def __init__(self, counts: Counts, column_count: int) -> None:
        end = FIRST_BIN + column_count * BINS
        self.rows: Counts = counts[..., ROWS]
        # The size of a plain sample that is as precise as the weighted one (Kish).
        self.effective_rows: Floats = np.maximum(
            self.rows / np.maximum(counts[..., SQUARED_WEIGHTS], 1) * self.rows, 1
        )
        self.bins: Counts = counts[..., FIRST_BIN:end].reshape(*counts.shape[:-1], column_count, BINS)
        self._sums, self._squares = counts[..., end::2], counts[..., end + 1 :: 2]

    @np.errstate(all="ignore")
    def moments(self) -> tuple[Floats, Floats]:
        """Each number's mean and standard deviation, in the steps of `screening`; NaN if all blank."""
        present = self.rows[..., None] - self.bins[..., MISSING_BIN]
        means = self._sums / present
        return means, np.sqrt(np.maximum(self._squares / present - means * means, 0))


def shares(bins: Counts) -> Floats:
    result: Floats = bins / np.maximum(bins.sum(axis=-1, keepdims=True), 1)
    return result


def psi(expected: Counts, found: Counts, noise: Floats) -> Floats:
    """`noise` is `1/n + 1/m`, for each histogram."""
    # A share too small for these samples to tell from zero would dominate the logarithm.
    before, now = (np.maximum(shares(bins), noise[..., None] / 2) for bins in (expected, found))
    index: Floats = ((now - before) * np.log(now / before)).sum(axis=-1)
    return index


def chance_threshold(expected: Counts, found: Counts, noise: Floats, significance: float) -> Floats:
    """The PSI that two samples of one distribution pass with this probability."""
    from scipy.special import chdtri

    by_freedom = chdtri(np.maximum(np.arange(BINS), 1), significance)
    used_bins = np.count_nonzero(expected + found, axis=-1)
    threshold: Floats = np.maximum(noise * by_freedom[used_bins - 1], MIN_THRESHOLD)
    return threshold
