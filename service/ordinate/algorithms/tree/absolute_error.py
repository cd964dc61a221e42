"""Grows an absolute-error tree with scikit-learn.

It works in float32, so it is given ranks. The thresholds and medians are then taken from the real values.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from ordinate.algorithms.base import FitFailed, FitProblem
from ordinate.algorithms.tree.growth import UNLIMITED, GrownTree, GrowthLimits, midpoints
from ordinate.algorithms.tree.predictor import TreePredictor, Uint32s
from ordinate.algorithms.tree.sorting import SortedColumns, ranks_of
from ordinate.arrays import Floats, Indices
from ordinate.compiled import READ_MATRIX, READ_VECTOR, kernel

_EXACT_IN_FLOAT32 = 2**24


def grow_absolute(
    problem: FitProblem, factors: Floats, entries: SortedColumns, limits: GrowthLimits
) -> GrownTree:
    """`factors` standardise the targets."""
    X, y, weights = problem.X, problem.y, problem.row_weights
    if len(X) > _EXACT_IN_FLOAT32:
        raise FitFailed(
            f"An absolute-error tree takes {_EXACT_IN_FLOAT32:,} rows at most. Use squared_error."
        )
    ranks = ranks_of(entries)
    total = weights.sum()
    # scikit-learn counts either rows or weights. Where every weight is a number of rows, it is given those.
    by_weight = problem.weights is not None and weights.min() >= 1 and 2 * limits.min_leaf <= total
    grown = DecisionTreeRegressor(
        criterion="absolute_error",
        max_depth=limits.max_depth,
        max_leaf_nodes=limits.max_leaves if limits.max_leaves < min(len(X), UNLIMITED) else None,
        min_samples_split=limits.min_split,
        min_samples_leaf=1 if by_weight else min(limits.min_leaf, len(X)),
        min_weight_fraction_leaf=(limits.min_leaf - 1e-6) / total if by_weight else 0.0,
        min_impurity_decrease=limits.min_gain / (total * y.shape[1]),
        random_state=0,
    ).fit(ranks, (y - np.quantile(y, 0.5, axis=0, method="lower")) * factors, problem.weights)
    on_ranks, error, node_weights = _renumbered(grown.tree_)
    gain = np.zeros(len(error))
    left = on_ranks.left[on_ranks.is_split]
    gain[on_ranks.is_split] = error[on_ranks.is_split] - error[left] - error[left + 1]
    size = np.maximum(node_weights, on_ranks.row_count)
    return GrownTree(_in_user_units(on_ranks, node_weights, ranks, problem), gain, size)


def _renumbered(tree: Any) -> tuple[TreePredictor, Floats, Floats]:
    """The tree with each pair of children side by side, and each node's summed error and weight."""
    splits = tree.children_left >= 0
    old = np.concatenate([[0], np.column_stack([tree.children_left, tree.children_right])[splits].ravel()])
    left = np.where(splits, 2 * np.cumsum(splits) - 1, np.argsort(old))
    renumbered = TreePredictor(
        term=np.where(splits, tree.feature, 0)[old].astype(np.uint32),
        threshold=np.where(splits, tree.threshold, np.inf)[old],
        left=left[old].astype(np.uint32),
        value=np.zeros((len(old), tree.n_outputs)),
        row_count=tree.n_node_samples[old].astype(np.uint32),
    )
    weights = tree.weighted_n_node_samples[old]
    return renumbered, tree.impurity[old] * weights * tree.n_outputs, weights


def _in_user_units(
    tree: TreePredictor, node_weights: Floats, ranks: NDArray[np.float32], problem: FitProblem
) -> TreePredictor:
    below, above = np.full(len(tree.left), -np.inf), np.full(len(tree.left), np.inf)
    X, y, weights = problem.X, problem.y, problem.row_weights
    medians = np.zeros(tree.value.shape[::-1])
    for target, median in zip(np.array(y.T, order="C"), medians, strict=True):
        links = tree.term, tree.threshold, tree.left, node_weights / 2
        seen = np.zeros(len(median))
        _replay(*links, ranks, X, target, weights, np.argsort(target), seen, below, above, median)
    threshold = np.full(len(below), np.inf)
    threshold[tree.is_split] = midpoints(below[tree.is_split], above[tree.is_split])
    return TreePredictor(tree.term, threshold, tree.left, np.array(medians.T, order="C"), tree.row_count)


@kernel(
    f"void(u4[::1], f8[::1], u4[::1], f8[::1], f4[:, :], {READ_MATRIX}, f8[::1], {READ_VECTOR}, intp[::1],"
    " f8[::1], f8[::1], f8[::1], f8[::1])"
)
def _replay(
    term: Uint32s,
    threshold: Floats,
    left: Uint32s,
    half_weight: Floats,
    ranks: NDArray[np.float32],
    X: Floats,
    target: Floats,
    weights: Floats,
    rising: Indices,
    seen: Floats,
    below: Floats,
    above: Floats,
    median: Floats,
) -> None:
    """Send the rows down in order of target: a node's middle rows give its median."""
    for row in rising:
        node = 0
        while True:
            if seen[node] < half_weight[node]:
                median[node] = target[row]
            elif seen[node] == half_weight[node]:
                median[node] = median[node] / 2 + target[row] / 2
            seen[node] += weights[row]
            if left[node] == node:
                break
            if ranks[row, term[node]] > threshold[node]:
                above[node] = min(above[node], X[row, term[node]])
                node = left[node] + 1
            else:
                below[node] = max(below[node], X[row, term[node]])
                node = int(left[node])
