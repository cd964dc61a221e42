"""A fitted boosted model: for each target, a straight line plus a sum of symmetric trees."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ordinate.algorithms.base import InvalidModel, Predictor, Term
from ordinate.algorithms.boosted.shapley import add_shapley_values, leaf_shapley_values
from ordinate.algorithms.boosted.trees import MAX_BINS, MAX_DEPTH, Bytes, add_trees, binned
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats, Indices
from ordinate.compiled import READ_MATRIX, kernel
from ordinate.schemas.summaries import BoostedSummary, Importance


class _Explainer(NamedTuple):
    """The source of each term and of each tree's levels, and by target the `leaf_shapley_values`."""

    term_sources: Indices
    sources: Indices
    table: Floats


@dataclass(frozen=True, eq=False)
class BoostedPredictor(Predictor):
    """The last four arrays are those of `Trees`, stacked by target."""

    average_row: Floats  # (terms,)
    intercepts: Floats  # (targets,): the line at the average row.
    slopes: Floats  # (targets, terms)
    terms: Indices  # (columns,): the terms that the trees may ask about.
    borders: Floats  # (columns, MAX_BINS)
    columns: Indices
    cuts: Bytes
    values: Floats
    covers: Floats
    _explainers: list[_Explainer] = field(default_factory=list, init=False)

    def predict(self, X: Floats) -> Floats:
        return _predict(X, *self._arguments)

    @cached_property
    def _arguments(self) -> tuple[Any, ...]:
        return tuple(array for name, array in self.arrays().items() if name != "covers")

    def arrays(self) -> Arrays:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        terms = stored_array(arrays, "terms", np.int64, (None,))
        columns = stored_array(arrays, "columns", np.int64, (target_count, None, None))
        _, tree_count, depth = columns.shape
        if not 1 <= depth <= MAX_DEPTH:
            raise InvalidModel("its trees have a depth that is out of range")
        by_leaf = (target_count, tree_count, 2**depth)
        model = cls(
            average_row=stored_array(arrays, "average_row", np.float64, (term_count,)),
            intercepts=stored_array(arrays, "intercepts", np.float64, (target_count,)),
            slopes=stored_array(arrays, "slopes", np.float64, (target_count, term_count)),
            terms=terms,
            borders=stored_array(arrays, "borders", np.float64, (len(terms), MAX_BINS), finite=False),
            columns=columns,
            cuts=stored_array(arrays, "cuts", np.uint8, columns.shape),
            values=stored_array(arrays, "values", np.float64, by_leaf),
            covers=stored_array(arrays, "covers", np.float64, by_leaf),
        )
        if ((terms < 0) | (terms >= term_count)).any() or ((columns < 0) | (columns >= len(terms))).any():
            raise InvalidModel("a tree asks about a column that does not exist")
        if (model.covers < 0).any() or not model.covers.any(axis=2).all():
            raise InvalidModel("a tree has no training rows")
        return model

    @cached_property
    def row_cost(self) -> float:
        return 30 + 10 * len(self.terms) + 0.5 * self.slopes.size + 0.15 * self.columns.size

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        """Exact Shapley values of the source columns, with the training rows as the background."""
        sources = [term.source for term in terms]
        explainer = next((each for each in self._explainers if each.term_sources.tolist() == sources), None)
        if explainer is None:
            explainer = self._explainer(np.array(sources, dtype=np.intp))
            self._explainers.append(explainer)
        arguments = self.average_row, self.slopes, self.terms, self.borders, self.columns, self.cuts
        return self._mean_prediction.copy(), _explain(X, *arguments, *explainer, source_count)

    def _explainer(self, term_sources: Indices) -> _Explainer:
        sources = term_sources[self.terms][self.columns]
        table = np.array(list(map(leaf_shapley_values, sources, self.values, self.covers)))
        return _Explainer(term_sources, sources, table)

    @cached_property
    def _mean_prediction(self) -> Floats:
        shares = self.covers / self.covers.sum(axis=2, keepdims=True)
        return np.asarray(self.intercepts + (shares * self.values).sum(axis=(1, 2)))

    def contribution_cost(self, source_count: int) -> float:
        return self.row_cost + 2 * self.columns.size

    def contribution_setup_cost(self) -> float:
        return 0.0 if self._explainers else 6.0 * self.values.size * self.values.shape[2]

    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> BoostedSummary:
        _, tree_count, depth = self.columns.shape
        names = [term.name for term, own in zip(terms, self.slopes.T, strict=True) if own.any()]
        return BoostedSummary(importances=importances, trees=tree_count, depth=depth, linear_terms=names)


@kernel(f"f8[:, ::1]({READ_MATRIX}, f8[::1], f8[::1], f8[:, ::1])")
def line_values(X: Floats, average_row: Floats, intercepts: Floats, slopes: Floats) -> Floats:
    """`(targets, rows)`."""
    sums = np.empty((len(intercepts), len(X)))
    for target in range(len(sums)):
        sums[target] = intercepts[target]
        used = np.flatnonzero(slopes[target])
        for row in range(len(X)):
            for term in used:
                sums[target, row] += (X[row, term] - average_row[term]) * slopes[target, term]
    return sums


@kernel(
    f"f8[:, ::1]({READ_MATRIX}, f8[::1], f8[::1], f8[:, ::1], intp[::1], f8[:, ::1],"
    " intp[:, :, ::1], u1[:, :, ::1], f8[:, :, ::1])"
)
def _predict(
    X: Floats,
    average_row: Floats,
    intercepts: Floats,
    slopes: Floats,
    terms: Indices,
    borders: Floats,
    columns: Indices,
    cuts: Bytes,
    values: Floats,
) -> Floats:
    bins, sums = binned(X, terms, borders), line_values(X, average_row, intercepts, slopes)
    for target in range(len(sums)):
        add_trees(bins, columns[target], cuts[target], values[target], sums[target])
    return np.ascontiguousarray(sums.T)


@kernel(
    f"f8[:, :, ::1]({READ_MATRIX}, f8[::1], f8[:, ::1], intp[::1], f8[:, ::1], intp[:, :, ::1],"
    " u1[:, :, ::1], intp[::1], intp[:, :, ::1], f8[:, :, :, ::1], intp)"
)
def _explain(
    X: Floats,
    average_row: Floats,
    slopes: Floats,
    terms: Indices,
    borders: Floats,
    columns: Indices,
    cuts: Bytes,
    term_sources: Indices,
    sources: Indices,
    table: Floats,
    source_count: int,
) -> Floats:
    bins, parts = binned(X, terms, borders), np.zeros((len(X), len(slopes), source_count))
    for target in range(len(slopes)):
        for term in np.flatnonzero(slopes[target]):
            for row in range(len(X)):
                distance = X[row, term] - average_row[term]
                parts[row, target, term_sources[term]] += distance * slopes[target, term]
        add_shapley_values(
            bins, columns[target], cuts[target], sources[target], table[target], parts[:, target]
        )
    return parts


PREDICTOR = BoostedPredictor
