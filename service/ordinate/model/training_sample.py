"""What a model keeps of its training rows: enough to be compared fairly with a successor, and drawn."""

from dataclasses import dataclass
from math import isnan
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.compiled import kernel
from ordinate.model.sampling import spread_rows

Keys = NDArray[np.uint64]

_SAMPLE_ROWS = 2000
_LEAST_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class TrainingSample:
    """A key and an out-of-fold prediction (NaN if none) for every row; whole rows for a sample of them.

    `relative_weights` are those of the sample, over the mean weight of all the rows.
    """

    keys: Keys
    out_of_fold: Floats
    sample_rows: NDArray[np.int64]
    sample_source: Floats
    sample_truth: Floats
    relative_weights: Floats

    @classmethod
    def gather(
        cls, source: Floats, y: Floats, out_of_fold: Floats, seed: int, weights: Floats | None = None
    ) -> Self:
        limit = min(_SAMPLE_ROWS, max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // max(source.shape[1], 1)))
        rows = spread_rows(len(source), limit, seed)
        relative = np.ones(len(rows)) if weights is None else weights[rows] / weights.mean()
        return cls(_row_keys(source), out_of_fold, rows, source[rows], y[rows], relative)

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int, target_count: int) -> Self:
        keys = stored_array(arrays, "keys", np.uint64, (None,))
        out_of_fold = stored_array(arrays, "out_of_fold", np.float64, (len(keys), target_count), finite=False)
        rows = stored_array(arrays, "sample_rows", np.int64, (None,))
        source = stored_array(arrays, "sample_source", np.float64, (len(rows), feature_count), finite=False)
        truth = stored_array(arrays, "sample_truth", np.float64, (len(rows), target_count))
        weights = stored_array(arrays, "relative_weights", np.float64, (len(rows),))
        if not 0 < len(rows) <= _SAMPLE_ROWS or rows.min() < 0 or rows.max() >= len(keys):
            raise InvalidModel("its sample of rows is out of range")
        if np.isinf(out_of_fold).any() or np.isinf(source).any():
            raise InvalidModel("its training rows hold infinity")
        return cls(keys, out_of_fold, rows, source, truth, weights)

    def arrays(self) -> Arrays:
        return vars(self)

    def find(self, source: Floats) -> NDArray[np.int64]:
        """For each row, the training row with the same features, or -1.

        Rows that repeat are paired off in order, since another copy's fold may have been fitted on this one.
        """
        keys = _row_keys(source)
        order, known_order = np.argsort(keys, kind="stable"), np.argsort(self.keys, kind="stable")
        wanted, known = keys[order], self.keys[known_order]
        first, end = known.searchsorted(wanted), known.searchsorted(wanted, side="right")
        copy = np.arange(len(wanted)) - wanted.searchsorted(wanted)
        found = np.empty(len(keys), np.int64)
        found[order] = np.where(first < end, known_order[np.minimum(first + copy, end - 1)], -1)
        return found


@kernel("u8[::1](f8[:, ::1])")
def _row_keys(source: Floats) -> Keys:
    """A hash of each row, by SplitMix64's mixer. Stored models hold these keys, so it can never change."""
    keys = np.empty(len(source), np.uint64)
    for row in range(len(source)):
        key = np.uint64(0)
        for column in range(source.shape[1]):
            value = source[row, column]
            # NaN has many bit patterns and zero has two.
            bits = np.float64(np.inf if isnan(value) else value + 0.0).view(np.uint64)
            bits += np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            key += bits ^ (bits >> np.uint64(31))
        keys[row] = key
    return keys
