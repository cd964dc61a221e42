"""The exact fit: two-level SMO, as in ThunderSVM (Wen et al. 2018), with shrinking.

Each round sets aside the rows that look settled, narrows the gap among the rest block by block, then
brings the others up to date. The fit ends only when the gap over every row is within the tolerance.
"""

import numpy as np

from ordinate.estimators.base import FitFailed, Floats
from ordinate.estimators.svr.gram import Gram
from ordinate.estimators.svr.smo import Rows, slopes, solve_block

BLOCK_ROWS = 512
_BLOCK_NARROWING = 0.1
_ROUND_NARROWING = 0.2
_STEPS_PER_BLOCK_ROW = 10
_BLOCK_OVERHEAD = 5e4


class NotConverged(FitFailed):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The SVR fit did not converge: {cause}. Lower `C`, `gamma` or `degree`, widen `epsilon`, "
            "keep `scale` on, or use the `rbf` kernel."
        )


class Dual:
    """The dual problem for one target. Each `solve` starts from the solution before it."""

    def __init__(self, gram: Gram, y: Floats) -> None:
        self._gram, self._y = gram, y
        self.weights = np.zeros(len(y))
        self._residuals = y.copy()
        self._C, self._epsilon = 0.0, 0.0
        self._work_limit = 0.0

    def solve(self, C: float, epsilon: float, tolerance: float, max_work: float) -> float:
        """Sets `weights` and returns the intercept. Raises `NotConverged` once `max_work` is spent."""
        self._rescale(C)
        self._epsilon, self._work_limit = epsilon, self._gram.work + max_work
        while True:
            rise, fall = slopes(self.weights, self._residuals, C, epsilon)
            top, bottom = rise.max(), fall.min()
            gap = top - bottom
            if not np.isfinite(gap):
                raise NotConverged("its numbers overflow")
            if gap <= tolerance:
                is_free = rise == fall
                return float(rise[is_free].mean() if is_free.any() else (top + bottom) / 2)
            if self._is_spent():
                raise NotConverged(f"at its work limit it was {gap:.3g} from optimal, against {tolerance:.3g}")
            self._run_round((rise >= bottom) | (fall <= top), max(tolerance, gap * _ROUND_NARROWING))

    def _is_spent(self) -> bool:
        return self._gram.work > self._work_limit

    def _rescale(self, C: float) -> None:
        """Scale the weights with `C`, so that those at a bound stay there (DeCoste and Wagstaff 2000)."""
        if self._C:
            self.weights = self.weights / self._C * C
            self._residuals = self._y - (self._y - self._residuals) * (C / self._C)
        self._C = C

    def _run_round(self, is_active: np.ndarray, goal: float) -> None:
        active, resting = np.flatnonzero(is_active), np.flatnonzero(~is_active)
        before = self.weights[active]
        weights, residuals = before.copy(), self._residuals[active]
        if len(active) <= BLOCK_ROWS:
            self._solve_block(active, weights, residuals, goal, 100)
        else:
            self._solve_in_blocks(active, weights, residuals, goal)
        self.weights[active], self._residuals[active] = weights, residuals
        if len(resting):
            self._residuals[resting] -= self._effect(resting, active, weights - before)

    def _solve_in_blocks(self, active: Rows, weights: Floats, residuals: Floats, goal: float) -> None:
        block = active[:0]
        while not self._is_spent():
            rise, fall = slopes(weights, residuals, self._C, self._epsilon)
            gap = rise.max() - fall.min()
            if not gap > goal:
                return
            block = _choose_block(rise, fall, block)
            rows, improved = active[block], weights[block]
            self._solve_block(rows, improved, residuals[block], max(goal * _INNER, gap * _BLOCK_NARROWING), _STEPS_PER_BLOCK_ROW)
            residuals -= self._effect(active, rows, improved - weights[block])
            weights[block] = improved

    def _solve_block(self, rows: Rows, weights: Floats, residuals: Floats, goal: float, per: int) -> None:
        K, max_steps = self._gram.block(rows), per * len(rows)
        steps = solve_block(K, weights, residuals, self._C, self._epsilon, goal, max_steps)
        self._gram.work += _BLOCK_OVERHEAD + steps * (30 + 0.3 * len(rows))
        STATS[0] += 1; STATS[1] += steps

    def _effect(self, rows: Rows, columns: Rows, change: Floats) -> Floats:
        moved = np.flatnonzero(change)
        return self._gram.product(rows, columns[moved], change[moved])

STATS = [0, 0]
_INNER = 0.5

def _choose_block(rise: Floats, fall: Floats, previous: Rows) -> Rows:
    """The worst violators on both sides, and free weights of the last block, which stop zigzagging."""
    kept = previous[rise[previous] == fall[previous]]
    if len(kept) > BLOCK_ROWS // 2:
        kept = kept[np.linspace(0, len(kept) - 1, BLOCK_ROWS // 2).astype(np.int64)]
    count = (BLOCK_ROWS - len(kept)) // 2
    chosen = np.zeros(len(rise), dtype=bool)
    chosen[kept] = True
    chosen[np.argpartition(rise, -count)[-count:]] = True
    chosen[np.argpartition(fall, count)[:count]] = True
    return np.flatnonzero(chosen)
