"""Two-level SMO, as in ThunderSVM (Wen et al. 2018): solve a block of the worst rows, update, repeat."""

from dataclasses import dataclass

import numpy as np

from ordinate.algorithms.svr.gram import Computed
from ordinate.algorithms.svr.smo import BARRED, BLOCK_ROWS, Rows, slopes, solve_block
from ordinate.arrays import Floats

_BLOCK_NARROWING = 0.1
# A block among many is not worth polishing: the next one disturbs it.
_STEPS_PER_ROW, _STEPS_PER_ROW_ALONE = 10, 100
_BLOCK_WORK, _STEP_WORK, _STEP_WORK_PER_ROW = 1e5, 50, 0.3


@dataclass
class Subproblem:
    """The dual problem over `rows`, with every other weight held still."""

    source: Computed
    rows: Rows
    weights: Floats
    residuals: Floats
    C: float
    epsilon: float

    def improve(self, goal: float) -> None:
        """Update `weights` and `residuals` in place, towards a gap of `goal`."""
        if len(self.rows) <= BLOCK_ROWS:
            self._solve(self.rows, self.weights, self.residuals, goal, _STEPS_PER_ROW_ALONE)
            return
        moved, places = self.rows[:0], self.source.rows.searchsorted(self.rows)
        while not self.source.meter.is_spent:
            rise, fall = slopes(self.weights, self.residuals, self.C, self.epsilon)
            gap = rise.max() - fall.min()
            if not gap > goal:
                return
            moved = self._advance(
                _choose_block(rise, fall, moved), places, max(goal / 2, gap * _BLOCK_NARROWING)
            )

    def _advance(self, block: Rows, places: Rows, goal: float) -> Rows:
        """Solve one block; returns the weights that moved, farthest first."""
        improved = self.weights[block]
        self._solve(self.rows[block], improved, self.residuals[block], goal, _STEPS_PER_ROW)
        change = improved - self.weights[block]
        moved, change = block[change != 0], change[change != 0]
        self.weights[block] = improved
        self.residuals -= self.source.product(self.rows[moved], change)[places]
        farthest_first: Rows = moved[np.argsort(-np.abs(change), kind="stable")]
        return farthest_first

    def _solve(self, rows: Rows, weights: Floats, residuals: Floats, goal: float, steps_per_row: int) -> None:
        K = self.source.block(rows)
        steps = solve_block(K, weights, residuals, self.C, self.epsilon, goal, steps_per_row * len(rows))
        self.source.meter.work += _BLOCK_WORK + steps * (_STEP_WORK + _STEP_WORK_PER_ROW * len(rows))


def _choose_block(rise: Floats, fall: Floats, moved: Rows) -> Rows:
    """The free weights that just moved most, without which blocks zigzag, then the worst on each side."""
    kept = moved[rise[moved] == fall[moved]][: BLOCK_ROWS // 2]
    rise[kept], fall[kept] = -BARRED, BARRED
    count = (BLOCK_ROWS - len(kept)) // 2
    chosen = np.zeros(len(rise), dtype=bool)
    chosen[kept] = chosen[_smallest(-rise, count)] = chosen[_smallest(fall, count)] = True
    return np.flatnonzero(chosen)


def _smallest(values: Floats, count: int) -> Rows:
    """Ties go to the earlier rows; `argpartition` breaks them differently on different processors."""
    bar = np.partition(values, count)[count]
    below = np.flatnonzero(values < bar)
    return np.append(below, np.flatnonzero(values == bar)[: count - len(below)])
