"""A trained model, ready to serve. Every method takes a source matrix, as `features` describes it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from math import isfinite
from typing import Any

import numpy as np

from ordinate.algorithms.base import Predictor
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Arrays, Counts, Floats
from ordinate.compiled import kernel
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.features import Feature
from ordinate.model.intervals import Calibration
from ordinate.model.reference_bins import ReferenceBins
from ordinate.model.screening import find_outside, screen_rows
from ordinate.model.training_sample import TrainingSample
from ordinate.schemas.predictions import Explanation, PredictionWarning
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


@dataclass(frozen=True, eq=False)
class Model:
    """`importances` has one share per feature. `training_sample` is `None` if loaded only to serve."""

    card: ModelCard
    target_columns: list[Column]
    encoder: Encoder
    predictor: Predictor
    output: OutputStage
    reference_bins: ReferenceBins
    calibration: Calibration | None
    importances: Floats
    training_sample: TrainingSample | None

    @property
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
    def nbytes(self) -> int:
        """Roughly the memory that it holds."""
        names = len(self.encoder.terms) + sum(1 + len(feature.levels) for feature in self.features)
        return sum(array.nbytes for array in self.arrays().values()) + _BYTES_PER_NAME * names

    def arrays(self) -> Arrays:
        """The arrays of every part, each named `part/name`."""
        parts: dict[str, Any] = {
            "predictor": self.predictor,
            "baseline": self.reference_bins,
            "calibration": self.calibration,
            "evidence": self.training_sample,
        }
        named = {f"{p}/{name}": a for p, part in parts.items() if part for name, a in part.arrays().items()}
        return named | {"importances": self.importances}

    def required_training_sample(self) -> TrainingSample:
        if self.training_sample is None:
            raise ValueError("this model was loaded without its training sample")
        return self.training_sample

    def predict(self, source: Floats) -> Floats:
        """`(rows, targets)`. Raises `NotFinite` rather than return NaN or infinity."""
        return _finite(self._predict(source))

    @np.errstate(all="ignore")
    def interval(self, source: Floats, predictions: Floats, level: float) -> tuple[Floats, Floats]:
        """Lower and upper limits: the predictor's exact ones if it has any, or else conformal ones."""
        if self._has_exact_intervals:
            lower, upper = self._exact_interval(source, level)
        elif self.calibration:
            lower, upper = self.calibration.interval(source, predictions, level)
        else:
            raise NoInterval
        return _finite(lower), _finite(upper)

    @property
    def has_intervals(self) -> bool:
        return self._has_exact_intervals or self.calibration is not None

    @np.errstate(all="ignore")
    def explain(self, source: Floats) -> list[list[Explanation]]:
        """By row, then by target."""
        if not len(source):
            return []
        X, terms, names = self.encoder.encode(source), self.encoder.terms, [f.name for f in self.features]
        base, parts = self.output.explain(*self.predictor.contributions(X, terms, len(names)))
        _finite(parts.sum(axis=2) + base)
        paths = self.predictor.paths(X, terms) or repeat(None, len(X))
        return [
            [
                Explanation(base=start, contributions=dict(zip(names, shares, strict=True)), path=path)
                for start, shares in zip(base.tolist(), row, strict=True)
            ]
            for row, path in zip(parts.tolist(), paths, strict=True)
        ]

    def predict_unseen(self, source: Floats) -> Floats:
        """Predictions by fits that did not see the row: NaN for a training row that was never held out."""
        sample = self.required_training_sample()
        found = sample.find(source)
        predictions = sample.out_of_fold[found]
        predictions[found < 0] = self._predict(source[found < 0])
        return np.where(np.isfinite(predictions), predictions, np.nan)

    def screen(
        self, source: Floats, predictions: Floats, counts: Counts, *, every_row: bool = False
    ) -> list[PredictionWarning]:
        """The warnings for these rows, which are also added to `counts`. No two threads may share those."""
        sampled = len(source) > _COUNTED_ROWS and not every_row
        stride = min(2 * len(source) // _COUNTED_ROWS + 1, _LONGEST_STRIDE) if sampled else 1
        if not screen_rows(source, predictions, self.reference_bins.layout, counts, stride):
            return []
        layout, first_target = self.reference_bins.layout, len(self.features)
        return self._warnings(source, layout, 0) + self._warnings(predictions, layout, first_target)

    def _warnings(self, values: Floats, layout: Floats, first: int) -> list[PredictionWarning]:
        found = find_outside(values, layout[first:])
        warnings = []
        for index, kind in zip(*found[:, :, 0].nonzero(), strict=True):
            count, *rows = found[index, kind].tolist()
            column, outside = self._outside_codes[first + index]
            code = outside if kind else "missing_value"
            warnings.append(PredictionWarning(code=code, column=column, count=count, rows=rows[:count]))
        return warnings

    @cached_property
    def _outside_codes(self) -> list[tuple[str, str]]:
        codes = [
            (f.name, "unseen_category" if f.type == "category" else "out_of_range") for f in self.features
        ]
        return codes + [(target, "negative_prediction") for target in self.targets]

    @cached_property
    def _has_exact_intervals(self) -> bool:
        return self.predictor.exact_interval(np.zeros((1, len(self.encoder.terms))), 0.5) is not None

    @cached_property
    def _block_rows(self) -> int:
        return max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // max(len(self.encoder.terms), 1))

    def _predict(self, source: Floats) -> Floats:
        return self.output.apply(self._by_blocks(self.predictor.predict, source))

    def _exact_interval(self, source: Floats, level: float) -> tuple[Floats, Floats]:
        def both_limits(X: Floats) -> Floats:
            return np.stack(self.predictor.exact_interval(X, level) or (), axis=1)

        limits = self.output.uncorrected().apply(self._by_blocks(both_limits, source))
        return limits[:, 0], limits[:, 1]

    def _by_blocks(self, compute: Callable[[Floats], Floats], source: Floats) -> Floats:
        block = self._block_rows
        if len(source) <= block:
            return compute(self.encoder.encode(source))
        starts = range(0, len(source), block)
        return np.concatenate([compute(self.encoder.encode(source[at : at + block])) for at in starts])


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
