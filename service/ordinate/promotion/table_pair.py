"""A retraining's table beside the one that the live version was trained on."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Floats, Indices, Mask
from ordinate.formatting import counted
from ordinate.model.model import Model
from ordinate.monitoring.labelled_rows import LabelledRows
from ordinate.monitoring.row_matching import match_rows
from ordinate.tables.table import Table

# A feature that has less of the live version's importance than this may go blank with little harm.
MIN_IMPORTANCE = 0.05
_MIN_WINDOWS = 4


class Retraining:
    """`old` are the live version's training rows, in order of time, and `new` are the challenger's.

    Both are as the live version reads them. For an imported version, `old` is the sample that it keeps.
    """

    def __init__(
        self, challenger: Model, table: Table, live: Model, live_table: Table | None, live_version: int
    ) -> None:
        self.challenger, self.table = challenger, table
        self.live, self.live_table, self.live_version = live, live_table, live_version
        self.time = table.column(challenger.time_column) if challenger.time_column else None
        self.new = LabelledRows.of(table, live, self.time)
        old = LabelledRows.trained_on(live, live_table, self.time)
        self._time_order = np.argsort(old.times, kind="stable")
        self._old_as_trained = old
        self.old = old.take(self._time_order)
        self.old_row_count = len(old) if live_table else len(live.required_training_sample().keys)
        self.columns = [*(feature.column for feature in live.features), *live.target_columns]

    @cached_property
    def important_features(self) -> list[int]:
        """Their positions, the most important first."""
        importances = self.live.importances
        least = min(MIN_IMPORTANCE, importances.max())
        return [int(index) for index in np.argsort(-importances) if importances[index] >= least > 0]

    @cached_property
    def is_dated(self) -> bool:
        return not (np.isnan(self.old.times).all() or np.isnan(self.new.times).all())

    @cached_property
    def is_later(self) -> Mask:
        """Which of the new rows come after all of the old ones."""
        later: Mask = self.new.times > np.fmax.reduce(self.old.times)
        return later

    @cached_property
    def matches(self) -> Indices:
        """For each new row, the old one that it repeats, or -1. A column that is all blank is left out."""
        filled = ~(np.isnan(self.new.values).all(axis=0) | np.isnan(self.old.values).all(axis=0))
        return match_rows(self.new.values[:, filled], self.old.values[:, filled])

    @cached_property
    def is_added(self) -> Mask:
        return self.matches < 0

    @cached_property
    def added(self) -> LabelledRows:
        """The new rows that repeat no old one."""
        return self.new.take(self.is_added)

    @property
    def added_text(self) -> str:
        noun = "row" if len(self.added) == len(self.new) else "new row"
        return f"the {counted(len(self.added), noun)}"

    @cached_property
    def old_held_out(self) -> Floats:
        """The live version's out-of-fold predictions, and NaN for a row that was never held out."""
        return self.live.predict_unseen(self._old_as_trained.source)[self._time_order]

    @cached_property
    def old_predictions(self) -> Floats:
        """The live version's, out of fold where it has them."""
        return _completed(self.old_held_out.copy(), self.live, self.old.source)

    @cached_property
    def challenger_source(self) -> Floats:
        return LabelledRows.of(self.table, self.challenger).source

    def by_window(self, statistic: Callable[..., Floats], *old_values: Floats | Mask) -> Floats:
        """The statistic on stretches of old rows that are as long as `added`, or as long as can be.

        It gets each of `old_values` as `(windows, rows)`, and reduces the last axis.
        """
        size = max(min(len(self.added), len(old_values[0]) // _MIN_WINDOWS), 1)
        return statistic(*(in_windows(values, size) for values in old_values))


def in_windows(values: NDArray[Any], size: int) -> NDArray[Any]:
    """`(windows, size)`, the last ending with the last value."""
    return values[len(values) % size :].reshape(-1, size)


def best_predictions(model: Model, source: Floats) -> Floats:
    """By a fit that has not seen the row, or by the model itself for a row that was never held out."""
    return _completed(model.predict_unseen(source), model, source)


def _completed(predictions: Floats, model: Model, source: Floats) -> Floats:
    lacking = np.isnan(predictions).any(axis=1)
    predictions[lacking] = model.predict(source[lacking])
    return predictions
