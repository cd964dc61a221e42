"""Conformal limits from out-of-fold errors.

Errors are divided by their local size (Lei et al. 2018). Each tail then has its own quantile, in each range
of the predictions, since errors near a floor or a cap are skewed differently from the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache, partial
from math import isnan
from statistics import NormalDist
from typing import Self

import numpy as np

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Counts, Floats, Indices
from ordinate.compiled import READ_MATRIX, helper, kernel
from ordinate.model.intervals.error_scale import (
    CURVES,
    KNOTS,
    factor,
    learn_curves,
    plain_curves,
    proportional_curve,
)
from ordinate.model.sampling import spread_rows

EVERY_ROW = -1
_LEVELS = np.append(np.arange(1, 199) / 200, [0.9925, 0.995, 0.998, 0.999])
_SAMPLE_CELLS = 200_000
_LEAST_SAMPLE_ROWS = 1000
_MOST_RANGES = 10
_RANGES_BY_ROWS = (50, 250, 750, 1500), (1, 5, 5, _MOST_RANGES)
# A range's rows count for less: the curves were fitted to them, and its neighbours are blended in.
_RANGE_CAUTION = 2
# The parts of the errors' distribution on which the ranges are compared.
_PARTS = (0.05, 0.25, 0.75, 0.95)
# On few rows the two tails differ by chance alone. Between these counts, symmetry is given up by degrees.
_SKEW_ROWS = (10, 100)
# Curves are judged on intervals of this level, and are always kept if they take this share off the loss.
_JUDGED_LEVEL, _CLEAR_GAIN = 0.9, 0.02

# One target's drivers, curves, centres and distances.
_TargetLimits = tuple[Counts, Floats, Floats, Floats]

_deviate = np.vectorize(NormalDist().inv_cdf)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The errors of one kind of row: those whose value in `column` lies in none of the `known` ranges.

    `drivers` and `curves` are those of `error_scale`, by target. `distances` says, in units of that scale,
    how far the limits lie below and above a prediction at each of the `centres`. Its shape is
    `(levels, targets, 2, ranges)`.
    """

    drivers: Counts
    curves: Floats
    centres: Floats
    levels: Floats
    distances: Floats
    column: Counts
    known: Floats

    @classmethod
    @np.errstate(all="ignore")
    def learn(
        cls,
        source: Floats,
        truth: Floats,
        predicted: Floats,
        output: OutputStage,
        design_effect: float,
        seed: int,
    ) -> Self:
        """For every row, from two or more. It takes `design_effect` of these to be worth one independent."""
        sample = spread_rows(len(source), max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // source.shape[1]), seed)
        by_target = []
        for target, (predictions, errors) in enumerate(zip(predicted.T, (truth - predicted).T, strict=True)):
            # Errors on a log scale grow with the prediction, also far beyond those of training.
            is_log = output.transforms[target] == "log"
            given = proportional_curve(predictions, output.shift[target]) if is_log else None
            by_target.append(_learn_target(source, predictions, errors, design_effect, sample, given))
        drivers, curves, centres, distances = map(np.array, zip(*by_target, strict=True))
        by_level = np.ascontiguousarray(np.moveaxis(np.nan_to_num(distances), -1, 0))
        return cls(drivers, curves, centres, _LEVELS, by_level, np.array([EVERY_ROW]), np.empty((0, 2)))

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int, target_count: int) -> Self:
        drivers = stored_array(arrays, "drivers", np.int64, (target_count, CURVES))
        curves = stored_array(arrays, "curves", np.float64, (target_count, CURVES, 2, KNOTS))
        centres = stored_array(arrays, "centres", np.float64, (target_count, None))
        levels = stored_array(arrays, "levels", np.float64, (None,))
        shape = (len(levels), target_count, 2, centres.shape[1])
        distances = stored_array(arrays, "distances", np.float64, shape)
        column = stored_array(arrays, "column", np.int64, (1,))
        known = stored_array(arrays, "known", np.float64, (None, 2))
        if drivers.min() < 0 or drivers.max() > feature_count or curves[:, :, 1].min() <= 0:
            raise InvalidModel("the curves of its intervals are out of range")
        if not distances.size or distances.min() < 0 or not EVERY_ROW <= column[0] < feature_count:
            raise InvalidModel("the limits of its intervals are out of range")
        if not (0.5 <= levels[-1] < 1 and (levels[1:] > levels[:-1]).all()):
            raise InvalidModel("the levels of its intervals are out of range")
        return cls(drivers, curves, centres, levels, distances, column, known)

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def widen(self, source: Floats, predictions: Floats, level: float, limits: Floats) -> None:
        """Move `limits` `(2, rows, targets)` out to these in rows of this kind. For `EVERY_ROW`, set all."""
        distances = self._distances_at(level)
        _widen(source, predictions, self.drivers, self.curves, distances, self._column, self.known, limits)

    @cached_property
    def _column(self) -> int:
        return int(self.column[0])

    @cached_property
    def _distances_at(self) -> Callable[[float], Floats]:
        """By level, `(targets, 3, ranges)`: the centres, and the distances below and above."""
        centres, levels, distances = self.centres[:, None], self.levels, self.distances

        @lru_cache(maxsize=4)
        def at(level: float) -> Floats:
            position = min(int(levels.searchsorted(level)), len(levels) - 1)
            stretch = _normal_stretch((1 - level) / 2, (1 - levels[-1]) / 2)
            return np.concatenate([centres, distances[position] * stretch], axis=1)

        return at


