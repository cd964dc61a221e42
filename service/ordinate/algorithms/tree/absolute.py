"""Grows an absolute-error tree with scikit-learn.

It works in float32, so it is given ranks. The thresholds and medians are then taken from the real values.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from ordinate.algorithms.base import FitFailed
from ordinate.algorithms.tree.growth import UNLIMITED, GrownTree, Rules, midpoints
from ordinate.algorithms.tree.predictor import Indices, TreePredictor
from ordinate.algorithms.tree.sorting import Entries, ranks_of
from ordinate.arrays import Floats
from ordinate.compiled import READ_MATRIX, kernel

_EXACT_IN_FLOAT32 = 2**24


def grow_absolute(X: Floats, y: Floats, weights: Floats, entries: Entries, rules: Rules) -> GrownTree:
    """`weights` standardise the targets."""
    if len(X) > _EXACT_IN_FLOAT32:
        raise FitFailed(
            f"An absolute-error tree takes {_EXACT_IN_FLOAT32:,} rows at most. Use squared_error."
        )
    ranks = ranks_of(entries)
    grown = DecisionTreeRegressor(
        criterion="absolute_error",
        max_depth=rules.max_depth,
        max_leaf_nodes=rules.max_leaves if rules.max_leaves < min(len(X), UNLIMITED) else None,
        min_samples_split=rules.min_split,
        min_samples_leaf=min(rules.min_leaf, len(X)),
        min_impurity_decrease=rules.min_gain / y.size,
        random_state=0,
    ).fit(ranks, (y - np.quantile(y, 0.5, axis=0, method="lower")) * weights)
    on_ranks, error = _renumbered(grown.tree_)
    gain = np.zeros(len(error))
    left = on_ranks.left[on_ranks.is_split]
    gain[on_ranks.is_split] = error[on_ranks.is_split] - error[left] - error[left + 1]
    return GrownTree(_in_user_units(on_ranks, ranks, X, y), gain)


def _renumbered(tree: Any) -> tuple[TreePredictor, Floats]:
    """The tree with each pair of children side by side, and each node's summed error."""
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
    return renumbered, (tree.impurity * tree.n_node_samples * tree.n_outputs)[old]


def _in_user_units(tree: TreePredictor, ranks: NDArray[np.float32], X: Floats, y: Floats) -> TreePredictor:
    below, above = np.full(len(tree.left), -np.inf), np.full(len(tree.left), np.inf)
    medians = np.zeros(tree.value.shape[::-1])
    for target, median in zip(np.array(y.T, order="C"), medians, strict=True):
        links = tree.term, tree.threshold, tree.left, tree.row_count
        seen = np.zeros_like(tree.left)
        _replay(*links, ranks, X, target, np.argsort(target), seen, below, above, median)
    threshold = np.full(len(below), np.inf)
    threshold[tree.is_split] = midpoints(below[tree.is_split], above[tree.is_split])
    return TreePredictor(tree.term, threshold, tree.left, np.array(medians.T, order="C"), tree.row_count)


@kernel(
    f"void(u4[::1], f8[::1], u4[::1], u4[::1], f4[:, :], {READ_MATRIX}, f8[::1], intp[::1],"
    " u4[::1], f8[::1], f8[::1], f8[::1])"
)
def _replay(
    term: Indices,
    threshold: Floats,
    left: Indices,
    row_count: Indices,
    ranks: NDArray[np.float32],
    X: Floats,
    target: Floats,
    rising: NDArray[np.intp],
    seen: Indices,
    below: Floats,
    above: Floats,
    median: Floats,
) -> None:
    """Send the rows down in order of target: a node's middle rows give its median."""
    for row in rising:
        node = 0
        while True:
            if seen[node] == (row_count[node] - 1) // 2:
                median[node] = target[row]
            elif seen[node] == row_count[node] // 2:
                median[node] = median[node] / 2 + target[row] / 2
            seen[node] += 1
            if left[node] == node:
                break
            if ranks[row, term[node]] > threshold[node]:
                above[node] = min(above[node], X[row, term[node]])
                node = left[node] + 1
            else:
                below[node] = max(below[node], X[row, term[node]])
                node = int(left[node])
