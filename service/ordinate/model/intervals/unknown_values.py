"""What a blank or an unseen level adds to the error: how far predictions move when that value is hidden."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from math import isnan
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Counts, Floats
from ordinate.compiled import READ_MATRIX, kernel
from ordinate.model.features import UNSEEN, Feature
from ordinate.model.sampling import spread_rows
from ordinate.model.scores import root_mean_square

_MOST_COLUMNS = 24
_LEAST_ROWS, _MOST_ROWS = 100, 400
_BUDGET_NANOSECONDS = 5e7
# With fewer blanks than this in training, their own errors say too little.
_LEAST_BLANKS = 20
_BLOCK_PATTERNS = 4096
_CACHED_PATTERNS = 256
_KNOWN, _BLANK, _UNSEEN = range(3)


@dataclass(frozen=True, eq=False)
class UnknownValues:
    """`shifts` is `(targets, sample rows, columns + 1)`: a prediction less that with one of `columns` hidden.

    The last is what those leave of hiding every feature: the minor features, and the interactions.
    `blank_factors` `(targets, features)` scale the shifts for a blank, which the model may have learned from.
    For a target that is `proportional`, the shifts are shares of the prediction with the value hidden.
    """

    columns: Counts
    shifts: Floats
    blank_factors: Floats
    proportional: NDArray[np.uint8]

    @classmethod
    @np.errstate(all="ignore")
    def learn(
        cls,
        predict: Callable[[Floats], Floats],
        row_cost: float,
        features: Sequence[Feature],
        importances: Floats,
        source: Floats,
        errors: Floats,
    ) -> Self:
        """`errors` are those of the rows in `source`, out of fold if the model was validated."""
        ranked = sorted(range(len(features)), key=lambda index: (-importances[index], features[index].name))
        columns = np.array(ranked[:_MOST_COLUMNS])
        affordable = int(_BUDGET_NANOSECONDS / (row_cost * len(columns)))
        sample = source[spread_rows(len(source), min(max(affordable, _LEAST_ROWS), _MOST_ROWS))]
        hidden = np.array([UNSEEN if feature.type == "category" else np.nan for feature in features])
        whole, positions = predict(sample), np.arange(len(features))
        each = [predict(np.where(positions == column, hidden, sample)) for column in columns]
        without = np.stack([*each, np.broadcast_to(predict(hidden[None]), whole.shape)]).T
        shifts = np.nan_to_num(whole.T[..., None] - without).copy(order="C")
        blank_factors = np.ones((errors.shape[1], len(features)))
        for target, slot in np.ndindex(errors.shape[1], len(columns)):
            blank = np.isnan(source[:, columns[slot]])
            if _LEAST_BLANKS <= blank.sum() <= len(blank) - _LEAST_BLANKS:
                added = _added_error(errors[blank, target], errors[~blank, target])
                share = np.divide(added, root_mean_square(shifts[target, :, slot]))
                # Rows that are blank already have no shift, which thins the sample's.
                blank_factors[target, columns[slot]] = np.fmin(share, (~blank).mean() ** -0.5)
        proportional = np.array(list(map(_is_proportional, shifts, without)))
        shifts[proportional] /= without[proportional]
        shifts[..., -1] -= shifts[..., :-1].sum(axis=-1)
        return cls(columns, np.nan_to_num(shifts), blank_factors, proportional.astype(np.uint8))

    @classmethod
    def from_arrays(cls, arrays: Arrays, feature_count: int, target_count: int) -> Self:
        columns = stored_array(arrays, "columns", np.int64, (None,))
        shifts = stored_array(arrays, "shifts", np.float64, (target_count, None, len(columns) + 1))
        blank_factors = stored_array(arrays, "blank_factors", np.float64, (target_count, feature_count))
        if not (0 < shifts.shape[1] <= _MOST_ROWS and ((columns >= 0) & (columns < feature_count)).all()):
            raise InvalidModel("its errors for unknown values are out of range")
        proportional = stored_array(arrays, "proportional", np.uint8, (target_count,))
        return cls(columns, shifts, blank_factors, proportional)

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def distances(self, source: Floats, predictions: Floats, lowest: Floats, level: float) -> Floats:
        """`(2, rows, targets)`: how far below and above the prediction the unknown values may put the truth.

        A value under its column's `lowest` is an unseen level.
        """
        distances = self._unscaled_distances(source, lowest, level)
        if self.proportional.any():
            return np.where(self.proportional, distances * np.abs(predictions), distances)
        return distances

    def _unscaled_distances(self, source: Floats, lowest: Floats, level: float) -> Floats:
        states = np.empty(source.shape, np.uint8)
        _find_states(source, lowest, states)
        if len(states) == 1:
            return self._of_one_row(states.tobytes(), level)
        # Most rows share a few patterns, and each is worked out once.
        rows = np.flatnonzero(states.any(axis=1))
        keys = states[rows].view(np.dtype((np.void, source.shape[1]))).ravel()
        _, firsts, patterns = np.unique(keys, return_index=True, return_inverse=True)
        blocks = np.split(states[rows[firsts]], range(_BLOCK_PATTERNS, len(firsts), _BLOCK_PATTERNS))
        distances = np.zeros((2, len(source), len(self.shifts)))
        distances[:, rows] = np.concatenate([self._of_rows(block, level) for block in blocks], 1)[:, patterns]
        return distances

    @cached_property
    def _of_one_row(self) -> Callable[[bytes, float], Floats]:
        @lru_cache(maxsize=_CACHED_PATTERNS)
        def of_pattern(states: bytes, level: float) -> Floats:
            return self._of_rows(np.frombuffer(states, np.uint8)[None], level)

        return of_pattern

    @np.errstate(all="ignore")
    def _of_rows(self, states: NDArray[np.uint8], level: float) -> Floats:
        return np.stack([self._tails(states, target, level) for target in range(len(self.shifts))], axis=2)

    def _tails(self, states: NDArray[np.uint8], target: int, level: float) -> Floats:
        factors = np.where(states == _BLANK, self.blank_factors[target], states == _UNSEEN)
        # None of the rest applies to one unknown value, and all of it to a row with nothing known.
        rest = np.fmax(np.fmin(factors, 1).sum(axis=1) - 1, 0) / max(states.shape[1] - 1, 1)
        totals = np.sort(np.column_stack([factors[:, self.columns], rest]) @ self.shifts[target].T, axis=1)
        rank = max(int((1 - level) / 2 * (totals.shape[1] + 1)) - 1, 0)
        return np.asarray(np.fmax([-totals[:, rank], totals[:, -1 - rank]], 0))


def _is_proportional(shifts: Floats, predictions: Floats) -> bool:
    """Whether shifts `(rows, columns)` are likelier to be shares of these predictions than to be amounts."""
    amounts = np.sqrt(np.mean(shifts**2, axis=0))
    shares = np.sqrt(np.mean((shifts / predictions) ** 2, axis=0))
    log_ratios = np.log(amounts / shares) - np.log(predictions).mean(axis=0)
    # The columns that move predictions most decide.
    return bool((predictions > 0).all() and np.nansum(amounts**2 * log_ratios) > 0)


def _added_error(blank: Floats, others: Floats) -> float:
    """The size of what a blank adds to the errors, taken a standard error high."""
    larger, usual = root_mean_square(blank) * (1 + (2 * len(blank)) ** -0.5), root_mean_square(others)
    return float(larger * np.sqrt(1 - (usual / larger) ** 2)) if larger > usual else 0.0


@kernel(f"void({READ_MATRIX}, f8[::1], u1[:, ::1])")
def _find_states(source: Floats, lowest: Floats, states: NDArray[np.uint8]) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            value = source[row, column]
            states[row, column] = _BLANK if isnan(value) else _UNSEEN if value < lowest[column] else _KNOWN