def _learn_target(
    source: Floats,
    predictions: Floats,
    errors: Floats,
    design_effect: float,
    sample: Indices,
    given: Floats | None,
) -> _TargetLimits:
    """With the curves that the `sample` shows, if they make intervals narrower or clearly better.

    They follow the usual error, which may say little of the tails, and they flatter the rows that made them.
    """
    drivers = np.column_stack([source[sample], predictions[sample]])
    learned = learn_curves(drivers, np.abs(errors[sample]), design_effect, given)
    plain = plain_curves(drivers.shape[1], given)
    fit = partial(_fit_limits, source, predictions, errors, design_effect)
    limits, width, loss = fit(*learned)
    added_knots = KNOTS * np.count_nonzero((learned[1] != plain[1]).any(axis=(1, 2)))
    if not added_knots:
        return limits
    plain_limits, plain_width, plain_loss = fit(*plain)
    least_gain = min(added_knots / len(errors), _CLEAR_GAIN)
    return limits if width < plain_width or loss < (1 - least_gain) * plain_loss else plain_limits


def _fit_limits(
    source: Floats, predictions: Floats, errors: Floats, design_effect: float, drivers: Counts, curves: Floats
) -> tuple[_TargetLimits, float, float]:
    """The limits under these curves, their mean width, and their interval score (Winkler 1972)."""
    scale = np.ones(len(errors))
    for driver, curve in zip(drivers, curves, strict=True):
        scale *= factor(source[:, driver] if driver < source.shape[1] else predictions, curve)
    centres, distances = _distances_by_range(predictions, errors / scale, design_effect)
    judged = distances[..., _LEVELS.searchsorted(_JUDGED_LEVEL)]
    below, above = (scale * np.interp(predictions, centres, side) for side in judged)
    missed_by = np.fmax(-errors - below, 0) + np.fmax(errors - above, 0)
    loss = float(np.mean(below + above + 2 / (1 - _JUDGED_LEVEL) * missed_by))
    return (drivers, curves, centres, distances), float(np.mean(below + above)), loss


def _distances_by_range(predictions: Floats, errors: Floats, design_effect: float) -> tuple[Floats, Floats]:
    """The centres of the ranges, and their `(2, ranges, levels)` distances. Unused ranges repeat the last."""
    rows = len(errors) / design_effect
    count = int(np.interp(rows, *_RANGES_BY_ROWS))
    skew = float(np.interp(rows, _SKEW_ROWS, (0, 1)))
    edges = np.quantile(predictions, np.arange(1, count) / count, method="lower")
    ranges = edges.searchsorted(predictions)
    pooled = _distances(errors, design_effect, skew)
    trust = _real_difference(ranges, errors, design_effect)
    centres, distances = [], []
    for members in (ranges == one for one in np.unique(ranges)):
        own = _distances(errors[members], design_effect * _RANGE_CAUTION, skew) if trust else pooled
        centres.append(np.quantile(predictions[members], 0.5, method="lower"))
        distances.append(pooled + (own - pooled) * trust)
    padded = np.minimum(np.arange(_MOST_RANGES), len(centres) - 1)
    return np.array(centres)[padded], np.stack(distances, axis=1)[:, padded]


