"""A decision tree with scikit-learn's parameters."""

from math import ceil

import numpy as np

from ordinate.algorithms.base import Fit, Problem
from ordinate.algorithms.regressor import Regressor, power_of_two
from ordinate.algorithms.standardise import Scaling
from ordinate.algorithms.tree.absolute import grow_absolute
from ordinate.algorithms.tree.growth import UNLIMITED, GrownTree, Rules
from ordinate.algorithms.tree.sorting import Entries, sort_columns
from ordinate.algorithms.tree.squared import grow_squared
from ordinate.arrays import Floats

# Each criterion's grower, and the power of the target's unit in which its error is measured.
_CRITERIA = {"squared_error": (grow_squared, 2), "absolute_error": (grow_absolute, 1)}


class TreeRegressor(Regressor):
    """As `DecisionTreeRegressor`, but exact in float64; several targets are standardised for splitting."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.criterion = criterion
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha

    def solve(self, problem: Problem) -> Fit:
        scales = target_scales(problem.y)
        rules = self.rules(len(problem.y), scales)
        return Fit(grow(self.criterion, problem, scales, sort_columns(problem.X), rules).pruned(rules))

    def rules(self, row_count: int, scales: Floats) -> Rules:
        """The parameters as the growers take them. With one target, errors are given in its units."""
        unit = float(scales[0]) if len(scales) == 1 else 1.0

        def standardised(error: float) -> float:
            for _ in range(_CRITERIA[self.criterion][1]):
                error /= unit
            return error * row_count * len(scales)

        return Rules(
            max_depth=int(self.max_depth or UNLIMITED),
            max_leaves=int(self.max_leaf_nodes or UNLIMITED),
            min_split=max(_rows(self.min_samples_split, row_count), 2),
            min_leaf=max(_rows(self.min_samples_leaf, row_count), 1),
            min_gain=standardised(float(self.min_impurity_decrease)),
            leaf_price=standardised(float(self.ccp_alpha)),
        )


def target_scales(y: Floats) -> Floats:
    """Each target's standard deviation; for a lone target a power of two near it, which rounds nothing."""
    scales = Scaling.learn(y).scale
    return power_of_two(scales) if len(scales) == 1 else scales


def grow(criterion: str, problem: Problem, scales: Floats, entries: Entries, rules: Rules) -> GrownTree:
    """The grower gets the targets in units near their scales, so that its sums cannot overflow."""
    units = power_of_two(scales)
    grown = _CRITERIA[criterion][0](problem.X, problem.y / units, units / scales, entries, rules)
    np.multiply(grown.tree.value, units, out=grown.tree.value)
    return grown


def _rows(count_or_share: float, row_count: int) -> int:
    return ceil(count_or_share * row_count) if count_or_share < 1 else int(count_or_share)
