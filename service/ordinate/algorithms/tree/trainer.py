"""Fits and tunes decision trees. Candidates that are prunings of one tree share its growth."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, inf, log2, log10

import numpy as np

from ordinate.algorithms.base import Fit, Problem, Trainer
from ordinate.algorithms.standardise import Scaling
from ordinate.algorithms.tree.growth import Rules
from ordinate.algorithms.tree.regressor import TreeRegressor, grow, target_scales
from ordinate.algorithms.tree.sorting import sort_columns
from ordinate.arrays import Floats
from ordinate.schemas.params import Params, TreeParams

_DEFAULTS = TreeParams().candidates()[0]
# Nanoseconds for one row and term at one level of the tree.
_STEP_COST = {"squared_error": 1.4, "absolute_error": 100.0}
_LARGE_TABLE = 5_000


class TreeTrainer(Trainer):
    def fit(self, problem: Problem, params: Params) -> Fit:
        return _regressor(params).solve(problem)

    def grid(self, problem: Problem) -> list[Params]:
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

    def predict_candidates(self, problem: Problem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        scales, entries = target_scales(problem.y), sort_columns(problem.X)
        predictions = np.empty((len(candidates), len(X_test), len(scales)))
        for family in _families(candidates):
            members = [_regressor(candidates[index]) for index in family]
            rules = [member.rules(len(problem.y), scales) for member in members]
            grown = grow(members[0].criterion, problem, scales, entries.copy(), _loosest(rules))
            leaves = grown.tree.leaves_of(X_test)
            for index, own_rules in zip(family, rules, strict=True):
                grown.tree.value.take(grown.stops(own_rules).take(leaves), axis=0, out=predictions[index])
        return predictions

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        growing = sum(
            max(_growing_work(row_count, term_count, candidates[index]) for index in family)
            for family in _families(candidates)
        )
        return growing + 8 * row_count * term_count + len(candidates) * (1.5e4 + 4 * row_count)


def _alphas(y: Floats) -> list[float]:
    """Prices of a leaf, from 3% of the variance down to 1% of one row's part in it."""
    scale = float(Scaling.learn(y).scale[0]) if y.shape[1] == 1 else 1.0
    shares = (0.03 * 10 ** (-step / 2) for step in range(ceil(2 * log10(3 * len(y)))))
    alphas = (float(f"{share * scale * scale:.2g}") for share in shares)
    return [alpha for alpha in alphas if 0 < alpha < inf]


def _growing_work(row_count: int, term_count: int, params: Params) -> float:
    rules = _regressor(params).rules(row_count, np.ones(1))
    leaves = min(row_count / rules.min_leaf, rules.max_leaves, 2 ** min(rules.max_depth, 31)) + 1
    return (
        1e5
        + _STEP_COST[str(params["criterion"])] * row_count * (term_count + 2) * log2(leaves)
        + 200 * leaves
    )


def _regressor(params: Params) -> TreeRegressor:
    return TreeRegressor(**params)  # type: ignore[arg-type]


def _families(candidates: Sequence[Params]) -> list[list[int]]:
    """The indices of candidates that differ only in what can be cut from a grown tree."""
    families = defaultdict(list)
    for index, params in enumerate(candidates):
        # Under a limit on leaves, a branch that is stopped early frees leaves for another.
        cuttable = (
            ["ccp_alpha"] if params["max_leaf_nodes"] else ["ccp_alpha", "max_depth", "min_samples_split"]
        )
        families[frozenset(item for item in params.items() if item[0] not in cuttable)].append(index)
    return list(families.values())


def _loosest(rules: Sequence[Rules]) -> Rules:
    return rules[0]._replace(
        max_depth=max(each.max_depth for each in rules),
        min_split=min(each.min_split for each in rules),
        leaf_price=min(each.leaf_price for each in rules),
    )


TRAINER = TreeTrainer()
