"""The linear kernel by Mehrotra's predictor-corrector interior-point method (Ferris and Munson 2002).

It takes a few dozen least-squares solves whatever `C` is and whatever units the columns have, where
the steps of SMO grow with both. Arrays of shape `(2, rows)` hold the tube's upper side, then its lower.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ordinate.algorithms.svr.objective import NotConverged, Objective, Solution
from ordinate.arrays import Floats

_SIDES = np.array([[1.0], [-1.0]])
_RELATIVE_GAP = 1e-9
_USUAL_STEPS, _MAX_STEPS = 20, 200
_SHARE_OF_WAY_TO_BOUND = 0.99
_JITTER = 1e-13
_CHUNK_ROWS = 4096


class _Point(NamedTuple):
    """At the optimum `alpha * slack` and `c_minus_alpha * xi` are zero."""

    coefficients: Floats  # The slopes, then the intercept.
    alpha: Floats  # The dual variables.
    c_minus_alpha: Floats
    slack: Floats  # From a row to the tube's edge, inside it.
    xi: Floats  # The same, outside it.

    def gap(self) -> float:
        return float(np.vdot(self.alpha, self.slack) + np.vdot(self.c_minus_alpha, self.xi))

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


def solve_interior(X: Floats, y: Floats, weights: Floats, objective: Objective) -> Solution:
    """The solution's coefficients are the slopes. `y` is centred."""
    spread = float(np.abs(y).mean()) or 1.0
    C = objective.C * weights
    outside, half = _SIDES * y - objective.epsilon, np.tile(C / 2, (2, 1))
    point = _Point(
        np.zeros(X.shape[1] + 1), half, half, spread - outside.clip(max=0), spread + outside.clip(0)
    )
    for _ in range(_MAX_STEPS):
        if _is_optimal(X, point, C, spread):
            relative = point.alpha / weights
            supporting = (relative / relative.max() > point.slack / spread).any(axis=0)
            return Solution(point.coefficients[:-1], float(point.coefficients[-1]), int(supporting.sum()))
        try:
            point = _advance(X, point)
        except LinAlgError:
            break
    raise NotConverged("its numbers are so large that rounding swamps the target")


def _is_optimal(X: Floats, point: _Point, C: Floats, spread: float) -> bool:
    slopes = point.coefficients[:-1]
    primal = slopes @ slopes / 2 + (point.xi @ C).sum() + C.mean() * _RELATIVE_GAP * spread
    mismatch = (point.alpha[0] - point.alpha[1]) @ X - slopes
    return bool(point.gap() + mismatch @ mismatch / 2 <= _RELATIVE_GAP * primal < np.inf)


def _advance(X: Floats, point: _Point) -> _Point:
    diagonal = 1 / (point.slack / point.alpha + point.xi / point.c_minus_alpha)
    factor = cho_factor(_hessian(X, diagonal.sum(axis=0)), check_finite=False)

    def newton(inner: Floats, outer: Floats) -> _Point:
        """The step that changes `alpha * slack` by `inner`, and `c_minus_alpha * xi` by `outer`."""
        shift = inner / point.alpha - outer / point.c_minus_alpha
        beta = np.subtract(*(point.alpha + diagonal * shift))
        right = np.append(beta @ X - point.coefficients[:-1], beta.sum())
        coefficients = cho_solve(factor, right, check_finite=False)
        fitted_change = _SIDES * (X @ coefficients[:-1] + coefficients[-1])
        alpha = diagonal * (shift - fitted_change)
        xi = (outer + point.xi * alpha) / point.c_minus_alpha
        return _Point(coefficients, alpha, -alpha, xi + fitted_change, xi)

    inner, outer, gap = -point.alpha * point.slack, -point.c_minus_alpha * point.xi, point.gap()
    trial = newton(inner, outer)
    centre = (point.towards(trial, 1.0).gap() / gap) ** 3 * gap / (2 * inner.size)
    step = newton(inner + centre - trial.alpha * trial.slack, outer + centre - trial.c_minus_alpha * trial.xi)
    return point.towards(step, _SHARE_OF_WAY_TO_BOUND)


def _hessian(X: Floats, diagonal: Floats) -> Floats:
    hessian, roots = np.diag(np.append(np.ones(X.shape[1]), 0.0)), np.sqrt(diagonal)[:, np.newaxis]
    for start in range(0, len(X), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        weighted = np.hstack([X[rows] * roots[rows], roots[rows]])
        hessian += weighted.T @ weighted
    # Collinear columns would otherwise leave it singular to within rounding.
    hessian[np.diag_indices_from(hessian)] *= 1 + _JITTER
    if not np.isfinite(hessian).all():
        raise LinAlgError
    return hessian
