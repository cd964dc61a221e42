"""Columns that rise and fall together over time, as a temperature does with the dew point.

A column in another unit may look like another season, but the columns that it follows stay in this one.
"""

import numpy as np

from ordinate.arrays import Floats, Indices, Mask
from ordinate.monitoring.tails import lower_limit, upper_limit

_MIN_PERIODS = 60
_MAX_BLANK_PERIODS = 0.1
_PARTNERS = 2
# The share of a column's variance over the periods that its partners must explain.
_MIN_R2 = 0.8
# How often a clean period may break one relation, to one side.
_CHANCE = 1e-4


class Relations:
    """Each column's mean, regressed over the training periods on the means that explain it best."""

    def __init__(self, means: Floats, candidates: Mask) -> None:
        """`means` is `(periods, columns)`."""
        varies = np.fmax.reduce(means) > np.fmin.reduce(means)
        is_filled = np.isnan(means).mean(axis=0) < _MAX_BLANK_PERIODS
        self._columns = np.flatnonzero(candidates & varies & is_filled & (len(means) >= _MIN_PERIODS))
        self._centre = np.nanmean(means[:, self._columns], axis=0)
        centred = means[:, self._columns] - self._centre
        centred = centred[~np.isnan(centred).any(axis=1)]
        count = len(self._columns) if len(centred) >= _MIN_PERIODS else 0
        found = [weights for column in range(count) if (weights := _relation(centred, column)).any()]
        # A column for each relation: the weights of a sum of means that stays near zero.
        self._weights = np.reshape(found, (len(found), len(self._columns))).T
        self._low = self._high = np.empty(0)
        if found:
            residuals = centred @ self._weights
            # A difference of one step is rounding.
            rounding = np.abs(self._weights).sum(axis=0)
            self._low = lower_limit(residuals, len(residuals), _CHANCE) - rounding
            self._high = upper_limit(residuals, len(residuals), _CHANCE) + rounding

    def broken_by(self, mean: Floats) -> list[Indices]:
        """The columns of each relation that these means break. A blank column breaks none."""
        centred, takes_part = mean[self._columns] - self._centre, self._weights != 0
        residuals = np.where(takes_part, centred[:, None] * self._weights, 0).sum(axis=0)
        is_broken = (residuals < self._low) | (residuals > self._high)
        return [self._columns[members] for members in takes_part.T[is_broken]]


def _relation(centred: Floats, column: int) -> Floats:
    """By forward selection: 1 for the column, and minus its partners' slopes. All zero if it has none."""
    weights = np.zeros(centred.shape[1])
    partners: list[int] = []
    variances = np.square(centred).sum(axis=0)
    left = centred
    for _ in range(_PARTNERS):
        unexplained = np.square(left).sum(axis=0)
        gains = np.square(left[:, column] @ left) / np.maximum(unexplained, 1e-9 * variances + 1)
        gains[[column, *partners]] = 0
        best = int(np.argmax(gains))
        # A partner that does not halve what is left would only share the blame.
        if gains[best] <= (unexplained[column] / 2 if partners else 0):
            break
        partners.append(best)
        left = left - np.outer(left[:, best], left[:, best] @ left / unexplained[best])
    if np.square(left[:, column]).sum() < (1 - _MIN_R2) * variances[column]:
        weights[partners] = -np.linalg.lstsq(centred[:, partners], centred[:, column])[0]
        weights[column] = 1
    return weights
