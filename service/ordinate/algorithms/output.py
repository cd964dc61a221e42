"""What follows a predictor: undoing the target's transform, then keeping within its bounds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.compiled import READ_MATRIX, READ_VECTOR, helper, kernel
from ordinate.schemas.training import Transform

# A transform is stored as its position here.
_TRANSFORMS: tuple[Transform, ...] = get_args(Transform)
_NONE, _LOG, _SQRT = range(3)
_CODE, _SHIFT, _FACTOR, _MINIMUM, _MAXIMUM = range(5)


@dataclass(frozen=True, eq=False)
class OutputStage:
    """A predictor is fitted to `transform(y + shift)`, and its results are called raw.

    A prediction is `factor * inverse(raw) - shift`, clipped to the bounds. Each array is `(targets,)`.
    """

    transforms: tuple[Transform, ...]
    shift: Floats
    factor: Floats
    minimum: Floats
    maximum: Floats

    @classmethod
    def identity(cls, target_count: int) -> Self:
        unbounded = np.full(target_count, np.inf)
        transforms = _TRANSFORMS[:1] * target_count
        return cls(transforms, np.zeros(target_count), np.ones(target_count), -unbounded, unbounded)

    @classmethod
    def from_arrays(cls, arrays: Arrays, target_count: int) -> Self:
        table = stored_array(arrays, "stage", np.float64, (target_count, 5), finite=False)
        codes, shift, factor, minimum, maximum = table.T
        known = np.isin(codes, range(len(_TRANSFORMS))) & np.isfinite(shift) & np.isfinite(factor)
        if not (known & (factor > 0) & (minimum <= maximum)).all():
            raise InvalidModel("the transform or the bounds of a target are out of range")
        return cls(tuple(_TRANSFORMS[int(code)] for code in codes), shift, factor, minimum, maximum)

    def arrays(self) -> Arrays:
        return {"stage": self._table}

    def transformed(self, transforms: Transform | Sequence[Transform], shift: ArrayLike = 0.0) -> Self:
        """With one transform for every target, or one for each."""
        each = (transforms,) * len(self.transforms) if isinstance(transforms, str) else tuple(transforms)
        return replace(self, transforms=each, shift=self._by_target(shift), factor=self._by_target(1))

    def bounded(self, minimum: ArrayLike, maximum: ArrayLike) -> Self:
        """An infinite bound is none."""
        return replace(self, minimum=self._by_target(minimum), maximum=self._by_target(maximum))

    @np.errstate(all="ignore")
    def corrected(self, y: Floats, raw: Floats, weights: Floats | None = None) -> Self:
        """With the factor that makes these predictions add up to `y`. Rows of NaN in `raw` are left out.

        The inverse of a mean on the fitted scale is nearer to the median, and too low as a mean.
        """
        known = ~np.isnan(raw).any(axis=1)
        if not self.has_transform or not known.any():
            return self
        weights = None if weights is None else weights[known]
        # Capped, so that one wild prediction does not scale down all the others.
        predicted = self.uncorrected().bounded(-np.inf, y.max(axis=0)).apply(raw[known])
        wanted, found = (np.average(values + self.shift, 0, weights) for values in (y[known], predicted))
        factor = wanted / found
        usable = (self._table[:, _CODE] != _NONE) & np.isfinite(factor) & (factor > 0)
        return replace(self, factor=np.where(usable, factor, 1.0))

    def uncorrected(self) -> Self:
        """For quantiles, such as the limits of an interval, which need no correction."""
        return replace(self, factor=self._by_target(1))

    @cached_property
    def has_transform(self) -> bool:
        return any(transform != "none" for transform in self.transforms)

    @cached_property
    def is_identity(self) -> bool:
        return not self.has_transform and bool(np.isinf([self.minimum, self.maximum]).all())

    def forward(self, y: Floats) -> Floats:
        """The targets on the scale that is fitted."""
        if not self.has_transform:
            return y
        fitted: Floats = y + self.shift
        np.log(fitted, out=fitted, where=self._table[:, _CODE] == _LOG)
        np.sqrt(fitted, out=fitted, where=self._table[:, _CODE] == _SQRT)
        return fitted

    def apply(self, raw: Floats) -> Floats:
        """Raw results `(..., targets)` as predictions. NaN stays NaN."""
        if self.is_identity:
            return raw
        if raw.ndim != 2:
            return self.apply(raw.reshape(-1, raw.shape[-1])).reshape(raw.shape)
        predictions = raw.copy()
        _apply(self._table, predictions)
        return predictions

    def explain(self, base: Floats, parts: Floats) -> tuple[Floats, Floats]:
        """A raw base `(targets,)` and parts `(rows, targets, sources)`, rescaled to add up to the prediction.

        A row's parts keep their proportions: the rescale rule of Shrikumar et al. (2017).
        """
        if self.is_identity:
            return base, parts
        new_base, new_parts = np.empty(len(base)), parts.copy()
        _rescale(self._table, np.ascontiguousarray(base), new_base, new_parts)
        return new_base, new_parts

    @cached_property
    def _table(self) -> Floats:
        codes = [_TRANSFORMS.index(transform) for transform in self.transforms]
        return np.column_stack([codes, self.shift, self.factor, self.minimum, self.maximum])

    def _by_target(self, values: ArrayLike) -> Floats:
        return np.full(len(self.transforms), values, np.float64)


@helper()
def _output(table: Floats, target: int, value: float) -> float:
    if table[target, _CODE] == _LOG:
        value = exp(value)
    elif table[target, _CODE] == _SQRT:
        value = 0.0 if value < 0 else value * value
    value = value * table[target, _FACTOR] - table[target, _SHIFT]
    if value < table[target, _MINIMUM]:
        value = table[target, _MINIMUM]
    elif value > table[target, _MAXIMUM]:
        value = table[target, _MAXIMUM]
    return float(value)


@kernel(f"void({READ_MATRIX}, f8[:, ::1])")
def _apply(table: Floats, values: Floats) -> None:
    if values.shape[1] != len(table):
        raise ValueError("the values need one column per target")
    for row in range(values.shape[0]):
        for target in range(values.shape[1]):
            values[row, target] = _output(table, target, values[row, target])


@kernel(f"void({READ_MATRIX}, {READ_VECTOR}, f8[::1], f8[:, :, ::1])")
def _rescale(table: Floats, base: Floats, new_base: Floats, parts: Floats) -> None:
    if not len(table) == len(base) == parts.shape[1]:
        raise ValueError("the parts need one row per target")
    for target in range(len(base)):
        new_base[target] = _output(table, target, base[target])
        for row in range(len(parts)):
            raw = base[target] + parts[row, target].sum()
            if raw != base[target]:
                slope = (_output(table, target, raw) - new_base[target]) / (raw - base[target])
                for source in range(parts.shape[2]):
                    parts[row, target, source] *= slope
