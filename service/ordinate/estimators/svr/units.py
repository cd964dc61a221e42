"""The units in which an SVR is fitted."""

from typing import Any

import numpy as np

from ordinate.estimators.base import Problem
from ordinate.estimators.standardise import Scaling
from ordinate.estimators.svr.estimator import SupportVectorRegressor
from ordinate.estimators.svr.solvers import TOLERANCE

# Indicators and calendar cycles have no unit. Standardised, a rare level would dwarf every number.
_SCALED_KINDS = ("number", "elapsed")


class Scaled:
    """A problem as the solver sees it, under one candidate's `scale`."""

    def __init__(self, problem: Problem, scale: bool) -> None:
        inputs, outputs = Scaling.learn(problem.X), Scaling.learn(problem.y)
        self.average_row = inputs.mean
        self.inputs = inputs.only(np.array([scale and term.kind in _SCALED_KINDS for term in problem.terms]))
        # The intercept absorbs the mean, which would otherwise cost the residuals their digits.
        self.outputs = outputs if scale else Scaling(outputs.mean, np.ones_like(outputs.scale))
        self.X, self.y = self.inputs.apply(problem.X), self.outputs.apply(problem.y)
        self._seed = problem.seed
        self._tolerance = _tolerance(outputs.scale / self.outputs.scale)

    def estimator(self, params: dict[str, Any]) -> SupportVectorRegressor:
        own = {name: value for name, value in params.items() if name != "scale"}
        return SupportVectorRegressor(**own, tol=self._tolerance, random_state=self._seed)


def _tolerance(spreads: np.ndarray) -> float:
    """libsvm's, unless it would be coarse for a tiny target or below the rounding of a huge one."""
    return float(max(TOLERANCE * min(1.0, spreads.min()), 1e-10 * spreads.max()))
