"""The fit for many rows: the coefficients sit on a sample of landmark rows (Nystroem's method).

All the rows count in the loss. It is minimised in the primal, with the tube's edge slightly rounded,
by L-BFGS preconditioned from a sample as in FALKON (Rudi et al. 2017). Memory does not grow with the rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.optimize import minimize

from ordinate.algorithms.svr.gram import kernel_values
from ordinate.algorithms.svr.kernels import as_panels
from ordinate.algorithms.svr.objective import NotConverged, Objective, Solution
from ordinate.arrays import Floats

MAX_LANDMARKS = 2048

_SAMPLE_ROWS = 4 * MAX_LANDMARKS
_CHUNK_VALUES = 1 << 18
_RANK_CUTOFF = 1e-11
# The rounded edge's width, as a share of a typical residual.
_ROUNDING = 0.2
# The fit ends when a step gains less than this share of the loss.
_LEAST_GAIN = 1e-4
_MAX_PASSES = 300


@dataclass(frozen=True)
class _Loss:
    """The mean excess over the tube, plus `penalty / 2` times the squared norm of the function."""

    y: Floats
    weights: Floats
    epsilon: float
    rounding: float
    penalty: float

    def of(self, rows: slice, fitted: Floats) -> tuple[float, Floats]:
        """These rows' summed excess, and its slope at each residual."""
        residuals = self.y[rows] - fitted
        excess = (np.abs(residuals) - self.epsilon) / self.rounding + 0.5
        slopes = excess.clip(0, 1)
        weighted = slopes * self.weights[rows]
        return self.rounding * float(weighted @ (excess - slopes / 2)), np.copysign(weighted, residuals)


class Landmarks:
    """What the targets and candidates of one kernel share.

    A row's features are its kernel values, whitened and centred. Coefficients end with the intercept.
    """

    def __init__(self, spec: Floats, X: Floats, seed: int) -> None:
        self._spec, self._X = spec, X
        self._sample = np.random.RandomState(seed).permutation(len(X))[:_SAMPLE_ROWS]
        self.vectors, self._root = _independent(spec, X[self._sample[:MAX_LANDMARKS]])
        self._panels = as_panels(self.vectors)
        self._features = _divide(self._root, self._values(X[self._sample]).T, transposed=True).T
        self._mean = self._features.mean(axis=0)
        self._features -= self._mean
        self._covariance = self._features.T @ self._features / len(self._sample)

    def solve(self, y: Floats, weights: Floats, objective: Objective) -> Solution:
        C = objective.C * float(weights.mean())
        penalty = 1 / (C * len(y))
        start, spread = self._ridge(y[self._sample], 1 / (C * len(self._sample)))
        loss = _Loss(y, weights / weights.mean(), objective.epsilon, _ROUNDING * spread, penalty)
        factor = self._factor(penalty * spread)

        def coefficients(step: Floats) -> Floats:
            return start + spread * np.append(_divide(factor, step[:-1]), step[-1])

        def evaluate(step: Floats) -> tuple[float, Floats]:
            value, gradient = self._evaluate(loss, coefficients(step))
            return value / spread, np.append(_divide(factor, gradient[:-1], transposed=True), gradient[-1])

        options = {"ftol": _LEAST_GAIN, "gtol": 1e-8, "maxfun": _MAX_PASSES, "maxcor": 30}
        result = minimize(evaluate, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
        if not result.success:
            raise NotConverged(f"it had not settled after {result.nfev} passes over the rows")
        return Solution(*self._expansion(coefficients(result.x)), len(self.vectors))

    def _values(self, rows: Floats) -> Floats:
        values = kernel_values(self._spec, rows, self._panels)
        return values[:, : len(self.vectors)]

    def _factor(self, ridge: float) -> Floats:
        """The root of a least-squares Hessian, which is close to a multiple of the loss's own."""
        diagonal = ridge + _RANK_CUTOFF * self._covariance.diagonal()
        if not np.isfinite(diagonal).all():
            raise NotConverged("its numbers overflow")
        factor: Floats = cholesky(self._covariance + np.diag(diagonal), check_finite=False)
        return factor

    def _ridge(self, y: Floats, penalty: float) -> tuple[Floats, float]:
        """Coefficients to start from, and the size of a typical residual."""
        spread = float(y.std()) or 1.0
        slopes = cho_solve((self._factor(penalty * spread), False), self._features.T @ y / len(y))
        residuals = y - y.mean() - self._features @ slopes
        return np.append(slopes, y.mean()), max(float(np.abs(residuals).mean()), 1e-3 * spread)

    def _expansion(self, coefficients: Floats) -> tuple[Floats, float]:
        slopes = coefficients[:-1]
        return _divide(self._root, slopes), coefficients[-1] - self._mean @ slopes

    def _evaluate(self, loss: _Loss, coefficients: Floats) -> tuple[float, Floats]:
        """The loss and its gradient, in one pass over the rows."""
        beta, intercept = self._expansion(coefficients)
        excess, by_intercept, by_beta = 0.0, 0.0, np.zeros(len(beta))
        row_count, chunk = len(self._X), _CHUNK_VALUES // (len(beta) + 1)
        for start in range(0, row_count, chunk):
            rows = slice(start, start + chunk)
            values = self._values(self._X[rows])
            part, derivatives = loss.of(rows, intercept + values @ beta)
            excess += part
            by_intercept += derivatives.sum()
            by_beta += derivatives @ values
        by_slopes = _divide(self._root, by_beta, transposed=True) - by_intercept * self._mean
        slopes = coefficients[:-1]
        gradient = np.append(loss.penalty * slopes - by_slopes / row_count, -by_intercept / row_count)
        return excess / row_count + loss.penalty * float(slopes @ slopes) / 2, gradient


def _independent(spec: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """The vectors that add to the span of the others, and the Cholesky root of their kernel matrix."""
    K = kernel_values(spec, vectors, as_panels(vectors))[:, : len(vectors)]
    if not np.isfinite(K).all():
        raise NotConverged("its numbers overflow")
    root, order, rank, _ = lapack.dpstrf(K, tol=_RANK_CUTOFF * K.diagonal().max(initial=0))
    return vectors[order[:rank] - 1], np.asfortranarray(root[:rank, :rank])


def _divide(upper: Floats, values: Floats, *, transposed: bool = False) -> Floats:
    result: Floats = solve_triangular(upper, values, trans=int(transposed), check_finite=False)
    return result
