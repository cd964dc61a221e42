"""Exact Shapley values of a linear model's columns, against the training rows (Lundberg and Lee 2017).

A column of one term gives that term its distance from its mean. A product is a game among its factors,
in which those that are left out take their values from the training rows.
"""

from functools import cache
from math import gamma

import numpy as np

from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.linear.basis import BASIS_ARRAYS, MOST_FACTORS, Basis, BasisArrays, single_value
from ordinate.arrays import Floats, Indices
from ordinate.compiled import READ_MATRIX, READ_VECTOR, helper, kernel

# A subset of a product's factors is a number, with one bit for each factor.
SUBSETS = 2**MOST_FACTORS


def factor_means(problem: FitProblem, basis: Basis, mean: Floats, fit_intercept: bool) -> Floats:
    """`(products, SUBSETS)`: the mean product of each subset of factors. With no intercept, that at zero."""

    @cache
    def mean_product(*terms: int) -> float:
        if not terms or not fit_intercept:
            return float(not terms)
        values = problem.X[:, terms] * basis.factor[list(terms)]
        return float(np.average(values.prod(axis=1), weights=problem.weights))

    means = np.zeros((len(basis.products), SUBSETS))
    for index, terms in enumerate(basis.product_terms):
        everything = 2 ** len(terms) - 1
        for subset in range(everything):
            means[index, subset] = mean_product(*(terms[place] for place in _members(subset)))
        means[index, everything] = mean[len(basis.term) + index]
    return means


def _members(subset: int) -> list[int]:
    return [place for place in range(MOST_FACTORS) if subset >> place & 1]


@helper()
def _product_share(factors: Floats, count: int, means: Floats, place: int) -> float:
    """What the factor at `place` adds to each subset of the others, averaged over the orders of joining."""
    everything, own, share = 2**count - 1, 1 << place, 0.0
    for known in range(everything):
        if known & own:
            continue
        product, size = 1.0, 0
        for other in range(count):
            if known >> other & 1:
                product, size = product * factors[other], size + 1
        gain = factors[place] * means[everything - known - own] - means[everything - known]
        share += product * gain * gamma(size + 1) * gamma(count - size) / gamma(count + 1)
    return share


@kernel(
    f"void({BASIS_ARRAYS}, {READ_MATRIX}, {READ_VECTOR}, {READ_MATRIX}, i8[::1], {READ_MATRIX}, "
    "f8[:, :, ::1])"
)
def add_shares(
    basis: BasisArrays,
    coefficients: Floats,
    mean: Floats,
    factor_means: Floats,
    sources: Indices,
    X: Floats,
    parts: Floats,
) -> None:
    """Add each term's shares to its source's place in `parts`, which is `(rows, targets, sources)`."""
    origin, factor, term, power, anchor, products = basis
    factors = np.empty(MOST_FACTORS)
    for row in range(len(X)):
        for column in range(len(term)):
            j = term[column]
            share = (
                single_value(X[row, j], origin[j], factor[j], power[column], anchor[column]) - mean[column]
            )
            for target in range(len(coefficients)):
                parts[row, target, sources[j]] += coefficients[target, column] * share
        for index in range(len(products)):
            count = 0
            while count < MOST_FACTORS and products[index, count] < len(factor):
                factors[count] = X[row, products[index, count]] * factor[products[index, count]]
                count += 1
            for place in range(count):
                share = _product_share(factors, count, factor_means[index], place)
                source = sources[products[index, place]]
                for target in range(len(coefficients)):
                    parts[row, target, source] += coefficients[target, len(term) + index] * share
