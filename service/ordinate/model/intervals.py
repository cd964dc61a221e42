"""Conformal prediction intervals from out-of-fold errors, scaled by their local size (Lei et al. 2018)."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.model.error_scale import CURVES, KNOTS, factor, learn_curves
from ordinate.model.sampling import spread_rows

_KEPT_SCORES = 2000
_SAMPLE_CELLS = 200_000
_LEAST_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Calibration:
    """`drivers` and `curves` are those of `error_scale`, by target.

    `scores` is `(levels, targets)`: the scaled error that a new row stays within at each of `levels`.
    """

    drivers: NDArray[np.int64]
    curves: Floats
    levels: Floats
    scores: Floats

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def learn(cls, truth: Floats, out_of_fold: Floats, source: Floats, seed: int = 0) -> Self | None:
        """`None` unless two rows or more were held out; the others are NaN in `out_of_fold`."""
        errors = np.abs(truth - out_of_fold)
        held = np.flatnonzero(np.isfinite(errors).all(axis=1))
        if len(held) < 2:
            return None
        sample = held[
            spread_rows(len(held), max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // (source.shape[1] + 1)), seed)
        ]
        learned = [
            learn_curves(np.column_stack([source[sample], predicted[sample]]), sizes[sample])
            for predicted, sizes in zip(out_of_fold.T, errors.T, strict=True)
        ]
        drivers, curves = (np.array(part) for part in zip(*learned, strict=True))
        scores = np.sort((errors / _error_scale(drivers, curves, source, out_of_fold))[held], axis=0)
        ranks = np.linspace(1, len(held), min(len(held), _KEPT_SCORES)).round().astype(np.intp)
        return cls(drivers, curves, ranks / (len(held) + 1), np.nan_to_num(scores[ranks - 1]))

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int, target_count: int) -> Self:
        drivers = stored_array(arrays, "drivers", np.int64, (target_count, CURVES))
        curves = stored_array(arrays, "curves", np.float64, (target_count, CURVES, 2, KNOTS))
        levels = stored_array(arrays, "levels", np.float64, (None,))
        scores = stored_array(arrays, "scores", np.float64, (len(levels), target_count))
        if drivers.min() < 0 or drivers.max() > feature_count or curves[:, :, 1].min() <= 0:
            raise InvalidModel("the curves of its intervals are out of range")
        if not (
            len(levels) and 0.5 <= levels[-1] < 1 and (levels[1:] > levels[:-1]).all() and scores.min() >= 0
        ):
            raise InvalidModel("the levels of its intervals are out of range")
        return cls(drivers, curves, levels, scores)

    def arrays(self) -> Arrays:
        return vars(self)

    def interval(self, source: Floats, predictions: Floats, level: float) -> tuple[Floats, Floats]:
        """Lower and upper limits, each `(rows, targets)`."""
        half_widths = self._score(level) * _error_scale(self.drivers, self.curves, source, predictions)
        return predictions - half_widths, predictions + half_widths

    def _score(self, level: float) -> Floats:
        score: Floats = self.scores[min(int(self.levels.searchsorted(level)), len(self.levels) - 1)]
        if level <= self.levels[-1]:
            return score
        # Too few rows to show so rare an error: the largest one is stretched as a normal tail would be.
        deviate = NormalDist().inv_cdf
        return score * (deviate((1 - level) / 2) / deviate((1 - self.levels[-1]) / 2))


def _error_scale(drivers: NDArray[np.int64], curves: Floats, source: Floats, predictions: Floats) -> Floats:
    spread = np.ones(predictions.shape)
    for target, index in np.argwhere((curves[:, :, 1] != 1).any(axis=2)):
        driver = drivers[target, index]
        values = source[:, driver] if driver < source.shape[1] else predictions[:, target]
        spread[:, target] *= factor(values, curves[target, index])
    return spread
