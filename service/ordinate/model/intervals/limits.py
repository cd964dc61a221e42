"""A model's limits for any row: those of its kind, widened by what is unknown, and kept within bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot, isfinite
from typing import Self

import numpy as np

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.stored import array_group, grouped_arrays, stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.compiled import READ_MATRIX, kernel
from ordinate.model.features import Feature
from ordinate.model.intervals.conformal import EVERY_ROW, Calibration
from ordinate.model.intervals.unknown_values import UnknownValues

_FINE, _UNKNOWN_VALUES, _NOT_FINITE = 0, 1, 2


@dataclass(frozen=True, eq=False)
class PredictionIntervals:
    """`usual` is the calibration for every row, or `None` where the predictor's exact limits are used.

    `novel` are those for a new entity or a later date. `lowest` is 0 for a category, under which a code is
    an unseen level, and minus infinity for any other feature. `bounds` is `(3, targets)`: the minimum, the
    maximum, and a floor that the lower limit passes only as far as the prediction does.
    """

    usual: Calibration | None
    novel: Sequence[Calibration]
    unknown: UnknownValues | None
    lowest: Floats
    bounds: Floats

    @classmethod
    def exact(cls, features: Sequence[Feature], output: OutputStage, floor: Floats | None = None) -> Self:
        """With nothing learned from errors: the predictor's own limits, within bounds."""
        lowest = np.array([0.0 if feature.type == "category" else -np.inf for feature in features])
        bounds = np.array([output.minimum, output.maximum, output.minimum if floor is None else floor])
        return cls(None, [], None, lowest, bounds)

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int, target_count: int) -> Self:
        sizes = feature_count, target_count
        usual, unknown = array_group(arrays, "usual"), array_group(arrays, "unknown")
        novel = [array_group(arrays, f"novel/{index}") for index in range(2)]
        intervals = cls(
            usual=Calibration.from_arrays(usual, *sizes) if usual else None,
            novel=[Calibration.from_arrays(group, *sizes) for group in novel if group],
            unknown=UnknownValues.from_arrays(unknown, *sizes) if unknown else None,
            lowest=stored_array(arrays, "lowest", np.float64, (feature_count,), finite=False),
            bounds=stored_array(arrays, "bounds", np.float64, (3, target_count), finite=False),
        )
        if intervals.usual and intervals.usual.column[0] != EVERY_ROW:
            raise InvalidModel("its intervals leave out some rows")
        return intervals

    def arrays(self) -> Arrays:
        novel = {f"novel/{index}": calibration for index, calibration in enumerate(self.novel)}
        parts = {"usual": self.usual, "unknown": self.unknown, **novel}
        groups = grouped_arrays({name: part.arrays() for name, part in parts.items() if part})
        return {**groups, "lowest": self.lowest, "bounds": self.bounds}

    def complete(self, source: Floats, predictions: Floats, level: float, limits: Floats) -> bool:
        """Finish `limits` `(2, rows, targets)`, which hold the exact ones if `usual` is `None`.

        Returns whether all are finite.
        """
        if source.shape[1] != len(self.lowest) or predictions.shape != (len(source), self.bounds.shape[1]):
            raise ValueError("the rows are not this model's")
        if self.usual:
            self.usual.widen(source, predictions, level, limits)
        for calibration in self.novel:
            calibration.widen(source, predictions, level, limits)
        found = _bound(source, self.lowest, predictions, self.bounds, limits)
        if found & _UNKNOWN_VALUES and self.unknown:
            added = self.unknown.distances(source, predictions, self.lowest, level)
            _add_independent_error(added, predictions, limits)
            found = _bound(source, self.lowest, predictions, self.bounds, limits)
        return not found & _NOT_FINITE


@kernel(f"void(f8[:, :, ::1], {READ_MATRIX}, f8[:, :, ::1])")
def _add_independent_error(distances: Floats, predictions: Floats, limits: Floats) -> None:
    for side in range(2):
        for row in range(predictions.shape[0]):
            for target in range(predictions.shape[1]):
                if distances[side, row, target] > 0:
                    prediction = predictions[row, target]
                    wider = hypot(limits[side, row, target] - prediction, distances[side, row, target])
                    limits[side, row, target] = prediction + wider if side else prediction - wider


@kernel(f"i8({READ_MATRIX}, f8[::1], {READ_MATRIX}, f8[:, ::1], f8[:, :, ::1])")
def _bound(source: Floats, lowest: Floats, predictions: Floats, bounds: Floats, limits: Floats) -> int:
    """Clip the limits, and tell in the same pass whether any value is unknown or any limit not finite."""
    found = _FINE
    for row in range(len(source)):
        for column in range(len(lowest)):
            if not source[row, column] >= lowest[column]:
                found |= _UNKNOWN_VALUES
        for target in range(bounds.shape[1]):
            if not (isfinite(limits[0, row, target]) and isfinite(limits[1, row, target])):
                found |= _NOT_FINITE
                continue
            least = max(bounds[0, target], min(bounds[2, target], predictions[row, target]))
            for side in range(2):
                limits[side, row, target] = min(max(limits[side, row, target], least), bounds[1, target])
    return found
