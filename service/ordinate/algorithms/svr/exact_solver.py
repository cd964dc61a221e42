"""The exact fit: two-level SMO as in ThunderSVM (Wen et al. 2018), with libsvm's shrinking.

Each round sets aside the rows that look settled, narrows the gap among the rest a block at a time, then
brings the others up to date. The fit ends only when the gap over every row is within the tolerance.
"""

from dataclasses import dataclass

import numpy as np

from ordinate.algorithms.svr.gram import ComputedKernel, Gram
from ordinate.algorithms.svr.objective import NotConverged, Objective, Solution
from ordinate.algorithms.svr.smo import AT_BOUND, BLOCK_ROWS, slopes, solve_block
from ordinate.arrays import Floats, Indices, Mask

_ROUND_NARROWING = 0.15
_BLOCK_NARROWING = 0.1
# Among this few rows, setting more aside saves less than another round costs.
_FEW_ROWS = 128
# The share of the tolerance that one round's rounding errors may take.
_ROUNDING_SHARE = 0.02
# A warm start multiplies the rounding errors too, so a larger jump in C starts afresh.
_MAX_WARM_RATIO = 50
# A block among many is not worth polishing: the next one disturbs it.
_STEPS_PER_ROW, _STEPS_PER_ROW_ALONE = 10, 100
_BLOCK_WORK, _STEP_WORK, _STEP_WORK_PER_ROW = 1e5, 50, 0.3


class DualProblem:
    """The dual problem for one target. Each `solve` starts from where the one before it ended."""

    def __init__(self, gram: Gram, y: Floats, weights: Floats) -> None:
        self._gram, self._y, self._weights = gram, y, weights
        self._beta, self._residuals, self._C = np.zeros(len(y)), y.copy(), 0.0

    def solve(self, objective: Objective) -> Solution:
        self._warm_start(objective.C)
        counter, tolerance = self._gram.counter, objective.tolerance
        counter.limit = counter.work + objective.max_work
        bounds = objective.C * self._weights
        while True:
            up, down = slopes(self._beta, self._residuals, bounds, objective.epsilon)
            top, bottom = up.max(), down.min()
            gap = top - bottom
            self._check_precision(gap, tolerance)
            if gap <= tolerance:
                is_free = up == down
                intercept = up[is_free].mean() if is_free.any() else (top + bottom) / 2
                return Solution(self._beta.copy(), float(intercept), int(np.count_nonzero(self._beta)))
            if counter.is_spent:
                raise NotConverged(f"at its work limit the gap was {gap:.3g}, and {tolerance:.3g} is needed")
            self._run_round((up >= bottom) | (down <= top), gap, bounds, objective)

    def _warm_start(self, C: float) -> None:
        """Scale `beta` with `C`, so that what is at a bound stays there (DeCoste and Wagstaff 2000)."""
        if self._C * _MAX_WARM_RATIO >= C:
            self._beta = self._beta / (self._C * self._weights) * (C * self._weights)
            self._residuals = self._y - (self._y - self._residuals) * (C / self._C)
        else:
            self._beta, self._residuals = np.zeros(len(self._y)), self._y.copy()
        self._C = C

    def _check_precision(self, gap: float, tolerance: float) -> None:
        error = self._gram.error(ComputedKernel.rounding, slice(None), self._beta)
        if not (np.isfinite(gap) and error <= tolerance):
            raise NotConverged("its kernel values are so large that rounding swamps the target")

    def _run_round(self, is_active: Mask, gap: float, bounds: Floats, objective: Objective) -> None:
        rows = np.flatnonzero(is_active)
        source = self._gram.covering(rows, objective.tolerance / bounds.max())
        beta, residuals = self._beta[rows], self._residuals[rows]
        part = _Subproblem(source, rows, beta, residuals, bounds[rows], objective.epsilon)
        part.improve(max(objective.tolerance, gap * _ROUND_NARROWING if len(rows) > _FEW_ROWS else 0))
        self._absorb(part, is_active, objective.tolerance)

    def _absorb(self, part: "_Subproblem", is_active: Mask, tolerance: float) -> None:
        """Take the part's `beta`. Its residuals are taken too, unless its float32 values were too coarse."""
        active, source = part.rows, part.source
        change = part.beta - self._beta[active]
        is_precise = self._gram.error(source.rounding, active, change) <= tolerance * _ROUNDING_SHARE
        stale = np.flatnonzero(~(is_active & is_precise))
        if len(stale):
            reader = source if is_precise and len(source.rows) == len(self._y) else self._gram.exact(stale)
            self._residuals[reader.rows] -= reader.product(active[change != 0], change[change != 0])
        self._beta[active] = part.beta
        if is_precise:
            self._residuals[active] = part.residuals


@dataclass
class _Subproblem:
    """The dual problem over `rows`, with every other coefficient held still."""

    source: ComputedKernel
    rows: Indices
    beta: Floats
    residuals: Floats
    bounds: Floats
    epsilon: float

    def improve(self, tolerance: float) -> None:
        """Update `beta` and `residuals` in place, towards a gap of `tolerance`."""
        if len(self.rows) <= BLOCK_ROWS:
            self._solve(slice(None), self.beta, self.residuals, tolerance, _STEPS_PER_ROW_ALONE)
            return
        moved, places = self.rows[:0], self.source.rows.searchsorted(self.rows)
        while not self.source.counter.is_spent:
            up, down = slopes(self.beta, self.residuals, self.bounds, self.epsilon)
            gap = up.max() - down.min()
            if not gap > tolerance:
                return
            block = _choose_block(up, down, moved)
            moved = self._advance(block, places, max(tolerance / 2, gap * _BLOCK_NARROWING))

    def _advance(self, block: Indices, places: Indices, tolerance: float) -> Indices:
        """Solve one block; returns the rows whose coefficients moved, farthest first."""
        improved = self.beta[block]
        self._solve(block, improved, self.residuals[block], tolerance, _STEPS_PER_ROW)
        change = improved - self.beta[block]
        moved, change = block[change != 0], change[change != 0]
        self.beta[block] = improved
        self.residuals -= self.source.product(self.rows[moved], change)[places]
        farthest_first: Indices = moved[np.argsort(-np.abs(change), kind="stable")]
        return farthest_first

    def _solve(
        self, block: Indices | slice, beta: Floats, residuals: Floats, tolerance: float, steps_per_row: int
    ) -> None:
        K, max_steps = self.source.block(self.rows[block]), steps_per_row * len(beta)
        steps = solve_block(K, beta, residuals, self.bounds[block], self.epsilon, tolerance, max_steps)
        self.source.counter.work += _BLOCK_WORK + steps * (_STEP_WORK + _STEP_WORK_PER_ROW * len(beta))


def _choose_block(up: Floats, down: Floats, moved: Indices) -> Indices:
    """The free coefficients that just moved most, without which blocks zigzag, then each side's worst."""
    kept = moved[up[moved] == down[moved]][: BLOCK_ROWS // 2]
    up[kept], down[kept] = -AT_BOUND, AT_BOUND
    count = (BLOCK_ROWS - len(kept)) // 2
    chosen = np.zeros(len(up), dtype=bool)
    chosen[kept] = chosen[_smallest(-up, count)] = chosen[_smallest(down, count)] = True
    return np.flatnonzero(chosen)


def _smallest(values: Floats, count: int) -> Indices:
    """Ties go to the earlier rows; `argpartition` breaks them differently on different processors."""
    cutoff = np.partition(values, count)[count]
    below = np.flatnonzero(values < cutoff)
    return np.append(below, np.flatnonzero(values == cutoff)[: count - len(below)])
