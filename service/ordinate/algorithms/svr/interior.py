"""The linear kernel by Mehrotra's predictor-corrector interior-point method (Ferris and Munson 2002).

It takes a few dozen least-squares solves whatever `C` is and whatever units the columns have, where
the steps of SMO grow with both. Arrays of shape `(2, rows)` hold the tube's upper side, then its lower.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ordinate.algorithms.svr.goal import Goal, NotConverged, Solution
from ordinate.arrays import Floats

_SIDES = np.array([[1.0], [-1.0]])
_RELATIVE_GAP = 1e-9
_USUAL_STEPS, _MAX_STEPS = 20, 200
_SHARE_OF_WAY_TO_BOUND = 0.99
_JITTER = 1e-13
_CHUNK_ROWS = 4096


class _Point(NamedTuple):
    """At the optimum `pull * room` and `spare * excess` are zero. `pull + spare` is always `C`."""

    coefficients: Floats  # The slopes, then the intercept.
    pull: Floats  # The dual variables.
    spare: Floats
    room: Floats  # From a row to the tube's edge, inside it.
    excess: Floats  # The same, outside it.

    def gap(self) -> float:
        return float(np.vdot(self.pull, self.room) + np.vdot(self.spare, self.excess))

    def towards(self, step: "_Point", share: float) -> "_Point":
        """A full step, or `share` of the way to the first bound."""
        steepest = max(-(change / value).min() for value, change in zip(self[1:], step[1:], strict=True))
        length = share / max(steepest, share)
        return _Point(*(value + length * change for value, change in zip(self, step, strict=True)))


def interior_work(row_count: int, term_count: int) -> float:
    """Roughly the nanoseconds that `solve_interior` takes."""
    return _USUAL_STEPS * (
        1e5 + row_count * (70 + 3 * term_count) + (row_count + term_count) * term_count**2 / 30
    )


def solve_interior(X: Floats, y: Floats, goal: Goal) -> Solution:
    """The solution's weights are the slopes. `y` is centred."""
    spread = float(np.abs(y).mean()) or 1.0
    outside, half = _SIDES * y - goal.epsilon, np.full((2, len(y)), goal.C / 2)
    point = _Point(
        np.zeros(X.shape[1] + 1), half, half, spread - outside.clip(max=0), spread + outside.clip(0)
    )
    for _ in range(_MAX_STEPS):
        if _is_optimal(X, point, goal.C, spread):
            supporting = (point.pull / point.pull.max() > point.room / spread).any(axis=0)
            return Solution(point.coefficients[:-1], float(point.coefficients[-1]), int(supporting.sum()))
        try:
            point = _advance(X, point)
        except LinAlgError:
            break
    raise NotConverged("its numbers are so large that rounding swamps the target")


def _is_optimal(X: Floats, point: _Point, C: float, spread: float) -> bool:
    slopes = point.coefficients[:-1]
    objective = slopes @ slopes / 2 + C * (point.excess.sum() + _RELATIVE_GAP * spread)
    mismatch = (point.pull[0] - point.pull[1]) @ X - slopes
    return bool(point.gap() + mismatch @ mismatch / 2 <= _RELATIVE_GAP * objective < np.inf)


def _advance(X: Floats, point: _Point) -> _Point:
    stiffness = 1 / (point.room / point.pull + point.excess / point.spare)
    factor = cho_factor(_hessian(X, stiffness.sum(axis=0)), check_finite=False)

    def newton(inner: Floats, outer: Floats) -> _Point:
        """The step that changes `pull * room` by `inner`, and `spare * excess` by `outer`."""
        drive = inner / point.pull - outer / point.spare
        force = np.subtract(*(point.pull + stiffness * drive))
        right = np.append(force @ X - point.coefficients[:-1], force.sum())
        coefficients = cho_solve(factor, right, check_finite=False)
        lift = _SIDES * (X @ coefficients[:-1] + coefficients[-1])
        pull = stiffness * (drive - lift)
        excess = (outer + point.excess * pull) / point.spare
        return _Point(coefficients, pull, -pull, excess + lift, excess)

    inner, outer, gap = -point.pull * point.room, -point.spare * point.excess, point.gap()
    trial = newton(inner, outer)
    centre = (point.towards(trial, 1.0).gap() / gap) ** 3 * gap / (2 * inner.size)
    step = newton(inner + centre - trial.pull * trial.room, outer + centre - trial.spare * trial.excess)
    return point.towards(step, _SHARE_OF_WAY_TO_BOUND)


def _hessian(X: Floats, stiffness: Floats) -> Floats:
    hessian, roots = np.diag(np.append(np.ones(X.shape[1]), 0.0)), np.sqrt(stiffness)[:, np.newaxis]
    for start in range(0, len(X), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        weighted = np.hstack([X[rows] * roots[rows], roots[rows]])
        hessian += weighted.T @ weighted
    # Collinear columns would otherwise leave it singular to within rounding.
    hessian[np.diag_indices_from(hessian)] *= 1 + _JITTER
    if not np.isfinite(hessian).all():
        raise LinAlgError
    return hessian
