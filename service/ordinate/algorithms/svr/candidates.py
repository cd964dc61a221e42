"""Predictions of many candidates. Those with one kernel share its values, and each starts from the last."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ordinate.algorithms.base import FitFailed, Problem
from ordinate.algorithms.svr.goal import Solution
from ordinate.algorithms.svr.interior import interior_work
from ordinate.algorithms.svr.kernels import kernel_sums, packed, value_cost
from ordinate.algorithms.svr.landmarks import MAX_LANDMARKS
from ordinate.algorithms.svr.regressor import SvrRegressor
from ordinate.algorithms.svr.scaled import Scaled
from ordinate.algorithms.svr.solvers import MAX_EXACT_ROWS, Solver, solver_for
from ordinate.arrays import Floats

Candidates = Sequence[dict[str, Any]]

_KERNEL_PARAMS = ("scale", "kernel", "gamma", "degree", "coef0")
# Once a candidate has failed, those after it on its path are harder still. They get this share of the limit.
_SHARE_AFTER_FAILURE = 0.02
# Here the estimate of the work reaches the work limit.
_MAX_BEND = 1e5


@np.errstate(all="ignore")
def predict_candidates(problem: Problem, candidates: Candidates, X_test: Floats) -> Floats:
    predictions = np.full((len(candidates), len(X_test), problem.y.shape[1]), np.nan)
    for path in _paths(candidates):
        with suppress(FitFailed):
            regressors = {i: SvrRegressor(**candidates[i]) for i in path}
            solved, predicted = _predict_path(problem, regressors, X_test)
            predictions[solved] = predicted
    predictions[~np.isfinite(predictions).all(axis=(1, 2))] = np.nan
    return predictions


def _paths(candidates: Candidates) -> list[list[int]]:
    """The candidates of each kernel, from the easiest to the hardest."""
    paths = defaultdict(list)
    for i in sorted(range(len(candidates)), key=lambda i: (candidates[i]["C"], -candidates[i]["epsilon"])):
        paths[tuple(candidates[i][name] for name in _KERNEL_PARAMS)].append(i)
    return list(paths.values())


def _predict_path(
    problem: Problem, path: dict[int, SvrRegressor], X_test: Floats
) -> tuple[list[int], Floats]:
    """The candidates that converged, and their predictions, from one pass over the test rows."""
    scaled, spec = next(iter(path.values())).prepare(problem)
    solver = solver_for(spec, scaled.X, scaled.y, problem.seed)
    solved = _solve_path(scaled, solver, path)
    solutions = [solution for by_target in solved.values() for solution in by_target]
    sums = kernel_sums(spec, scaled.inputs.apply(X_test), *packed(spec, *solver.expansion(solutions)))
    sums += [solution.intercept for solution in solutions]
    by_candidate = sums.reshape(len(X_test), len(solved), scaled.y.shape[1]).swapaxes(0, 1)
    return list(solved), scaled.outputs.undo(by_candidate)


def _solve_path(scaled: Scaled, solver: Solver, path: dict[int, SvrRegressor]) -> dict[int, list[Solution]]:
    """Each target's solution, for each candidate that converged. Raises `FitFailed` if none did."""
    solved, share = {}, 1.0
    for i, regressor in path.items():
        goals = [regressor.goal(scaled, target, share) for target in range(scaled.y.shape[1])]
        try:
            solved[i] = [solver.solve(target, goal) for target, goal in enumerate(goals)]
        except FitFailed:
            share = _SHARE_AFTER_FAILURE
    if not solved:
        raise FitFailed("No candidate converged.")
    return solved


def estimate_work(row_count: int, term_count: int, candidates: Candidates) -> float:
    """Fitted to the solvers' own counts on several real tables. Hard problems take a few times more."""
    paths = [[candidates[i] for i in path] for path in _paths(candidates)]
    return sum(_path_work(row_count, term_count, path) for path in paths)


def _path_work(row_count: int, term_count: int, path: Candidates) -> float:
    if path[0]["kernel"] == "linear":
        return len(path) * min(interior_work(row_count, term_count), _exact_work(row_count, term_count, path))
    return (_exact_work if row_count <= MAX_EXACT_ROWS else _landmark_work)(row_count, term_count, path)


def _exact_work(row_count: int, term_count: int, path: Candidates) -> float:
    # Wide tables are read from the cache, so the width counts in full only once.
    matrix, reread = (row_count**2 * value_cost(count) for count in (term_count, min(term_count, 20)))
    solves = sum(3e5 + reread * (0.4 + _bend(params, term_count) ** 0.5) for params in path)
    return float(1.5 * matrix + solves)


def _bend(params: dict[str, Any], term_count: int) -> float:
    """`C` times `gamma` in units of the usual one. The solver's work grows with it."""
    if params["kernel"] != "rbf" or isinstance(params["gamma"], str):
        return min(float(params["C"]), _MAX_BEND)
    return min(float(params["C"] * params["gamma"] * min(term_count, 20)), _MAX_BEND)


def _landmark_work(row_count: int, term_count: int, path: Candidates) -> float:
    setup = 350 * MAX_LANDMARKS**2
    one_pass = row_count * MAX_LANDMARKS * (value_cost(term_count) + 0.3)
    return setup + 12 * one_pass * len(path)
