"""A trained model, ready to serve. Every method takes a source matrix, as `features` describes it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from ordinate.algorithms.base import Predictor
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.stored import grouped_arrays
from ordinate.arrays import Arrays, Counts, Floats, Mask
from ordinate.compiled import kernel
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.model.drift_periods import Periods
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.features import Feature
from ordinate.model.intervals.limits import PredictionIntervals
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.screening import HIGH, LOW, list_warnings, screen_rows
from ordinate.model.training_sample import TrainingSample
from ordinate.schemas.predictions import WarnedRows
from ordinate.schemas.versions import ModelCard
from ordinate.tables.columns import Column

# Large batches are encoded a block at a time, which bounds memory and stays in the cache.
_BLOCK_CELLS = 1 << 17
_LEAST_BLOCK_ROWS = 512
# Past this many rows, drift counts one row in every few, up to the longest stride.
_COUNTED_ROWS = 512
_LONGEST_STRIDE = 32
_NANOSECONDS_PER_TERM = 3
_BYTES_PER_NAME = 400


class NotFinite(InvalidInput):
    code = "not_finite"

    def __init__(self, results: Floats) -> None:
        rows = np.flatnonzero(~np.isfinite(results).reshape(len(results), -1).all(axis=1))
        super().__init__(
            f"The result overflows in {len(rows):,} of {len(results):,} rows, the first being row {rows[0]}. "
            "Look there for a value far larger than any in training.",
            (ErrorEntry("The result is too large for a number.", row=int(row)) for row in rows),
        )


class NoInterval(InvalidInput):
    code = "no_interval"

    def __init__(self) -> None:
        super().__init__(
            "This version was not validated, so the size of its errors is unknown. "
            "Leave out `interval`, or train again with `folds` of 2 or more and enough rows."
        )


class NoMeanInterval(InvalidInput):
    code = "no_mean_interval"

    def __init__(self) -> None:
        super().__init__(
            "Only a linear model with standard errors has an interval for the mean response. "
            "Leave out `interval_of`.",
            options=("interval_of",),
        )


@dataclass(slots=True)
class Explained:
    """`base` `(targets,)` and a row's `contributions` `(rows, targets, features)` add up to a prediction."""

    base: Floats
    contributions: Floats
    paths: list[list[str]] | None


