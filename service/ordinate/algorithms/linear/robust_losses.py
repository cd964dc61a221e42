"""Least absolute error and least largest error, as dual linear programmes for HiGHS.

`U` has orthogonal columns of mean square 1. Each round solves for a correction, on rescaled residuals and
on only the rows that can matter, until no other row contradicts the result: so it is the exact optimum.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from ordinate.algorithms.base import FitFailed
from ordinate.arrays import Floats

_MAX_ROUNDS = 60
# Residuals that span more than this are beyond the solver's tolerances.
_LARGEST_COST = 1e6
_ROUNDING = 1e-13
_BAND_TOLERANCE = 1e-9
_INFEASIBLE = 2


def least_absolute(U: Floats, y: Floats) -> Floats:
    """Rows far from a rough fit are held to their side of it (Portnoy and Koenker 1997)."""
    weights = _rough_median_fit(U, y)
    size = round(4 * np.sqrt(U.size)) + 200
    leverage = np.sqrt(np.einsum("ij,ij->i", U, U)) + _ROUNDING
    residuals, free = y - U @ weights, np.zeros(len(y), dtype=bool)
    for _ in range(_MAX_ROUNDS):
        noise = _noise(y, weights)
        if (np.abs(residuals) <= noise).all():
            return weights
        free |= _least(np.abs(residuals) / leverage, size)
        scale, sides = _typical(residuals[free], noise[free]), np.where(free, 0, np.sign(residuals))
        costs = np.clip(residuals / scale, -_LARGEST_COST, _LARGEST_COST)
        result = _solve(-costs[free], U[free].T, -sides @ U, bounds=(-1, 1))
        if result.status == _INFEASIBLE:
            size *= 2
            continue
        weights -= scale * result.eqlin.marginals
        residuals = y - U @ weights
        held = np.where(np.abs(costs) < _LARGEST_COST, sides, np.sign(costs))
        crossed = held * residuals < -noise
        if not crossed.any() and _typical(residuals[free], noise[free]) > scale / 100:
            return weights
        free |= _least(np.where(crossed, 0, 1), size) & crossed
    raise _unsolved("it did not settle")


def least_largest(U: Floats, y: Floats) -> Floats:
    """The narrowest band. Rows join the programme as they are found outside it."""
    rows, width = U.shape
    weights: Floats = U.T @ y / rows
    used = np.zeros(rows, dtype=bool)
    for _ in range(_MAX_ROUNDS):
        residuals = y - U @ weights
        scale = np.abs(residuals).max()
        half_width = np.abs(residuals[used]).max(initial=0) * (1 + _BAND_TOLERANCE)
        if (np.abs(residuals) <= half_width + _noise(y, weights)).all():
            return weights
        used |= _least(np.where(used, np.inf, -np.abs(residuals)), 200 + 10 * width)
        signed, costs = np.vstack([U[used], -U[used]]), np.append(residuals[used], -residuals[used]) / scale
        result = _solve(-costs, np.vstack([signed.T, np.ones(len(costs))]), np.eye(width + 1)[-1], (0, None))
        weights -= scale * result.eqlin.marginals[:-1]
    raise _unsolved("it did not settle")


def _rough_median_fit(U: Floats, y: Floats) -> Floats:
    """A few steps of reweighted least squares."""
    weights: Floats = U.T @ y / len(y)
    for _ in range(12):
        residuals = y - U @ weights
        distances = np.abs(residuals)
        if (floor := 0.02 * np.median(distances)) == 0:
            break
        weighted = U.T * (floor / np.maximum(distances, floor))
        weights = weights + np.linalg.lstsq(weighted @ U, weighted @ residuals)[0]
    return weights


def _least(values: NDArray[Any], count: int) -> NDArray[np.bool_]:
    chosen = np.zeros(len(values), dtype=bool)
    chosen[np.argpartition(values, min(count, len(values) - 1))[:count]] = True
    return chosen


def _noise(y: Floats, weights: Floats) -> Floats:
    """How far rounding alone can take each residual from zero."""
    return _ROUNDING * (np.abs(y) + float(np.linalg.norm(weights)))


def _typical(residuals: Floats, noise: Floats) -> float:
    real = np.abs(residuals)[np.abs(residuals) > noise]
    return float(np.median(real)) if len(real) else 1.0


def _solve(costs: Floats, A: Floats, b: Floats, bounds: tuple[float, float | None]) -> Any:
    result = linprog(costs, A_eq=A, b_eq=b, bounds=bounds, method="highs-ipm", options={"presolve": False})
    if not result.success and result.status != _INFEASIBLE:
        raise _unsolved(result.message)
    return result


def _unsolved(cause: str) -> FitFailed:
    return FitFailed(f"The linear programme was not solved: {cause}. Use fewer terms, or loss=squared.")
