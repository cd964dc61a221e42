"""Quantile regression and least largest error, as dual linear programmes for HiGHS.

`U` has orthogonal columns of mean square 1, and `weights` have a mean of 1. Each round solves for a
correction to the coefficients `beta`, on rescaled residuals and on only the rows that can matter, until no
other row contradicts the result: so it is the exact optimum.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from ordinate.algorithms.base import FitFailed
from ordinate.arrays import Floats, Mask

_MAX_ROUNDS = 60
# Residuals that span more than this are beyond the solver's tolerances.
_LARGEST_COST = 1e6
_ROUNDING = 1e-13
_BAND_TOLERANCE = 1e-9
_INFEASIBLE = 2


def least_pinball(U: Floats, y: Floats, weights: Floats, quantile: float) -> Floats:
    """Rows far from a rough fit are held to their side of it (Portnoy and Koenker 1997)."""
    beta = _rough_quantile_fit(U, y, weights, quantile)
    size = round(4 * np.sqrt(U.size)) + 200
    leverage = np.sqrt(np.einsum("ij,ij->i", U, U)) + _ROUNDING
    residuals, free = y - U @ beta, np.zeros(len(y), dtype=bool)
    for _ in range(_MAX_ROUNDS):
        noise = _noise(y, beta)
        if (np.abs(residuals) <= noise).all():
            return beta
        free |= _smallest(np.abs(residuals) / leverage, size)
        scale, sides = _typical_size(residuals[free], noise[free]), np.where(free, 0, np.sign(residuals))
        costs = np.clip(residuals / scale, -_LARGEST_COST, _LARGEST_COST)
        # A row pulls the fit up or down by at most the slope of the loss on that side.
        down, up = 2 * quantile - 2, 2 * quantile
        pulls = weights * np.select([sides < 0, sides > 0], [down, up])
        result = _solve(-costs[free], U[free].T, -pulls @ U, np.outer(weights[free], (down, up)))
        if result.status == _INFEASIBLE:
            size *= 2
            continue
        beta -= scale * result.eqlin.marginals
        residuals = y - U @ beta
        held = np.where(np.abs(costs) < _LARGEST_COST, sides, np.sign(costs))
        crossed = held * residuals < -noise
        if not crossed.any() and _typical_size(residuals[free], noise[free]) > scale / 100:
            return beta
        free |= _smallest(np.where(crossed, 0, 1), size) & crossed
    raise _unsolved("it did not settle")


def minimax(U: Floats, y: Floats) -> Floats:
    """The narrowest band. Rows join the programme as they are found outside it."""
    rows, width = U.shape
    beta: Floats = U.T @ y / rows
    used = np.zeros(rows, dtype=bool)
    for _ in range(_MAX_ROUNDS):
        residuals = y - U @ beta
        scale = np.abs(residuals).max()
        half_width = np.abs(residuals[used]).max(initial=0) * (1 + _BAND_TOLERANCE)
        if (np.abs(residuals) <= half_width + _noise(y, beta)).all():
            return beta
        used |= _smallest(np.where(used, np.inf, -np.abs(residuals)), 200 + 10 * width)
        signed, costs = np.vstack([U[used], -U[used]]), np.append(residuals[used], -residuals[used]) / scale
        result = _solve(-costs, np.vstack([signed.T, np.ones(len(costs))]), np.eye(width + 1)[-1], (0, None))
        beta -= scale * result.eqlin.marginals[:-1]
    raise _unsolved("it did not settle")


def _rough_quantile_fit(U: Floats, y: Floats, weights: Floats, quantile: float) -> Floats:
    """A few steps of reweighted least squares."""
    beta: Floats = U.T @ (weights * y) / len(y)
    for _ in range(12 if quantile == 0.5 else 30):
        residuals = y - U @ beta
        distances = np.abs(residuals)
        if (floor := 0.02 * np.median(distances)) == 0:
            break
        slopes = weights * np.where(residuals > 0, quantile, 1 - quantile)
        weighted = U.T * (slopes * floor / np.maximum(distances, floor))
        beta = beta + np.linalg.lstsq(weighted @ U, weighted @ residuals)[0]
    return beta


def _smallest(values: NDArray[Any], count: int) -> Mask:
    chosen = np.zeros(len(values), dtype=bool)
    chosen[np.argpartition(values, min(count, len(values) - 1))[:count]] = True
    return chosen


def _noise(y: Floats, beta: Floats) -> Floats:
    """How far rounding alone can take each residual from zero."""
    return _ROUNDING * (np.abs(y) + float(np.linalg.norm(beta)))


def _typical_size(residuals: Floats, noise: Floats) -> float:
    real = np.abs(residuals)[np.abs(residuals) > noise]
    return float(np.median(real)) if len(real) else 1.0


def _solve(costs: Floats, A: Floats, b: Floats, bounds: Floats | tuple[float, None]) -> Any:
    result = linprog(costs, A_eq=A, b_eq=b, bounds=bounds, method="highs-ipm", options={"presolve": False})
    if not result.success and result.status != _INFEASIBLE:
        raise _unsolved(result.message)
    return result


def _unsolved(cause: str) -> FitFailed:
    return FitFailed(f"The linear programme was not solved: {cause}. Use fewer terms, or loss=squared.")
