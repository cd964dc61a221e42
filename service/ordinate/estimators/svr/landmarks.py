"""The fit for many rows: the weights sit on a sample of landmark rows (Nystroem's method).

All the rows count in the loss. It is minimised in the primal, with the tube's edge slightly rounded,
by L-BFGS preconditioned from a sample as in FALKON (Rudi et al. 2017). Memory does not grow with the rows.
"""

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular
from scipy.optimize import minimize

from ordinate.estimators.base import Floats
from ordinate.estimators.svr.dual import NotConverged
from ordinate.estimators.svr.kernels import LINEAR, as_panels, kernel_values

LANDMARK_COUNT = 1024

_SAMPLE_ROWS = 8192
_CHUNK_VALUES = 1 << 17
_RANK_CUTOFF = 1e-12
# The rounded edge's width, as a share of a typical residual.
_ROUNDING = 0.1
_RELATIVE_GAIN = 1e-4
_MAX_PASSES = 200


class Landmarks:
    """What the targets and candidates that share a kernel have in common."""

    def __init__(self, spec: Floats, X: Floats, seed: int) -> None:
        self._spec, self._X = spec, X
        self._sample = np.random.RandomState(seed).permutation(len(X))[:_SAMPLE_ROWS]
        # Unit vectors span a linear kernel exactly.
        self.vectors = np.eye(X.shape[1]) if spec[0] == LINEAR else X[self._sample[:LANDMARK_COUNT]]
        self._panels = as_panels(self.vectors)
        self._basis = _whitening(self._values(self.vectors))
        features = self._values(X[self._sample]) @ self._basis
        self._mean = features.mean(axis=0)
        self._features = features - self._mean
        self._covariance = self._features.T @ self._features / len(features)

    def solve(self, y: Floats, C: float, epsilon: float) -> tuple[Floats, float]:
        """The weights of `vectors`, and the intercept."""
        penalty = 1 / (C * len(y))
        start, spread = self._ridge(y[self._sample], penalty)
        factor = self._factor(penalty * spread)

        def coefficients(step: Floats) -> Floats:
            return start + spread * np.append(solve_triangular(factor, step[:-1]), step[-1])

        def objective(step: Floats) -> tuple[float, Floats]:
            value, gradient = self._objective(coefficients(step), y, penalty, epsilon, _ROUNDING * spread)
            return value / spread, np.append(solve_triangular(factor, gradient[:-1], trans="T"), gradient[-1])

        options = {"ftol": _RELATIVE_GAIN, "gtol": 0.0, "maxfun": _MAX_PASSES, "maxcor": 30}
        result = minimize(objective, np.zeros(len(start)), jac=True, method="L-BFGS-B", options=options)
        STATS.append(result.nfev)
        if not result.success:
            raise NotConverged(f"it was not settled after {result.nfev} passes over the rows")
        return self._expansion(coefficients(result.x))

    def _values(self, rows: Floats) -> Floats:
        return kernel_values(self._spec, rows, self._panels)[:, : len(self.vectors)]

    def _factor(self, ridge: float) -> Floats:
        floor = _RANK_CUTOFF * np.trace(self._covariance)
        factor: Floats = cholesky(self._covariance + (ridge + floor) * np.eye(len(self._mean)))
        return factor

    def _ridge(self, y: Floats, penalty: float) -> tuple[Floats, float]:
        """Coefficients to start from, and the size of a typical residual."""
        spread = float(y.std()) or 1.0
        factor = self._factor(penalty * spread)
        slopes = solve_triangular(factor, solve_triangular(factor, self._features.T @ y / len(y), trans="T"))
        residuals = y - y.mean() - self._features @ slopes
        return np.append(slopes, y.mean()), max(float(np.abs(residuals).mean()), 1e-3 * spread)

    def _expansion(self, coefficients: Floats) -> tuple[Floats, float]:
        slopes = coefficients[:-1]
        return self._basis @ slopes, coefficients[-1] - self._mean @ slopes

    def _objective(
        self, coefficients: Floats, y: Floats, penalty: float, epsilon: float, rounding: float
    ) -> tuple[float, Floats]:
        """The mean loss plus the penalty, and its gradient, in one pass over the rows."""
        weights, intercept = self._expansion(coefficients)
        loss, pull, weight_pull = 0.0, 0.0, np.zeros(len(weights))
        chunk = _CHUNK_VALUES // len(weights) + 1
        for start in range(0, len(y), chunk):
            values = self._values(self._X[start : start + chunk])
            residuals = y[start : start + chunk] - intercept - values @ weights
            excess = (np.abs(residuals) - epsilon) / rounding + 0.5
            slope = excess.clip(0, 1)
            loss += rounding * (slope @ (excess - slope / 2))
            slope = np.copysign(slope, residuals)
            pull += slope.sum()
            weight_pull += slope @ values
        slopes = coefficients[:-1]
        gradient = penalty * slopes - (weight_pull @ self._basis - pull * self._mean) / len(y)
        return loss / len(y) + penalty * (slopes @ slopes) / 2, np.append(gradient, -pull / len(y))

STATS = []

def _whitening(K: Floats) -> Floats:
    """Maps kernel values to features whose dot products are the kernel's."""
    if not np.isfinite(K).all():
        raise NotConverged("its numbers overflow")
    eigenvalues, eigenvectors = eigh(K, driver="evd")
    kept = eigenvalues > _RANK_CUTOFF * np.abs(eigenvalues).max()
    basis: Floats = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
    return basis
