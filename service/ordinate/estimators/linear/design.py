"""Chooses a linear model's columns."""

from collections.abc import Sequence

import numpy as np

from ordinate.estimators.base import FitFailed, Floats, Problem, Term
from ordinate.estimators.linear.basis import BEND, Basis
from ordinate.estimators.regressor import power_of_two
from ordinate.estimators.standardise import Scaling

CURVABLE = ("number", "elapsed")
MAX_COLUMNS = 5_000

_Column = tuple[int, int, float]


def design(problem: Problem, *, fit_intercept: bool, degree: int, knots: int) -> Basis:
    scaling = Scaling.learn(problem.X)
    terms = _without_references(problem.terms, fit_intercept)
    columns = [(term, 1, 0.0) for term in terms]
    for term in terms:
        if (degree > 1 or knots) and problem.terms[term].kind in CURVABLE:
            columns += _curves(term, np.sort(problem.X[:, term]), scaling.mean[term], degree, knots)
    if len(columns) > max(len(terms), MAX_COLUMNS):
        raise FitFailed(
            f"degree={degree} and knots={knots} make {len(columns):,} terms; the most is {MAX_COLUMNS:,}. "
            "Lower them, or use fewer features."
        )
    term_of, power, anchor = np.array(columns, dtype=np.float64).reshape(-1, 3).T.copy()
    origin = scaling.mean if fit_intercept else np.zeros_like(scaling.mean)
    factor = 1 / power_of_two(scaling.scale)
    return Basis(origin, factor, term_of.astype(np.uint32), power.astype(np.uint32), anchor)


def _without_references(terms: Sequence[Term], fit_intercept: bool) -> list[int]:
    """Each category's most frequent level is left to the intercept, or else to the first category."""
    references: dict[int, int] = {}
    for index, term in enumerate(terms):
        if term.kind == "level":
            references.setdefault(term.source, index)
    dropped = set(list(references.values())[0 if fit_intercept else 1 :])
    return [index for index in range(len(terms)) if index not in dropped]


def _curves(term: int, rising: Floats, mean: float, degree: int, knots: int) -> list[_Column]:
    """No more powers and bends than the column's distinct values can tell apart."""
    distinct = rising[np.append(True, rising[1:] != rising[:-1])]
    degree = min(degree, len(distinct) - 1)
    bends = _bends(rising, distinct, knots)[: len(distinct) - 1 - degree]
    return [(term, power, mean) for power in range(2, degree + 1)] + [(term, BEND, at) for at in bends]


def _bends(rising: Floats, distinct: Floats, count: int) -> list[float]:
    """Evenly spaced quantiles inside the range, at most one from each value up to the next."""
    positions = np.arange(1, count + 1) * (len(rising) - 1) / (count + 1)
    below, share = positions.astype(np.intp), positions % 1
    quantiles = rising[below] + share * (rising[np.ceil(positions).astype(np.intp)] - rising[below])
    inside = quantiles[(distinct[0] < quantiles) & (quantiles < distinct[-1])]
    _, first = np.unique(np.searchsorted(distinct, inside, side="right"), return_index=True)
    return list(inside[first])
