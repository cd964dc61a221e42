"""Fits and tunes decision trees. Candidates that are prunings of one tree share its growth."""

from collections import defaultdict
from collections.abc import Sequence
from math import log2

import numpy as np

from ordinate.estimators.base import Fit, Floats, Problem, Trainer
from ordinate.estimators.tree.growth import Rules
from ordinate.estimators.tree.regressor import TreeRegressor, grow, target_scales
from ordinate.estimators.tree.sorting import sort_columns
from ordinate.schemas.params import Params, TreeParams

_DEFAULTS = TreeParams().candidates()[0]
# Nanoseconds for one row and term at one level of the tree.
_STEP_COST = {"squared_error": 1.5, "absolute_error": 60.0}


class TreeTrainer(Trainer):
    def fit(self, problem: Problem, params: Params) -> Fit:
        return TreeRegressor(**params).solve(problem)  # type: ignore[arg-type]

    def grid(self, problem: Problem) -> list[Params]:
        """Pruning from a stump to nothing, at a few leaf sizes."""
        rows, targets = problem.y.shape
        variance = float(np.var(problem.y)) if targets == 1 else 1.0
        shares = np.geomspace(0.03, 0.003 / rows, 14)
        alphas = [float(f"{variance * share:.2g}") for share in shares]
        return [
            _DEFAULTS | {"min_samples_leaf": leaf, "ccp_alpha": alpha}
            for alpha in [*alphas, 0.0]
            for leaf in (20, 8, 3, 1)
        ]

    def predict_candidates(self, problem: Problem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        scales, entries = target_scales(problem.y), sort_columns(problem.X)
        predictions = np.empty((len(candidates), len(X_test), len(scales)))
        for family in _families(candidates):
            members = [TreeRegressor(**candidates[index]) for index in family]  # type: ignore[arg-type]
            rules = [member.rules(len(problem.y), scales) for member in members]
            grown = grow(members[0].criterion, problem, scales, entries.copy(), _loosest(rules))
            leaves = grown.tree.leaves_of(X_test)
            for index, own_rules in zip(family, rules, strict=True):
                grown.tree.value.take(grown.stops(own_rules).take(leaves), axis=0, out=predictions[index])
        return predictions

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        levels = 0.0
        for family in _families(candidates):
            depth = max(float(candidates[index]["max_depth"] or np.inf) for index in family)
            step_cost = _STEP_COST[str(candidates[family[0]]["criterion"])]
            levels += step_cost * min(depth, log2(row_count + 1))
        return row_count * ((term_count + 2) * (10 + levels) + 3 * len(candidates)) + 2e4 * len(candidates)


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
