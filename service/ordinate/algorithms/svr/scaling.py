"""A problem in the units that the solvers work in."""

import numpy as np

from ordinate.algorithms.base import FitFailed, FitProblem
from ordinate.algorithms.standardise import Scaling
from ordinate.algorithms.svr.relevance import relevance
from ordinate.arrays import Floats

# Indicators and calendar cycles have no unit. Standardised, a rare level would dwarf every number.
_UNITLESS_KINDS = ("cycle", "level", "missing")


class ScaledProblem:
    """The targets are always centred: the intercept absorbs the mean, and the residuals keep their digits.

    For the same reason `centre` centres every term, which only a linear kernel needs and allows.
    """

    def __init__(
        self, problem: FitProblem, scale: bool, centre: bool = False, by_relevance: bool = False
    ) -> None:
        inputs, outputs = (Scaling.learn(values, problem.weights) for values in (problem.X, problem.y))
        has_unit = np.array([term.kind not in _UNITLESS_KINDS for term in problem.terms], dtype=bool)
        chosen = inputs.only(has_unit & scale)
        if by_relevance and problem.terms:
            # The squares have a mean of 1, as those of standardised terms do.
            stretch = relevance(problem)
            chosen = Scaling(inputs.mean, inputs.scale / stretch * np.sqrt(np.mean(stretch**2)))
        self.inputs = Scaling(inputs.mean, chosen.scale) if centre else chosen
        self.outputs = outputs if scale else Scaling(outputs.mean, np.ones_like(outputs.scale))
        self.X, self.y = self.inputs.apply(problem.X), self.outputs.apply(problem.y)
        self.weights = problem.row_weights
        self.average_row: Floats = inputs.mean
        self._spreads = outputs.scale / self.outputs.scale

    def tolerance(self, usual: float, target: int) -> float:
        """`usual`, unless it would be coarse for a tiny target or below the rounding of a huge one."""
        spread = float(self._spreads[target])
        return max(usual * min(spread, 1.0), 1e-10 * spread)

    def gamma(self, given: float | str) -> float:
        """`scale` and `auto` as scikit-learn defines them."""
        if not isinstance(given, str):
            return given
        variance = self._variance() if given == "scale" and self.X.size else 1.0
        gamma = float(1 / (max(self.X.shape[1], 1) * variance)) if variance else 1.0
        if not 0 < gamma < np.inf:
            raise FitFailed("The features are too large or too small for `gamma=scale`. Keep `scale` on.")
        return gamma

    def _variance(self) -> np.float64:
        shares = self.weights / (self.weights.sum() * self.X.shape[1])
        deviations = self.X - (shares @ self.X).sum()
        return np.float64(shares @ np.einsum("ij,ij->i", deviations, deviations))
