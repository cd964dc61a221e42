"""Fits and tunes decision trees. Candidates that are prunings of one tree share its growth."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, inf, log2, log10

import numpy as np

from ordinate.algorithms.base import Fit, FitProblem, Trainer
from ordinate.algorithms.standardise import Scaling, power_of_two
from ordinate.algorithms.tree.absolute_error import grow_absolute
from ordinate.algorithms.tree.growth import UNLIMITED, GrownTree, GrowthLimits, row_sizes
from ordinate.algorithms.tree.sorting import SortedColumns, sort_columns
from ordinate.algorithms.tree.squared_error import grow_squared
from ordinate.arrays import Floats
from ordinate.schemas.params import Params, TreeParams

_DEFAULTS = TreeParams().candidates()[0]
# Each criterion's grower, and the power of the target's unit in which its error is measured.
_CRITERIA = {"squared_error": (grow_squared, 2), "absolute_error": (grow_absolute, 1)}
# Nanoseconds for one row and term at one level of the tree.
_STEP_COST = {"squared_error": 1.4, "absolute_error": 100.0}
_LARGE_TABLE = 5_000


class TreeTrainer(Trainer):
    """As `DecisionTreeRegressor`, but exact in float64; several targets are standardised for splitting."""

    def fit(self, problem: FitProblem, params: Params) -> Fit:
        scales = _target_scales(problem)
        [limits] = _limits_of([params], problem, scales)
        grown = _grow(params["criterion"], problem, scales, sort_columns(problem.X), limits)
        return Fit(grown.pruned(limits))

    def grid(self, problem: FitProblem) -> list[Params]:
        """From hard pruning to none, at a few leaf sizes. Large tables also try stopping at small nodes."""
        rows = len(problem.y)
        if rows < _LARGE_TABLE:
            leaves, splits = [leaf for leaf in (50, 20, 10, 5, 2) if 8 * leaf <= rows] + [1], []
        else:
            leaves, splits = [20, 5, 1], [160, 80, 40, 20, 10]
        pruned: list[Params] = [
            {"min_samples_leaf": leaf, "ccp_alpha": alpha} for alpha in _alphas(problem.y) for leaf in leaves
        ]
        stopped: list[Params] = [
            {"min_samples_leaf": leaf, "min_samples_split": split}
            for split in [*splits, 2]
            for leaf in leaves
            if split == 2 or split > 2 * leaf
        ]
        return [_DEFAULTS | params for params in pruned + stopped]

    def predict_candidates(self, problem: FitProblem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        scales, entries = _target_scales(problem), sort_columns(problem.X)
        predictions = np.empty((len(candidates), len(X_test), len(scales)))
        for family in _families(candidates):
            members = [candidates[index] for index in family]
            limits = _limits_of(members, problem, scales)
            grown = _grow(members[0]["criterion"], problem, scales, entries.copy(), _loosest(limits))
            leaves = grown.tree.leaves_of(X_test)
            for index, own_limits in zip(family, limits, strict=True):
                grown.tree.value.take(grown.stops(own_limits).take(leaves), axis=0, out=predictions[index])
        return predictions

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        growing = sum(
            max(_growing_work(row_count, term_count, candidates[index]) for index in family)
            for family in _families(candidates)
        )
        return growing + 8 * row_count * term_count + len(candidates) * (1.5e4 + 4 * row_count)


def _alphas(y: Floats) -> list[float]:
    """Values of `ccp_alpha`, from 3% of the variance down to 1% of one row's part in it."""
    scale = float(Scaling.learn(y).scale[0]) if y.shape[1] == 1 else 1.0
    shares = (0.03 * 10 ** (-step / 2) for step in range(ceil(2 * log10(3 * len(y)))))
    alphas = (float(f"{share * scale * scale:.2g}") for share in shares)
    return [alpha for alpha in alphas if 0 < alpha < inf]


def _growing_work(row_count: int, term_count: int, params: Params) -> float:
    limits = _limits(params, row_count, row_count, 1.0)
    leaves = min(row_count / limits.min_leaf, limits.max_leaves, 2 ** min(limits.max_depth, 31)) + 1
    return 1e5 + _STEP_COST[params["criterion"]] * row_count * (term_count + 2) * log2(leaves) + 200 * leaves


def _target_scales(problem: FitProblem) -> Floats:
    """Each target's standard deviation; for a lone target a power of two near it, which rounds nothing."""
    scales = Scaling.learn(problem.y, problem.weights).scale
    return power_of_two(scales) if len(scales) == 1 else scales


def _grow(
    criterion: str, problem: FitProblem, scales: Floats, entries: SortedColumns, limits: GrowthLimits
) -> GrownTree:
    """The grower gets the targets in units near their scales, so that its sums cannot overflow."""
    units = power_of_two(scales)
    grow, _ = _CRITERIA[criterion]
    grown = grow(replace(problem, y=problem.y / units), units / scales, entries, limits)
    np.multiply(grown.tree.value, units, out=grown.tree.value)
    return grown


def _limits_of(candidates: Sequence[Params], problem: FitProblem, scales: Floats) -> list[GrowthLimits]:
    """With one target, errors are given in its units; with several, in their standard deviations."""
    weights, unit = problem.row_weights, float(scales[0]) if len(scales) == 1 else 1.0
    size, total = float(row_sizes(weights).sum()), float(weights.sum()) * len(scales)
    return [_limits(params, size, total, unit) for params in candidates]


def _limits(params: Params, size: float, total_weight: float, unit: float) -> GrowthLimits:
    def rows(count_or_share: float) -> int:
        return ceil(count_or_share * size) if count_or_share < 1 else int(count_or_share)

    def summed(error: float) -> float:
        _, power = _CRITERIA[params["criterion"]]
        # One division at a time, since a power of the unit may overflow.
        for _ in range(power):
            error /= unit
        return error * total_weight

    return GrowthLimits(
        max_depth=params["max_depth"] or UNLIMITED,
        max_leaves=params["max_leaf_nodes"] or UNLIMITED,
        min_split=max(rows(params["min_samples_split"]), 2),
        min_leaf=max(rows(params["min_samples_leaf"]), 1),
        min_gain=summed(params["min_impurity_decrease"]),
        ccp_alpha=summed(params["ccp_alpha"]),
    )


def _families(candidates: Sequence[Params]) -> list[list[int]]:
    """The indices of candidates that differ only in what can be cut from a grown tree."""
    families = defaultdict(list)
    for index, params in enumerate(candidates):
        # Under a limit on leaves, a branch that is stopped early frees leaves for another.
        cuttable = ["ccp_alpha"]
        if not params["max_leaf_nodes"]:
            cuttable += ["max_depth", "min_samples_split"]
        families[frozenset(item for item in params.items() if item[0] not in cuttable)].append(index)
    return list(families.values())


def _loosest(limits: Sequence[GrowthLimits]) -> GrowthLimits:
    return limits[0]._replace(
        max_depth=max(each.max_depth for each in limits),
        min_split=min(each.min_split for each in limits),
        ccp_alpha=min(each.ccp_alpha for each in limits),
    )


TRAINER = TreeTrainer()