@dataclass(frozen=True, eq=False)
class Model:
    """`importances` has one share per feature. `training_sample` is `None` if loaded only to serve.

    `time_column` is the column of the training table that is each row's time, if there is one.
    """

    card: ModelCard
    target_columns: list[Column]
    encoder: Encoder
    predictor: Predictor
    output: OutputStage
    reference_bins: ReferenceBins
    intervals: PredictionIntervals
    importances: Floats
    training_sample: TrainingSample | None
    time_column: str | None = None
    periods: Periods | None = None

    @cached_property
    def features(self) -> list[Feature]:
        return self.encoder.features

    @cached_property
    def targets(self) -> list[str]:
        return [column.name for column in self.target_columns]

    @cached_property
    def row_cost(self) -> float:
        """Roughly the nanoseconds that `predict` takes for one row."""
        return self.predictor.row_cost + _NANOSECONDS_PER_TERM * len(self.encoder.terms)

    @cached_property
    def explain_cost(self) -> float:
        """The same for `contributions`."""
        return self.row_cost + self.predictor.contribution_cost(len(self.features))

    @property
    def nullable(self) -> list[bool]:
        """By feature, whether training often had it blank."""
        return [bool(flag) for flag in self.reference_bins.nullable]

    @cached_property
    def nbytes(self) -> int:
        """Roughly the memory that it holds."""
        names = len(self.encoder.terms) + sum(1 + len(feature.levels) for feature in self.features)
        return sum(array.nbytes for array in self.arrays().values()) + _BYTES_PER_NAME * names

    def arrays(self) -> Arrays:
        """The arrays of every part, each named `part/name`."""
        parts: dict[str, Any] = {
            "predictor": self.predictor,
            "output": self.output,
            "baseline": self.reference_bins,
            "intervals": self.intervals,
            "periods": self.periods,
            "evidence": self.training_sample,
        }
        groups = grouped_arrays({name: part.arrays() for name, part in parts.items() if part})
        return {**groups, "importances": self.importances}

    def required_training_sample(self) -> TrainingSample:
        if self.training_sample is None:
            raise ValueError("this model was loaded without its training sample")
        return self.training_sample

    def predict(self, source: Floats) -> Floats:
        """`(rows, targets)`. Raises `NotFinite` rather than return NaN or infinity."""
        if self.encoder.user_transforms:
            self.encoder.check_domain(source)
        predictions = self.predict_unchecked(source)
        if not _all_finite(predictions):
            raise NotFinite(predictions)
        return predictions

    def predict_unchecked(self, source: Floats) -> Floats:
        if len(source) <= self._block_rows:
            raw = self.predictor.predict(self.encoder.encode(source))
        else:
            raw = self._by_blocks(self.predictor.predict, source)
        return raw if self.output.is_identity else self.output.apply(raw)

    def interval(
        self, source: Floats, predictions: Floats, level: float, *, of_mean: bool = False
    ) -> tuple[Floats, Floats]:
        """Lower and upper limits for a new row, or for the mean response."""
        if of_mean:
            if not self._has_exact_mean_intervals:
                raise NoMeanInterval
            limits = self.output.apply(self._exact_limits(source, level, of_mean=True))
            return _finite(limits[0]), _finite(limits[1])
        if self.intervals.usual:
            limits = np.empty((2, *predictions.shape))
        elif not self.has_exact_intervals:
            raise NoInterval
        elif self.output.has_transform:
            limits = self._quantile_output.apply(self._exact_limits(source, level))
        else:
            limits = self._exact_limits(source, level)
        if not self.intervals.complete(source, predictions, level, limits):
            raise NotFinite(limits.swapaxes(0, 1))
        return limits[0], limits[1]

    @property
    def has_intervals(self) -> bool:
        return self.has_exact_intervals or self.intervals.usual is not None

    @cached_property
    def has_exact_intervals(self) -> bool:
        """Whether the predictor has limits from theory. Conformal ones take their place if there are any."""
        return self.predictor.exact_interval(np.zeros((1, len(self.encoder.terms))), 0.5) is not None

    def contributions(self, source: Floats) -> Explained:
        shape = len(source), len(self.targets), len(self.features)
        if not len(source):
            return Explained(np.zeros(shape[1]), np.empty(shape), None)
        X, terms = self.encoder.encode(source), self.encoder.terms
        base, parts = self.output.explain(*self.predictor.contributions(X, terms, shape[2]))
        _finite(parts.reshape(len(parts), -1))
        return Explained(base, parts, self.predictor.paths(X, terms))

    def predict_unseen(self, source: Floats) -> Floats:
        """Predictions by fits that did not see the row: NaN for a training row that was never held out."""
        sample = self.required_training_sample()
        found = sample.find(source)
        predictions = sample.out_of_fold[found]
        predictions[found < 0] = self.predict_unchecked(source[found < 0])
        return np.where(np.isfinite(predictions), predictions, np.nan)

    def screen(
        self, source: Floats, predictions: Floats, counts: Counts, *, every_row: bool = False
    ) -> list[WarnedRows]:
        """The warnings for these rows, which are also added to `counts`. No two threads may share those."""
        sampled = len(source) > _COUNTED_ROWS and not every_row
        stride = min(2 * len(source) // _COUNTED_ROWS + 1, _LONGEST_STRIDE) if sampled else 1
        bins = self.reference_bins
        if not screen_rows(source, predictions, bins.layout, counts, stride):
            return []
        found = list_warnings(source, predictions, bins.layout, bins.nullable)
        return list(map(self._warning, found.tolist()))

    def warning_masks(self, source: Floats, predictions: Floats) -> list[tuple[WarnedRows, Mask]]:
        """Each warning, with all the rows that draw it."""
        bins, masks = self.reference_bins, []
        for found in list_warnings(source, predictions, bins.layout, bins.nullable).tolist():
            column, is_outside = divmod(found[0], 2)
            values = (
                source[:, column] if column < source.shape[1] else predictions[:, column - source.shape[1]]
            )
            outside = (values < bins.layout[column, LOW]) | (values > bins.layout[column, HIGH])
            masks.append((self._warning(found), outside if is_outside else np.isnan(values)))
        return masks

    def _warning(self, found: list[int]) -> WarnedRows:
        code, column = self._warning_kinds[found[0]]
        return WarnedRows(code, column, found[1], found[2 : 2 + found[1]])

    @cached_property
    def _warning_kinds(self) -> list[tuple[str, str]]:
        """Codes and columns, in the order of `list_warnings`."""
        codes = {f.name: "unseen_category" if f.type == "category" else "out_of_range" for f in self.features}
        codes |= dict.fromkeys(self.targets, "negative_prediction")
        return [(code, name) for name, outside in codes.items() for code in ("missing_value", outside)]

    @cached_property
    def _has_exact_mean_intervals(self) -> bool:
        row = np.zeros((1, len(self.encoder.terms)))
        return self.predictor.exact_interval(row, 0.5, of_mean=True) is not None

    @cached_property
    def _quantile_output(self) -> OutputStage:
        return self.output.uncorrected()

    @cached_property
    def _block_rows(self) -> int:
        return max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // max(len(self.encoder.terms), 1))

    def _exact_limits(self, source: Floats, level: float, *, of_mean: bool = False) -> Floats:
        """`(2, rows, targets)`, on the scale that was fitted."""
        return self._by_blocks(
            lambda X: np.asarray(self.predictor.exact_interval(X, level, of_mean=of_mean)), source
        )

    def _by_blocks(self, compute: Callable[[Floats], Floats], source: Floats) -> Floats:
        block = self._block_rows
        if len(source) <= block:
            return compute(self.encoder.encode(source))
        blocks = np.split(source, range(block, len(source), block))
        return np.concatenate([compute(self.encoder.encode(rows)) for rows in blocks], axis=-2)


def _finite(results: Floats) -> Floats:
    if not _all_finite(results):
        raise NotFinite(results)
    return results


@kernel("b1(f8[:, :])")
def _all_finite(values: Floats) -> bool:
    finite = True
    for value in values.flat:
        finite &= isfinite(value)
    return finite
