"""Chooses the columns of a linear model's equation."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import prod

import numpy as np

from ordinate.algorithms.base import FitFailed, FitProblem, Term
from ordinate.algorithms.linear.basis import HINGE, MOST_FACTORS, Basis
from ordinate.algorithms.standardise import power_of_two
from ordinate.arrays import Floats
from ordinate.compiled import READ_MATRIX, kernel

CONTINUOUS = ("number", "elapsed")
_MAX_COLUMNS = 5_000
_ROUNDING = 1e-15
_SAMPLE_ROWS = 8192


def choose_basis(problem: FitProblem, *, fit_intercept: bool, degree: int, knots: int) -> Basis:
    centre, unit = centres_and_units(problem.X)
    references = reference_levels(problem.terms)
    # Without an intercept, the first category's reference level stands in for it.
    left_out = set(references[0 if fit_intercept else 1 :])
    terms = [term for term in range(len(problem.terms)) if term not in left_out]
    singles = [(term, 1, 0.0) for term in terms]
    if degree > 1 or knots:
        for term in terms:
            if problem.terms[term].kind in CONTINUOUS:
                singles += _curves(problem, term, centre[term], degree, knots)
    factors = list(_interaction_factors(problem))
    _check_count(len(singles) + sum(prod(map(len, each)) for each in factors), len(terms))
    padding = (len(problem.terms),) * MOST_FACTORS
    products = [(terms + padding)[:MOST_FACTORS] for each in factors for terms in product(*each)]
    term_of, power, anchor = np.array(singles, dtype=np.float64).reshape(-1, 3).T.copy()
    return Basis(
        origin=centre * fit_intercept,
        factor=1 / unit,
        term=term_of.astype(np.uint32),
        power=power.astype(np.uint32),
        anchor=anchor,
        products=np.array(products, dtype=np.uint32).reshape(-1, MOST_FACTORS),
    )


def centres_and_units(X: Floats) -> tuple[Floats, Floats]:
    """Roughly each column's mean, and a power of two near its range. QR finds the exact moments."""
    shift, spread = _differences(np.ascontiguousarray(X[:: 1 + len(X) // _SAMPLE_ROWS]))
    centre = X[0] + shift
    if len(X) >= _SAMPLE_ROWS and not (spread > _ROUNDING * np.abs(centre)).all():
        shift, spread = _differences(X)
        centre = X[0] + shift
    # What varies by rounding alone is measured by its size, and so comes out as constant.
    unit = np.where(spread > _ROUNDING * np.abs(centre), spread, np.abs(centre))
    return centre, power_of_two(np.where(unit > 0, unit, 1))


def reference_levels(terms: Sequence[Term]) -> list[int]:
    """The first level of each category, which is left to the intercept."""
    references: dict[int, int] = {}
    for index, term in enumerate(terms):
        if term.kind == "level":
            references.setdefault(term.source, index)
    return list(references.values())


def interacting_terms(terms: Sequence[Term]) -> dict[int, list[int]]:
    """By source column, the terms that stand for it in an interaction."""
    references = set(reference_levels(terms))
    plain = {term.source for term in terms if term.kind in (*CONTINUOUS, "level")}
    by_source: dict[int, list[int]] = {term.source: [] for term in terms}
    for index, term in enumerate(terms):
        kinds = (*CONTINUOUS, "level") if term.source in plain else ("mean",)
        if term.kind in kinds and index not in references:
            by_source[term.source].append(index)
    return by_source


def _interaction_factors(problem: FitProblem) -> Iterator[list[list[int]]]:
    """For each interaction, the terms of each of its columns.

    An interaction brings in those that are left when a category is taken out of it, as in R's formulas.
    Without them the fit would depend on which level is the reference.
    """
    if not problem.interactions:
        return
    by_source = interacting_terms(problem.terms)
    categories = {term.source for term in problem.terms if term.kind == "level"}
    interactions = {frozenset(sources): sources for sources in problem.interactions}
    for sources in problem.interactions:
        for pair in combinations(sources, 2):
            if set(sources).difference(pair) <= categories:
                interactions.setdefault(frozenset(pair), pair)
    for sources in sorted(interactions.values(), key=len):
        yield [by_source[source] for source in sources]


def _check_count(column_count: int, term_count: int) -> None:
    if column_count > max(term_count, _MAX_COLUMNS):
        raise FitFailed(
            f"With its powers, knots and interactions the equation has {column_count:,} terms; the most is "
            f"{_MAX_COLUMNS:,}. Ask for fewer of them, or use fewer features."
        )


def _curves(
    problem: FitProblem, term: int, mean: float, degree: int, knots: int
) -> list[tuple[int, int, float]]:
    """The term, power and anchor of no more powers and hinges than its distinct values can tell apart."""
    values = problem.X[:, term]
    if problem.weights is None:
        distinct, counts = np.unique(values, return_counts=True)
    else:
        distinct, places = np.unique(values, return_inverse=True)
        counts = np.bincount(places, problem.weights / min(problem.weights.min(), 1))
    degree = min(degree, len(distinct) - 1)
    anchors = _knots(distinct, counts.cumsum(), knots)[: len(distinct) - 1 - degree]
    return [(term, power, mean) for power in range(2, degree + 1)] + [(term, HINGE, at) for at in anchors]


def _knots(distinct: Floats, rows_up_to: Floats, count: int) -> list[float]:
    """Evenly spaced quantiles inside the range, at most one from each value up to the next."""
    positions = np.arange(1, count + 1) * (rows_up_to[-1] - 1) / (count + 1)
    below, above = distinct[rows_up_to.searchsorted([np.floor(positions), np.ceil(positions)], side="right")]
    quantiles = below + positions % 1 * (above - below)
    inside = quantiles[(distinct[0] < quantiles) & (quantiles < distinct[-1])]
    _, first = np.unique(np.searchsorted(distinct, inside, side="right"), return_index=True)
    return list(inside[first])


@kernel(f"UniTuple(f8[::1], 2)({READ_MATRIX})")
def _differences(X: Floats) -> tuple[Floats, Floats]:
    """The mean and the largest size of the rows' differences from the first."""
    mean, largest, share = np.zeros(X.shape[1]), np.zeros(X.shape[1]), 1 / len(X)
    for row in range(len(X)):
        for j in range(X.shape[1]):
            difference = X[row, j] - X[0, j]
            mean[j] += difference * share
            largest[j] = max(largest[j], abs(difference))
    return mean, largest
