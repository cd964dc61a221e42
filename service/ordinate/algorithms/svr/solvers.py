"""Which solver fits which problem. Each solves for one target at a time, and raises `FitFailed`."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ordinate.algorithms.svr.exact_solver import DualProblem
from ordinate.algorithms.svr.gram import Gram
from ordinate.algorithms.svr.interior_point import interior_work, solve_interior
from ordinate.algorithms.svr.kernels import LINEAR
from ordinate.algorithms.svr.landmarks import Landmarks
from ordinate.algorithms.svr.objective import NotConverged, Objective, Solution
from ordinate.algorithms.svr.scaling import ScaledProblem
from ordinate.arrays import Floats

MAX_EXACT_ROWS = 50_000


class Solver(ABC):
    """Shares kernel values among its calls, and starts from a target's last solution where that helps."""

    vectors: Floats

    @abstractmethod
    def solve(self, target: int, objective: Objective) -> Solution: ...

    def expansion(self, solutions: list[Solution]) -> tuple[Floats, Floats]:
        """The vectors that these solutions use, and their coefficients, `(solutions, vectors)`."""
        coefficients = np.array([solution.coefficients for solution in solutions])
        used = coefficients.any(axis=0)
        return self.vectors if used.all() else self.vectors[used], coefficients[:, used]


class ExactSolver(Solver):
    def __init__(self, spec: Floats, X: Floats, targets: Floats, weights: Floats) -> None:
        self.vectors, gram = X, Gram(spec, X)
        self._duals = [DualProblem(gram, y, weights) for y in targets]

    def solve(self, target: int, objective: Objective) -> Solution:
        return self._duals[target].solve(objective)


class LinearSolver(ExactSolver):
    """SMO for as long as the interior-point method would take, then that method. It solves for slopes."""

    def __init__(self, spec: Floats, X: Floats, targets: Floats, weights: Floats) -> None:
        super().__init__(spec, X, targets, weights)
        self._targets, self._weights = targets, weights

    def solve(self, target: int, objective: Objective) -> Solution:
        work = interior_work(*self.vectors.shape)
        if work > objective.max_work:
            return self._by_smo(target, objective)
        if len(self.vectors) <= MAX_EXACT_ROWS:
            with suppress(NotConverged):
                return self._by_smo(target, replace(objective, max_work=work))
        return solve_interior(self.vectors, self._targets[target], self._weights, objective)

    def expansion(self, solutions: list[Solution]) -> tuple[Floats, Floats]:
        return np.array([solution.coefficients for solution in solutions]), np.eye(len(solutions))

    def _by_smo(self, target: int, objective: Objective) -> Solution:
        solution = super().solve(target, objective)
        return solution._replace(coefficients=solution.coefficients @ self.vectors)


class LandmarkSolver(Solver):
    def __init__(self, spec: Floats, X: Floats, targets: Floats, weights: Floats, seed: int) -> None:
        self._landmarks, self._targets, self._weights = Landmarks(spec, X, seed), targets, weights
        self.vectors = self._landmarks.vectors

    def solve(self, target: int, objective: Objective) -> Solution:
        return self._landmarks.solve(self._targets[target], self._weights, objective)


def uses_landmarks(spec: Floats, row_count: int) -> bool:
    return bool(spec[0] != LINEAR) and row_count > MAX_EXACT_ROWS


def solver_for(spec: Floats, scaled: ScaledProblem, seed: int) -> Solver:
    X, targets = scaled.X, np.ascontiguousarray(scaled.y.T)
    if uses_landmarks(spec, len(X)):
        return LandmarkSolver(spec, X, targets, scaled.weights, seed)
    return (LinearSolver if spec[0] == LINEAR else ExactSolver)(spec, X, targets, scaled.weights)
