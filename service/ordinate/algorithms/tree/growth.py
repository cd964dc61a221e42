"""What limits a tree's growth, and what growing it leaves behind."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordinate.algorithms.tree.predictor import TreePredictor, Uint32s
from ordinate.arrays import Floats, Mask
from ordinate.compiled import kernel

UNLIMITED = 2**31 - 1


class GrowthLimits(NamedTuple):
    """Limits in rows as `row_sizes` counts them, and in standardised error, summed over rows and targets."""

    max_depth: int
    max_leaves: int
    min_split: int
    min_leaf: int
    min_gain: float
    ccp_alpha: float


@dataclass(frozen=True)
class GrownTree:
    """A tree before pruning, with the fall in error that each split gave, and each node's size."""

    tree: TreePredictor
    gain: Floats
    size: Floats

    def stops(self, limits: GrowthLimits) -> Uint32s:
        """For each node: itself, or the ancestor that these stricter limits make a leaf."""
        tree = self.tree
        allowed = tree.is_split & (tree.depths < limits.max_depth) & (self.size >= limits.min_split)
        stops = np.zeros_like(tree.left)
        _find_stops(tree.left, self.gain, allowed, limits.ccp_alpha, np.zeros(len(stops)), stops)
        return stops

    def pruned(self, limits: GrowthLimits) -> TreePredictor:
        tree = self.tree
        if limits.ccp_alpha == 0:
            return tree
        kept = self.stops(limits) == np.arange(len(tree.left))
        is_split = tree.is_split & kept[tree.left]
        numbers = np.cumsum(kept, dtype=np.uint32) - np.uint32(1)
        return TreePredictor(
            term=np.where(is_split, tree.term, 0)[kept],
            threshold=np.where(is_split, tree.threshold, np.inf)[kept],
            left=np.where(is_split, numbers[tree.left], numbers)[kept],
            value=tree.value[kept],
            row_count=tree.row_count[kept],
        )


def row_sizes(weights: Floats) -> Floats:
    """How many rows each counts as towards a limit: as many as its copies would, and never under one."""
    return np.maximum(weights, 1)


def midpoints(below: Floats, above: Floats) -> Floats:
    """Thresholds that part each pair of values, even where no float lies between them."""
    middle = below / 2 + above / 2
    return np.where((below <= middle) & (middle < above), middle, below)


@kernel("void(u4[::1], f8[::1], b1[::1], f8, f8[::1], u4[::1])")
def _find_stops(
    left: Uint32s, gain: Floats, allowed: Mask, ccp_alpha: float, profit: Floats, stops: Uint32s
) -> None:
    """Minimal cost-complexity pruning (Breiman et al. 1984): a branch stays if it pays for its leaves."""
    for node in range(len(left) - 1, -1, -1):
        if allowed[node]:
            profit[node] = max(0.0, gain[node] - ccp_alpha + profit[left[node]] + profit[left[node] + 1])
    for node in range(len(left)):
        child = left[node]
        if child != node:
            splits = stops[node] == node and allowed[node] and (profit[node] > 0 or ccp_alpha == 0)
            stops[child] = child if splits else stops[node]
            stops[child + 1] = child + 1 if splits else stops[node]
