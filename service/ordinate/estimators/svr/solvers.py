"""The choice between the exact fit and the landmark fit, behind one interface."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ordinate.estimators.base import Floats
from ordinate.estimators.svr.dual import Dual
from ordinate.estimators.svr.gram import gram_of
from ordinate.estimators.svr.kernels import value_cost
from ordinate.estimators.svr.landmarks import Landmarks

MAX_EXACT_ROWS = 50_000
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Goal:
    """What to solve for. `effort` is the share of the usual work limit that it may spend."""

    C: float
    epsilon: float
    tolerance: float = TOLERANCE
    effort: float = 1.0


class Solver(Protocol):
    """Solves for the columns of one `y` under one kernel, sharing what it can between calls."""

    vectors: Floats

    def solve(self, target: int, goal: Goal) -> tuple[Floats, float]:
        """The weights of `vectors`, and the intercept. Raises `NotConverged`."""


def solver_for(spec: Floats, X: Floats, y: Floats, seed: int) -> Solver:
    return _ExactSolver(spec, X, y) if len(X) <= MAX_EXACT_ROWS else _LandmarkSolver(spec, X, y, seed)


def work_limit(row_count: int, term_count: int) -> float:
    """A few seconds, and the cost of computing the whole kernel matrix a few hundred times."""
    return 3e9 + 300 * row_count**2 * value_cost(term_count)


class _ExactSolver:
    def __init__(self, spec: Floats, X: Floats, y: Floats) -> None:
        self.vectors = X
        gram = gram_of(spec, X)
        self._duals = [Dual(gram, column) for column in np.ascontiguousarray(y.T)]

    def solve(self, target: int, goal: Goal) -> tuple[Floats, float]:
        dual, max_work = self._duals[target], goal.effort * work_limit(*self.vectors.shape)
        intercept = dual.solve(goal.C, goal.epsilon, goal.tolerance, max_work)
        return dual.weights.copy(), intercept


class _LandmarkSolver:
    def __init__(self, spec: Floats, X: Floats, y: Floats, seed: int) -> None:
        self._landmarks, self._y = Landmarks(spec, X, seed), y
        self.vectors = self._landmarks.vectors

    def solve(self, target: int, goal: Goal) -> tuple[Floats, float]:
        return self._landmarks.solve(np.ascontiguousarray(self._y[:, target]), goal.C, goal.epsilon)
