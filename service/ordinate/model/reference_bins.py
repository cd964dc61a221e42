"""What the training rows looked like: the ranges behind warnings, and the bins behind drift."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Counts, Floats, Mask
from ordinate.model.features import Feature
from ordinate.model.sampling import spread_rows
from ordinate.model.screening import (
    BINS,
    EDGES,
    FIRST_BIN,
    FIRST_EDGE,
    HIGH,
    IS_CATEGORY,
    LOW,
    MISSING_BIN,
    counts_size,
    screen_rows,
)

# A value is far outside the training range when it is beyond it by this share of the range's width.
FAR = 0.5
_LARGEST = float(np.finfo(np.float64).max)
_SAMPLE_ROWS = 20_000
_ROWS_PER_BIN = 20
# A column is often blank in this many rows, or else in this share of them and at least a few.
_OFTEN_ROWS, _OFTEN_SHARE, _FEWEST_BLANKS = 100, 0.01, 3
# An exact fit of a target that reaches zero misses zero by rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class ReferenceBins:
    """`screening` describes the `layout`.

    `training` is `(features + targets, BINS)`, and counts fitted predictions. `held_out` is
    `(targets, BINS)`, and counts out-of-fold ones: an overfitted model predicts new rows like those.
    A feature is `nullable` if training often had it blank, so that a blank deserves no warning.
    """

    layout: Floats
    training: Counts
    held_out: Counts
    nullable: NDArray[np.uint8]

    @classmethod
    def learn(
        cls, features: Sequence[Feature], source: Floats, y: Floats, fitted: Floats, out_of_fold: Floats
    ) -> Self:
        layout = np.vstack([_feature_layout(features, source), _target_layout(y, fitted)]).copy(order="C")
        training = _histograms(source, fitted, layout)
        for index, feature in enumerate(features):
            if feature.type == "category":
                training[index] = _level_histogram(source[:, index], layout[index])
        held_out = _histograms(np.empty((len(y), 0)), out_of_fold, layout[len(features) :])
        held_out[:, MISSING_BIN] = 0
        blanks = training[: len(features), MISSING_BIN]
        nullable = (blanks >= _OFTEN_ROWS) | ((blanks >= _OFTEN_SHARE * len(y)) & (blanks >= _FEWEST_BLANKS))
        return cls(layout, training, held_out, nullable.astype(np.uint8))

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int, target_count: int) -> Self:
        columns = feature_count + target_count
        layout = stored_array(arrays, "layout", np.float64, (columns, FIRST_EDGE + EDGES))
        training = stored_array(arrays, "training", np.int64, (columns, BINS))
        held_out = stored_array(arrays, "held_out", np.int64, (target_count, BINS))
        counts = np.vstack([training, held_out])
        if counts.min() < 0 or counts.max() > 2**53 or not training.any(axis=1).all():
            raise InvalidModel("the training counts are out of range")
        if layout[feature_count:, IS_CATEGORY].any():
            raise InvalidModel("a target is marked as a category")
        return cls(layout, training, held_out, stored_array(arrays, "nullable", np.uint8, (feature_count,)))

    def arrays(self) -> Arrays:
        return vars(self)

    def new_counts(self) -> Counts:
        """Empty counts of traffic. Their shape is fixed for the model, and they merge by addition."""
        return _new_counts(self.layout)


def _new_counts(layout: Floats) -> Counts:
    return np.zeros(counts_size(len(layout)), np.int64)


def _histograms(source: Floats, predictions: Floats, layout: Floats) -> Counts:
    counts = _new_counts(layout)
    screen_rows(source, predictions, layout, counts, 1)
    return counts[FIRST_BIN : FIRST_BIN + len(layout) * BINS].reshape(-1, BINS)


def _level_histogram(codes: Floats, layout: Floats) -> Counts:
    """A level seen once counts as unseen: that is how often new rows bring a new level (Good and Turing)."""
    codes = codes.copy()
    known = np.flatnonzero(codes >= 0)
    levels = codes[known].astype(np.intp)
    codes[known[np.bincount(levels)[levels] == 1]] = -1
    histogram: Counts = _histograms(codes[:, None], np.empty((len(codes), 0)), layout[None])[0]
    return histogram


def _feature_layout(features: Sequence[Feature], source: Floats) -> Floats:
    layout = _number_layout(source, keep_sign=np.array([feature.type == "number" for feature in features]))
    for row, feature in zip(layout, features, strict=True):
        if feature.type == "category":
            row[[LOW, HIGH, IS_CATEGORY]] = 0, len(feature.levels) - 1, 1
        elif feature.type == "datetime":
            # Later dates are no news, so they only count once they are far outside the range.
            row[FIRST_EDGE + 1 : -1] = row[HIGH]
    return layout


def _target_layout(y: Floats, fitted: Floats) -> Floats:
    layout = _number_layout(fitted)
    layout[:, LOW] = [-_ROUNDING * target.max() if target.min() >= 0 else -_LARGEST for target in y.T]
    layout[:, HIGH] = _LARGEST
    return layout


@np.errstate(over="ignore")
def _number_layout(values: Floats, keep_sign: Mask | bool = False) -> Floats:
    """With `keep_sign`, a negative value is out of range in a column that never had one."""
    low, high = np.nan_to_num([np.fmin.reduce(values), np.fmax.reduce(values)])
    margin = FAR * high - FAR * low + _ROUNDING * np.maximum(high, -low)
    low, high = np.where(keep_sign & (low >= 0), np.fmax(low - margin, 0), low - margin), high + margin
    edges = np.vstack([np.nextafter(low, -np.inf), _quantile_edges(values), high])
    layout: Floats = np.column_stack([low, high, np.zeros_like(low), edges.T])
    return np.nan_to_num(layout)


def _quantile_edges(values: Floats) -> Floats:
    """`(EDGES - 2, columns)`: deciles, or fewer on few rows. A value that fills a bin gets one to itself."""
    ordered = np.sort(values[spread_rows(len(values), _SAMPLE_ROWS)].T.copy())
    present = np.count_nonzero(~np.isnan(ordered), axis=1)
    bins = np.clip(present // _ROWS_PER_BIN, 3, 10)
    cuts = np.minimum(np.arange(1, EDGES - 1)[:, None], bins - 1)
    edges: Floats = np.take_along_axis(ordered.T, np.maximum(present - 1, 0) * cuts // bins, axis=0)
    tied = (edges[:-1] == edges[1:]) & (cuts[:-1] != cuts[1:])
    edges[:-1][tied] = np.nextafter(edges[:-1][tied], -np.inf)
    return edges
