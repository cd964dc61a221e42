"""How the training rows changed over time: the drift counts of each short period, in order."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Counts, Floats, Indices
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.screening import BINS, FIRST_BIN, ROWS, counts_size, screen_rows

# Three years of days, unless the table is short or wide.
_MAX_PERIODS = 1100
_MAX_HISTOGRAMS = 10_000
_MIN_PERIOD_ROWS = 7
_MIN_PERIODS = 8


@dataclass(frozen=True)
class Periods:
    """`counts` has a row for each period, laid out by `screening`. One time is in one period."""

    counts: Counts

    @classmethod
    def learn(cls, source: Floats, predictions: Floats, times: Floats, bins: ReferenceBins) -> Self | None:
        """None if the rows have too few different times. A row whose time is NaN is left out."""
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        most = min(_MAX_PERIODS, max(_MAX_HISTOGRAMS // len(bins.layout), 2 * _MIN_PERIODS))
        bounds = _period_bounds(times[order], min(most, len(order) // _MIN_PERIOD_ROWS))
        if len(bounds) <= _MIN_PERIODS:
            return None
        counts = np.tile(bins.new_counts(), (len(bounds) - 1, 1))
        for period, (start, end) in zip(counts, pairwise(bounds), strict=True):
            screen_rows(source[order[start:end]], predictions[order[start:end]], bins.layout, period, 1)
        return cls(counts)

    @classmethod
    def from_arrays(cls, arrays: Arrays, column_count: int) -> Self:
        counts = stored_array(arrays, "counts", np.int64, (None, counts_size(column_count)))
        rows = counts[:, : FIRST_BIN + column_count * BINS]
        if (
            not _MIN_PERIODS <= len(rows) <= _MAX_PERIODS
            or rows.min() < 0
            or rows.max() > 2**31
            or not rows[:, ROWS].all()
        ):
            raise InvalidModel("its counts by period are out of range")
        return cls(counts)

    def arrays(self) -> Arrays:
        return vars(self)


def _period_bounds(sorted_times: Floats, most: int) -> Indices:
    """The first row of each period, then the number of rows. The periods have about equally many rows."""
    even_starts = np.arange(most) * len(sorted_times) // max(most, 1)
    return np.append(np.unique(sorted_times.searchsorted(sorted_times[even_starts])), len(sorted_times))
