"""Chooses a linear model's columns."""

from collections.abc import Sequence

import numpy as np

from ordinate.algorithms.base import FitFailed, Problem, Term
from ordinate.algorithms.linear.basis import BEND, Basis
from ordinate.algorithms.regressor import power_of_two
from ordinate.arrays import Floats
from ordinate.compiled import READ_MATRIX, kernel

CURVABLE = ("number", "elapsed")
_MAX_COLUMNS = 5_000
_ROUNDING = 1e-15

_Column = tuple[int, int, float]


def design(problem: Problem, *, fit_intercept: bool, degree: int, knots: int) -> Basis:
    centre, unit = centres_and_units(problem.X)
    terms = _without_references(problem.terms, fit_intercept)
    columns = [(term, 1, 0.0) for term in terms]
    for term in terms:
        if (degree > 1 or knots) and problem.terms[term].kind in CURVABLE:
            columns += _curves(term, np.sort(problem.X[:, term]), centre[term], degree, knots)
    if len(columns) > max(len(terms), _MAX_COLUMNS):
        raise FitFailed(
            f"degree={degree} and knots={knots} make {len(columns):,} terms; the most is {_MAX_COLUMNS:,}. "
            "Lower them, or use fewer features."
        )
    term_of, power, anchor = np.array(columns, dtype=np.float64).reshape(-1, 3).T.copy()
    return Basis(centre * fit_intercept, 1 / unit, term_of.astype(np.uint32), power.astype(np.uint32), anchor)


def centres_and_units(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and a power of two near its range, in one pass. QR finds the exact moments."""
    shift, spread = np.zeros((2, X.shape[1]))
    _differences(X, shift, spread)
    centre = X[0] + shift
    # What varies by rounding alone is measured by its size, and so comes out as constant.
    unit = np.where(spread > _ROUNDING * np.abs(centre), spread, np.abs(centre))
    return centre, power_of_two(np.where(unit > 0, unit, 1))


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


@kernel(f"void({READ_MATRIX}, f8[::1], f8[::1])")
def _differences(X: Floats, mean: Floats, largest: Floats) -> None:
    """The mean and the largest size of the rows' differences from the first."""
    share = 1 / len(X)
    for row in range(len(X)):
        for j in range(X.shape[1]):
            difference = X[row, j] - X[0, j]
            mean[j] += difference * share
            largest[j] = max(largest[j], abs(difference))
