"""The exact fit, with shrinking.

Each round sets aside the rows that look settled, narrows the gap among the rest, then brings the
others up to date. The fit ends only when the gap over every row is within the tolerance.
"""

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.svr.blocks import Subproblem
from ordinate.algorithms.svr.goal import Goal, NotConverged, Solution
from ordinate.algorithms.svr.gram import Computed, Gram
from ordinate.algorithms.svr.smo import slopes
from ordinate.arrays import Floats

_ROUND_NARROWING = 0.15
# Among this few rows, setting more aside saves less than another round costs.
_FEW_ROWS = 128
# The share of the tolerance that one round's rounding errors may take.
_ROUNDING_SHARE = 0.02
# A warm start multiplies the rounding errors too, so a larger jump in C starts afresh.
_MAX_WARM_RATIO = 50


class Dual:
    """The dual problem for one target. Each `solve` starts from where the one before it ended."""

    def __init__(self, gram: Gram, y: Floats) -> None:
        self._gram, self._y = gram, y
        self._weights, self._residuals, self._C = np.zeros(len(y)), y.copy(), 0.0

    def solve(self, goal: Goal) -> Solution:
        self._warm_start(goal.C)
        meter = self._gram.meter
        meter.limit = meter.work + goal.max_work
        while True:
            rise, fall = slopes(self._weights, self._residuals, goal.C, goal.epsilon)
            top, bottom = rise.max(), fall.min()
            self._check_precision(top - bottom, goal)
            if top - bottom <= goal.tolerance:
                is_free = rise == fall
                intercept = rise[is_free].mean() if is_free.any() else (top + bottom) / 2
                return Solution(self._weights.copy(), float(intercept), int(np.count_nonzero(self._weights)))
            if meter.is_spent:
                raise NotConverged(
                    f"at its work limit the gap was {top - bottom:.3g}, and {goal.tolerance:.3g} is needed"
                )
            self._run_round((rise >= bottom) | (fall <= top), top - bottom, goal)

    def _warm_start(self, C: float) -> None:
        """Scale the weights with `C`, so that those at a bound stay there (DeCoste and Wagstaff 2000)."""
        if self._C * _MAX_WARM_RATIO >= C:
            self._weights = self._weights / self._C * C
            self._residuals = self._y - (self._y - self._residuals) * (C / self._C)
        else:
            self._weights, self._residuals = np.zeros(len(self._y)), self._y.copy()
        self._C = C

    def _check_precision(self, gap: float, goal: Goal) -> None:
        error = self._gram.error(Computed.rounding, slice(None), self._weights)
        if not (np.isfinite(gap) and error <= goal.tolerance):
            raise NotConverged("its kernel values are so large that rounding swamps the target")

    def _run_round(self, is_active: NDArray[np.bool_], gap: float, goal: Goal) -> None:
        active = np.flatnonzero(is_active)
        source = self._gram.covering(active, goal.tolerance / goal.C)
        part = Subproblem(
            source, active, self._weights[active], self._residuals[active], goal.C, goal.epsilon
        )
        part.improve(max(goal.tolerance, gap * _ROUND_NARROWING if len(active) > _FEW_ROWS else 0))
        self._absorb(part, is_active, goal.tolerance)

    def _absorb(self, part: Subproblem, is_active: NDArray[np.bool_], tolerance: float) -> None:
        """Take the part's weights. Its residuals are taken too, unless its float32 values were too coarse."""
        active, source = part.rows, part.source
        change = part.weights - self._weights[active]
        is_precise = self._gram.error(source.rounding, active, change) <= tolerance * _ROUNDING_SHARE
        stale = np.flatnonzero(~(is_active & is_precise))
        if len(stale):
            reader = source if is_precise and len(source.rows) == len(self._y) else self._gram.exact(stale)
            self._residuals[reader.rows] -= reader.product(active[change != 0], change[change != 0])
        self._weights[active] = part.weights
        if is_precise:
            self._residuals[active] = part.residuals
