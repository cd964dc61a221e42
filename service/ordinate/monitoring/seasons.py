"""How much windows of the training rows differed from the whole, which is what a recent window may do too.

A week of seasonal data is never like a whole year. By its bins alone, a column in another unit looks like
no more than a very hot or a very calm week, so its mean, its spread and its relations are checked as well.
"""

import numpy as np

from ordinate.arrays import Counts, Floats, Mask
from ordinate.model.model import Model
from ordinate.model.screening import EDGES, FIRST_EDGE, MISSING_BIN, STEPS_PER_SPREAD, UNSEEN_BIN
from ordinate.monitoring.histograms import Histograms, psi, shares
from ordinate.monitoring.moments import has_other_mean, has_other_size, oddness, zero_positions
from ordinate.monitoring.relations import Relations

# The chance that a column which does not change with time is taken for one that does.
_SIGNIFICANCE = 1e-4
# The window's length in periods, when the rows have no date to tell it.
_UNDATED_PERIODS = 7
_PSI_MARGIN = 1.5
# Up to this many periods, one period less makes a window's spread much smaller.
_FEW_PERIODS = 3
# Blanks, new levels and values far out of range: how much more of them than any window had is too much.
_MAX_FAULT_RISE = 0.25
# How far a date or a counter may go on rising, as a share of its rise in training.
_MAX_COUNTED_ON = 1.05
# No level of a calendar category, such as the month, has this share of the training rows.
_MAX_CALENDAR_SHARE = 0.6
_YEAR_SECONDS = 365.25 * 86_400
_SAME_SEASON_YEARS = 1 / 8


