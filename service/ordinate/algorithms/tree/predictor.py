"""A fitted tree: predictions, explanations and the stored form."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel, Predictor, Term
from ordinate.algorithms.stored import stored_array
from ordinate.algorithms.tree.wording import condition, filled_cells, shown_threshold
from ordinate.arrays import Arrays, Floats, Indices, Mask
from ordinate.compiled import READ_INDICES, READ_MATRIX, READ_VECTOR, kernel
from ordinate.schemas.summaries import Importance, TreeNode, TreeSummary

Uint32s = NDArray[np.uint32]

_LANES = 16
_TREE = f"{READ_INDICES}, {READ_VECTOR}, {READ_INDICES}, {READ_MATRIX}"


@dataclass(frozen=True, eq=False)
class TreePredictor(Predictor):
    """One entry per node, parents before children.

    A row goes to `left` if its `term` is at or below `threshold`, and else to `left + 1`. A leaf is its
    own `left` and has an infinite threshold, so a row that has arrived stays there.
    """

    term: Uint32s
    threshold: Floats
    left: Uint32s
    value: Floats
    row_count: Uint32s

    def predict(self, X: Floats) -> Floats:
        predictions = np.empty((len(X), self.value.shape[1]))
        _predict(self.term, self.threshold, self.left, self.value, X, predictions)
        return predictions

    def leaves_of(self, X: Floats) -> Indices:
        """The node at which each row ends."""
        numbers = np.arange(len(self.left), dtype=np.float64)[:, None]
        reached = np.empty((len(X), 1))
        _predict(self.term, self.threshold, self.left, numbers, X, reached)
        return reached[:, 0].astype(np.intp)

    @cached_property
    def is_split(self) -> Mask:
        return np.not_equal(self.left, np.arange(len(self.left)))

    @cached_property
    def depths(self) -> Uint32s:
        depths = np.zeros_like(self.left)
        _count_depths(self.left, depths)
        return depths

    @cached_property
    def row_cost(self) -> float:
        mean_depth = np.average(self.depths[~self.is_split], weights=self.row_count[~self.is_split])
        return 5 + 3 * float(mean_depth)

    def arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        left = stored_array(arrays, "left", np.uint32, (None,))
        tree = cls(
            term=stored_array(arrays, "term", np.uint32, left.shape),
            threshold=stored_array(arrays, "threshold", np.float64, left.shape, finite=False),
            left=left,
            value=stored_array(arrays, "value", np.float64, (len(left), target_count)),
            row_count=stored_array(arrays, "row_count", np.uint32, left.shape),
        )
        tree._check_links()
        tree._check_nodes(term_count)
        return tree

    def _check_links(self) -> None:
        splits = np.flatnonzero(self.is_split)
        one_parent_each = np.array_equal(np.sort(self.left[splits]), np.arange(1, len(self.left), 2))
        if len(self.left) % 2 == 0 or not one_parent_each or (self.left[splits] < splits).any():
            raise InvalidModel("its nodes do not form a tree")

    def _check_nodes(self, term_count: int) -> None:
        sound = np.where(self.is_split, np.isfinite(self.threshold), self.threshold == np.inf)
        if not sound.all() or self.term.max() >= max(term_count, 1) or self.row_count.min() == 0:
            raise InvalidModel("a node of its tree has a wrong column, threshold or row count")
        if term_count == 0 and self.is_split.any():
            raise InvalidModel("its tree has splits but no columns")

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        """Saabas's method: each step's change of value goes to the column that was tested."""
        sources = np.array([term.source for term in terms], dtype=np.uint32)
        parts = np.zeros((len(X), self.value.shape[1], source_count))
        _credit_steps(self.term, self.threshold, self.left, self.value, X, sources, parts)
        return self.value[0].copy(), parts

    def paths(self, X: Floats, terms: Sequence[Term]) -> list[list[str]]:
        worded: dict[tuple[int, bool, bool], str] = {}
        paths = []
        for row, filled in zip(X.tolist(), filled_cells(X, terms).tolist(), strict=True):
            node, path = 0, []
            while (left := self.left.item(node)) != node:
                index, threshold = self.term.item(node), self.threshold.item(node)
                goes_right = row[index] > threshold
                step = (node, goes_right, filled[index])
                if step not in worded:
                    worded[step] = condition(terms[index], threshold, above=goes_right, filled=filled[index])
                path.append(worded[step])
                node = left + goes_right
            paths.append(path)
        return paths

    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> TreeSummary:
        return TreeSummary(
            importances=importances,
            depth=int(self.depths.max()),
            leaves=(len(self.left) + 1) // 2,
            nodes=[self.describe(node, terms) for node in range(len(self.left))],
        )

    def describe(self, node: int, terms: Sequence[Term]) -> TreeNode:
        left, threshold, values = self.left.item(node), self.threshold.item(node), self.value[node].tolist()
        term = terms[self.term.item(node)] if left != node else None
        return TreeNode(
            id=node,
            feature=term.source_name if term else None,
            threshold=shown_threshold(term, threshold) if term else None,
            level=term.level if term else None,
            test=condition(term, threshold, above=False) if term else None,
            left=left if term else None,
            right=left + 1 if term else None,
            value=values if len(values) > 1 else values[0],
            row_count=self.row_count.item(node),
        )


@kernel(f"void({_TREE}, {READ_MATRIX}, f8[:, ::1])")
def _predict(
    term: Uint32s, threshold: Floats, left: Uint32s, value: Floats, X: Floats, predictions: Floats
) -> None:
    """Rows descend in groups and without branches, so that their waits for memory overlap."""
    nodes = np.empty(_LANES, np.uint32)
    for first in range(0, len(X), _LANES):
        lanes = min(_LANES, len(X) - first)
        for lane in range(lanes):
            nodes[lane] = 0
        moving = left[0] != 0
        while moving:
            moving = False
            for lane in range(lanes):
                node = nodes[lane]
                child = left[node]
                nodes[lane] = child + (X[np.uint64(first + lane), term[node]] > threshold[node])
                moving |= child != node
        for lane in range(lanes):
            for target in range(value.shape[1]):
                predictions[first + lane, target] = value[nodes[lane], target]


@kernel(f"void({_TREE}, {READ_MATRIX}, u4[::1], f8[:, :, ::1])")
def _credit_steps(
    term: Uint32s, threshold: Floats, left: Uint32s, value: Floats, X: Floats, sources: Uint32s, parts: Floats
) -> None:
    for row in range(len(X)):
        node = 0
        while left[node] != node:
            child = np.int64(left[node]) + (X[row, term[node]] > threshold[node])
            for target in range(value.shape[1]):
                parts[row, target, sources[term[node]]] += value[child, target] - value[node, target]
            node = child


@kernel(f"void({READ_INDICES}, u4[::1])")
def _count_depths(left: Uint32s, depths: Uint32s) -> None:
    for node in range(len(left)):
        if left[node] != node:
            depths[left[node]] = depths[left[node] + 1] = depths[node] + 1


PREDICTOR = TreePredictor
