"""Exact Shapley values of a linear model's columns, against the training rows (Lundberg and Lee 2017).

A column of one term gives that term its distance from its mean. A product is a game among its factors,
in which those that are left out take their values from the training rows.
"""

from collections.abc import Iterator
from functools import cache
from math import comb

import numpy as np

from ordinate.algorithms.base import Problem
from ordinate.algorithms.linear.basis import MOST_FACTORS, Basis
from ordinate.arrays import Floats

# A subset of a product's factors is a number, with one bit for each factor.
SUBSETS = 2**MOST_FACTORS


def factor_means(problem: Problem, basis: Basis, mean: Floats, fit_intercept: bool) -> Floats:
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


def column_shares(
    basis: Basis, X: Floats, mean: Floats, factor_means: Floats
) -> Iterator[tuple[int, int, Floats]]:
    """A column, one of its terms, and that term's share of the column's distance from its mean, by row."""
    distances = (basis.expand(X) - mean).T
    for column, terms in enumerate(basis.column_terms):
        if len(terms) == 1:
            yield column, terms[0], distances[column]
            continue
        shares = _product_shares(X[:, terms] * basis.factor[terms], factor_means[column - len(basis.term)])
        for term, share in zip(terms, shares, strict=True):
            yield column, term, share


def _product_shares(factors: Floats, means: Floats) -> Floats:
    """`(factors, rows)`."""
    count = factors.shape[1]
    subsets = range(2**count)
    worth = [factors[:, _members(subset)].prod(axis=1) * means[subsets[-1] - subset] for subset in subsets]
    shares = np.zeros(factors.T.shape)
    for subset in subsets:
        for place in _members(subset):
            gain = worth[subset] - worth[subset - 2**place]
            shares[place] += gain / (count * comb(count - 1, subset.bit_count() - 1))
    return shares


def _members(subset: int) -> list[int]:
    return [place for place in range(MOST_FACTORS) if subset >> place & 1]