class Seasons:
    """A window is a run of the model's periods."""

    def __init__(self, model: Model) -> None:
        assert model.periods is not None
        self._training = model.reference_bins.training
        self._totals = np.cumsum(np.insert(model.periods.counts, 0, 0, axis=0), axis=0)
        self._period_count = len(model.periods.counts)
        types = np.array([feature.type for feature in model.features] + ["prediction"] * len(model.targets))
        self._is_number, self._is_category = types == "number", types == "category"
        self.is_seasonal = self._changes_with_time() & (types != "datetime")
        periods = self._windows(1)
        # A category such as the month has one level at a time, and its next level is no drift.
        self._is_calendar = self._is_category & (np.median(shares(periods.bins).max(axis=2), axis=0) == 1)
        self._is_calendar &= shares(self._training).max(axis=1) < _MAX_CALENDAR_SHARE
        self._zero = zero_positions(model)
        means = periods.moments()[0]
        self._only_rose = (np.diff(means, axis=0) >= 0).all(axis=0) & (means[-1] > means[0])
        self._last_mean, self._rise = means[-1], means[-1] - means[0]
        self._relations = Relations(means, self._is_number & self.is_seasonal & ~self._only_rose)
        dates = {f.name: index for index, f in enumerate(model.features) if f.type == "datetime"}
        self._date = dates.get(model.time_column or "")
        self._year = 0.0
        if self._date is not None:
            layout = model.reference_bins.layout
            low, high = layout[self._date, [FIRST_EDGE, FIRST_EDGE + EDGES - 1]]
            self._year = STEPS_PER_SPREAD * _YEAR_SECONDS / (high - low)

    def allowances(self, recent: Histograms, noise: Floats) -> Floats:
        """By column, the PSI that the seasons explain: none if it differs in a way that no season did."""
        length = self._length_of(recent)
        windows = self._windows(length)
        # Holidays and outages come in runs, which may fill more of a window than they have so far.
        shorter = self._windows(max(length // 4, 1))
        usual = _PSI_MARGIN * psi(self._training, shorter.bins, noise).max(axis=0)
        rises = shares(recent.bins) - shares(windows.bins).max(axis=0) > _MAX_FAULT_RISE
        has_faults = rises[:, MISSING_BIN] | (rises[:, UNSEEN_BIN] & ~self._is_calendar)
        is_out_of_range = rises[:, 0] | rises[:, EDGES] | self._has_other_moments(recent, windows, length)
        is_explained = self.is_seasonal & ~has_faults & ~(self._is_number & is_out_of_range)
        follows_time = (is_explained & self._is_calendar) | (self._has_counted_on(recent) & ~has_faults)
        return np.select([follows_time, is_explained], [np.inf, usual], 0)

    def _has_counted_on(self, recent: Histograms) -> Mask:
        """A date, a year or a counter only ever rose, and may rise about as far again."""
        further = recent.moments()[0] - self._last_mean
        counted_on: Mask = self._only_rose & (further >= 0) & (further <= _MAX_COUNTED_ON * self._rise)
        return counted_on

    def _windows(self, length: int) -> Histograms:
        """Overlapping, and in order, the last ending with the last period."""
        ends = np.arange(self._period_count, length - 1, -max(length // 4, 1))[::-1]
        return self._histograms(self._totals[ends] - self._totals[ends - length])

    def _histograms(self, counts: Counts) -> Histograms:
        return Histograms(counts, len(self._training))

    def _changes_with_time(self) -> Mask:
        """By a chi-square test of homogeneity, on short periods and on long ones."""
        from scipy.special import chdtrc

        count, whole = self._period_count, self._histograms(self._totals[-1]).bins
        changes = np.zeros(len(whole), np.bool_)
        for parts in {count, min(count, 52), min(count, 8)}:
            bounds = np.arange(parts + 1) * count // parts
            found = self._histograms(np.diff(self._totals[bounds], axis=0)).bins
            expected = found.sum(axis=2, keepdims=True) * shares(whole)
            statistic = (np.square(found - expected) / np.where(expected > 0, expected, 1)).sum(axis=(0, 2))
            freedom = (parts - 1) * np.maximum(np.count_nonzero(whole, axis=1) - 1, 1)
            changes |= chdtrc(freedom, statistic) < _SIGNIFICANCE
        return changes

    def _length_of(self, recent: Histograms) -> int:
        """In periods: from how far its dates spread, or else from its rows, which may be denser."""
        whole = self._histograms(self._totals[-1])
        share = min(int(recent.rows) / int(whole.rows), _UNDATED_PERIODS / self._period_count)
        if self._date is not None and (spread := whole.moments()[1][self._date]) > 0:
            share = np.nan_to_num(recent.moments()[1][self._date] / spread, nan=share)
        return int(np.clip(round(share * self._period_count), 1, self._period_count // 4))

    @np.errstate(all="ignore")
    def _has_other_moments(self, recent: Histograms, windows: Histograms, length: int) -> Mask:
        mean, means = recent.moments()[0], windows.moments()[0]
        same_season, season_of_last = self._seasons(mean, means)
        # The length is an estimate, and a day of traffic may span two dates.
        by_length = [windows, self._windows(length + 2)]
        if 1 < length <= _FEW_PERIODS:
            by_length.append(self._windows(length - 1))
        differs = has_other_mean(mean, means, same_season, season_of_last)
        differs |= has_other_size(recent, by_length, self._period_count / length, self._zero)
        for columns in self._relations.broken_by(mean):
            # One column is enough to break a relation, so only the oddest is blamed.
            if not differs[columns].any():
                differs[columns[np.argmax(oddness(recent, windows, same_season)[columns])]] = True
        return differs

    def _seasons(self, mean: Floats, means: Floats) -> tuple[Mask, Mask]:
        """The windows at the time of year of `mean`, and those of earlier years at that of the last window.

        Without an earlier year to compare with, the first are all the windows.
        """
        every = np.ones(len(means), np.bool_)
        if self._date is None:
            return every, ~every
        dates = means[:, self._date]
        years = (np.array([[mean[self._date]], [dates[-1]]]) - dates) / self._year
        in_season = np.abs(years - np.round(years)) <= _SAME_SEASON_YEARS
        in_other_year = in_season & (np.abs(years) > 0.5)
        return in_season[0] if in_other_year[0].any() else every, in_other_year[1]