def _real_difference(ranges: Indices, errors: Floats, design_effect: float) -> float:
    """The share of the differences between the ranges' errors that chance does not explain (James-Stein)."""
    found = np.zeros((ranges.max() + 1, len(_PARTS) + 1))
    np.add.at(found, (ranges, np.quantile(errors, _PARTS).searchsorted(errors)), 1 / design_effect)
    expected = np.outer(found.sum(axis=1), found.sum(axis=0)) / found.sum()
    chi_square, freedom = np.nansum((found - expected) ** 2 / expected), (len(found) - 1) * len(_PARTS)
    is_significant = freedom and chi_square > freedom + 2 * np.sqrt(2 * freedom)
    return float(1 - freedom / chi_square) if is_significant else 0.0


def _distances(errors: Floats, design_effect: float, skew: float) -> Floats:
    """`(2, levels)`: how far below and above zero a new error stays. An interval holds its prediction.

    With a `skew` of 0 both tails are alike, and with 1 each has its own quantile.
    """
    rows, tails = max(len(errors) / design_effect, 2), (1 - _LEVELS) / 2
    # The rarest error that these rows can show. Rarer ones are stretched from it as a normal tail would be.
    rarest = 1 / (rows + 1)
    ordered = np.sort(errors)
    sides = np.array([_exceeded(side, np.fmax(tails, rarest), rows) for side in (-ordered[::-1], ordered)])
    sides = np.fmax(sides, 0) * _normal_stretch(tails, rarest)
    either = _exceeded(np.sort(np.abs(errors)), np.fmax(2 * tails, rarest), rows)
    either *= _normal_stretch(tails, rarest / 2)
    distances: Floats = either + (sides - either) * skew
    return distances


def _exceeded(ordered: Floats, chances: Floats, rows: float) -> Floats:
    """The values that a new one exceeds with these chances, if these are worth so many independent rows."""
    shares = ((1 - chances) * (rows + 1) - 1) / (rows - 1)
    return np.asarray(np.interp(shares * (len(ordered) - 1), np.arange(len(ordered)), ordered))


def _normal_stretch(tails: Floats | float, rarest: float) -> Floats:
    return np.asarray(_deviate(np.fmin(tails, rarest)) / _deviate(rarest))


@helper()
def _interpolate(value: float, knots: Floats, values: Floats) -> float:
    """As `np.interp`, which numba compiles slowly and runs only on arrays."""
    if value < knots[0]:
        return float(values[0])
    for right in range(1, len(knots)):
        if value < knots[right]:
            share = (value - knots[right - 1]) / (knots[right] - knots[right - 1])
            return float(values[right - 1] + share * (values[right] - values[right - 1]))
    return float(values[-1])


@helper()
def _is_known(value: float, known: Floats) -> bool:
    low, high = 0, len(known)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if known[middle, 0] <= value else (low, middle)
    return bool(low > 0 and value <= known[low - 1, 1])


@kernel(
    f"void({READ_MATRIX}, {READ_MATRIX}, i8[:, ::1], f8[:, :, :, ::1], f8[:, :, ::1], i8, f8[:, ::1], "
    "f8[:, :, ::1])"
)
def _widen(
    source: Floats,
    predictions: Floats,
    drivers: Counts,
    curves: Floats,
    distances: Floats,
    column: int,
    known: Floats,
    limits: Floats,
) -> None:
    for row in range(len(source)):
        if column != EVERY_ROW and _is_known(source[row, column], known):
            continue
        for target in range(len(drivers)):
            prediction, scale = predictions[row, target], 1.0
            for index in range(CURVES):
                driver = drivers[target, index]
                value = source[row, driver] if driver < source.shape[1] else prediction
                if not isnan(value):
                    scale *= _interpolate(value, curves[target, index, 0], curves[target, index, 1])
            lower = prediction - scale * _interpolate(prediction, distances[target, 0], distances[target, 1])
            upper = prediction + scale * _interpolate(prediction, distances[target, 0], distances[target, 2])
            if column != EVERY_ROW:
                lower, upper = min(lower, limits[0, row, target]), max(upper, limits[1, row, target])
            limits[0, row, target], limits[1, row, target] = lower, upper
