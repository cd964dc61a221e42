"""The default search, and the scoring of many candidates for little more than the price of the last."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ordinate.estimators.base import FitFailed, Floats, Problem
from ordinate.estimators.svr.estimator import numeric_gamma
from ordinate.estimators.svr.kernels import kernel_sums, packed, value_cost
from ordinate.estimators.svr.landmarks import LANDMARK_COUNT
from ordinate.estimators.svr.solvers import MAX_EXACT_ROWS, Goal, solver_for
from ordinate.estimators.svr.units import Scaled
from ordinate.schemas.params import Params, SvrParams

Candidates = Sequence[dict[str, Any]]


def default_grid(problem: Problem) -> list[Params]:
    usual = numeric_gamma("scale", Scaled(problem, scale=True).X)
    defaults = SvrParams().model_dump()
    pairs = [(0.01, 100), (0.01, 1000), (0.1, 1), (0.1, 10), (0.1, 100), (1, 1), (1, 10), (4, 1), (4, 10)]
    return [defaults | {"gamma": float(f"{usual * share:.3g}"), "C": float(C)} for share, C in pairs]


def predict_candidates(problem: Problem, candidates: Candidates, X_test: Floats) -> Floats:
    predictions = np.full((len(candidates), len(X_test), problem.y.shape[1]), np.nan)
    scalings = {scale: Scaled(problem, scale) for scale in {params["scale"] for params in candidates}}
    for path in _paths(candidates):
        members = [candidates[i] for i in path]
        with suppress(FitFailed), np.errstate(all="ignore"):
            predictions[path] = _predict_path(scalings[members[0]["scale"]], members, X_test)
    predictions[~np.isfinite(predictions).all(axis=(1, 2))] = np.nan
    return predictions


def work(row_count: int, term_count: int, candidates: Candidates) -> float:
    if row_count > MAX_EXACT_ROWS:
        return len(candidates) * (1e9 + 10 * row_count * LANDMARK_COUNT * value_cost(term_count))
    values = row_count**2 * value_cost(term_count)
    return float(sum(3e5 + (1500 * row_count + 2 * values) * (1 + p["C"]) ** 0.4 for p in candidates))


def _paths(candidates: Candidates) -> list[list[int]]:
    """The candidates of each kernel, in the order in which each is a good start for the next."""
    paths = defaultdict(list)
    for i in sorted(range(len(candidates)), key=lambda i: (candidates[i]["C"], -candidates[i]["epsilon"])):
        paths[tuple(candidates[i][name] for name in ("scale", "kernel", "gamma", "degree", "coef0"))].append(i)
    return list(paths.values())


def _predict_path(scaled: Scaled, path: Candidates, X_test: Floats) -> Floats:
    estimator, target_count = scaled.estimator(path[0]), scaled.y.shape[1]
    spec = estimator.kernel_for(scaled.X)
    solver = solver_for(spec, scaled.X, scaled.y, estimator.random_state)
    weights = np.zeros((len(path), target_count, len(solver.vectors)))
    intercepts = np.full((len(path), target_count), np.nan)
    for i, params in enumerate(path):
        goal = Goal(params["C"], params["epsilon"], estimator.tol)
        with suppress(FitFailed):
            for target in range(target_count):
                weights[i, target], intercepts[i, target] = solver.solve(target, goal)
    used = weights.any(axis=(0, 1))
    expansion = packed(spec, solver.vectors[used], weights.reshape(intercepts.size, -1)[:, used])
    sums = kernel_sums(spec, scaled.inputs.apply(X_test), *expansion).reshape(len(X_test), *intercepts.shape)
    return scaled.outputs.undo(sums + intercepts).swapaxes(0, 1)
