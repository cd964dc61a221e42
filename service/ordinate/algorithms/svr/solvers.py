"""Which solver fits which problem. Each solves for one target at a time, and raises `FitFailed`."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ordinate.algorithms.svr.dual import Dual
from ordinate.algorithms.svr.goal import Goal, NotConverged, Solution
from ordinate.algorithms.svr.gram import Gram
from ordinate.algorithms.svr.interior import interior_work, solve_interior
from ordinate.algorithms.svr.kernels import LINEAR
from ordinate.algorithms.svr.landmarks import Landmarks
from ordinate.arrays import Floats

MAX_EXACT_ROWS = 50_000


class Solver(ABC):
    """Shares kernel values among its calls, and starts from a target's last solution where that helps."""

    vectors: Floats

    @abstractmethod
    def solve(self, target: int, goal: Goal) -> Solution: ...

    def expansion(self, solutions: list[Solution]) -> tuple[Floats, Floats]:
        """The vectors that these solutions use, and their weights, `(solutions, vectors)`."""
        weights = np.array([solution.weights for solution in solutions])
        used = weights.any(axis=0)
        return self.vectors if used.all() else self.vectors[used], weights[:, used]


class ExactSolver(Solver):
    def __init__(self, spec: Floats, X: Floats, targets: Floats) -> None:
        self.vectors, gram = X, Gram(spec, X)
        self._duals = [Dual(gram, y) for y in targets]

    def solve(self, target: int, goal: Goal) -> Solution:
        return self._duals[target].solve(goal)


class LinearSolver(ExactSolver):
    """SMO for as long as the interior-point method would take, then that method. Weights are slopes."""

    def __init__(self, spec: Floats, X: Floats, targets: Floats) -> None:
        super().__init__(spec, X, targets)
        self._targets = targets

    def solve(self, target: int, goal: Goal) -> Solution:
        work = interior_work(*self.vectors.shape)
        if work > goal.max_work:
            return self._by_smo(target, goal)
        if len(self.vectors) <= MAX_EXACT_ROWS:
            with suppress(NotConverged):
                return self._by_smo(target, replace(goal, max_work=work))
        return solve_interior(self.vectors, self._targets[target], goal)

    def expansion(self, solutions: list[Solution]) -> tuple[Floats, Floats]:
        return np.array([solution.weights for solution in solutions]), np.eye(len(solutions))

    def _by_smo(self, target: int, goal: Goal) -> Solution:
        solution = super().solve(target, goal)
        return solution._replace(weights=solution.weights @ self.vectors)


class LandmarkSolver(Solver):
    def __init__(self, spec: Floats, X: Floats, targets: Floats, seed: int) -> None:
        self._landmarks, self._targets = Landmarks(spec, X, seed), targets
        self.vectors = self._landmarks.vectors

    def solve(self, target: int, goal: Goal) -> Solution:
        return self._landmarks.solve(self._targets[target], goal)


def uses_landmarks(spec: Floats, row_count: int) -> bool:
    return bool(spec[0] != LINEAR) and row_count > MAX_EXACT_ROWS


def solver_for(spec: Floats, X: Floats, y: Floats, seed: int) -> Solver:
    targets = np.ascontiguousarray(y.T)
    if uses_landmarks(spec, len(X)):
        return LandmarkSolver(spec, X, targets, seed)
    return (LinearSolver if spec[0] == LINEAR else ExactSolver)(spec, X, targets)
