"""Finds the pairs of columns whose interaction explains most of what an additive fit leaves."""

from math import log

import numpy as np

from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.design import interacting_terms
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats

MOST_PAIR_TERMS = 120
SAMPLE_ROWS = 4000
_MOST_COLUMNS = 500
_MOST_PRODUCTS = 40
_ROWS_PER_COLUMN = 5
_RIDGE = 1e-8
_EXACT_FIT = 1e-12


@np.errstate(all="ignore")
def strongest_pairs(problem: FitProblem, basis: Basis, count: int) -> list[tuple[int, int]]:
    """Up to `count` pairs of source columns to add to `basis`, by forward selection on a sample of the rows.

    A pair must gain more than BIC asks for its terms, and more than the best of so many would by chance.
    """
    by_source = {source: terms for source, terms in interacting_terms(problem.terms).items() if terms}
    sources, terms = list(by_source), [term for each in by_source.values() for term in each]
    if len(sources) < 2 or len(terms) > MOST_PAIR_TERMS or len(basis) > _MOST_COLUMNS:
        return []
    rows = np.random.default_rng(problem.seed).permutation(len(problem.y))[:SAMPLE_ROWS]
    X, root_weights = problem.X[rows], np.sqrt(problem.row_weights[rows, None] / problem.row_weights.mean())
    factors, y = _standardised(X[:, terms]), _standardised(problem.y[rows]) * root_weights
    columns = np.column_stack([np.ones(len(X)), _standardised(basis.expand(X))]) * root_weights

    membership = np.repeat(np.eye(len(sources)), [len(each) for each in by_source.values()], axis=0)
    sizes = np.outer(membership.sum(axis=0), membership.sum(axis=0))
    is_open = np.triu(sizes <= _MOST_PRODUCTS, 1)
    for product in basis.product_terms:
        if len(product) == 2:
            is_open[tuple(sorted(sources.index(problem.terms[term].source) for term in product))] = False
    penalties = sizes * log(len(X)) + 2 * log(max(is_open.sum(), 1))
    weighted = factors * root_weights
    lengths = (weighted**2).T @ factors**2 - (weighted.T @ weighted) ** 2 / len(X)

    pairs: list[tuple[int, int]] = []
    residuals = _residuals(columns, y)
    while len(pairs) < count and (variances := np.mean(residuals**2, axis=0)).max() > _EXACT_FIT:
        # Score statistics rank the pairs, and a refit then says what the best of them truly gains.
        scaled = residuals / np.sqrt(np.maximum(variances, _EXACT_FIT))
        squares = sum(((weighted.T * errors) @ factors) ** 2 for errors in scaled.T)
        scores = squares / np.maximum(lengths, 1e-6)
        is_open &= (columns.shape[1] + sizes) * _ROWS_PER_COLUMN <= len(X)
        if not is_open.any():
            break
        by_pair = np.where(is_open, membership.T @ scores @ membership - penalties, -np.inf)
        first, second = np.unravel_index(by_pair.argmax(), by_pair.shape)
        products = weighted[:, membership[:, first] == 1, None] * factors[:, None, membership[:, second] == 1]
        columns = np.column_stack([columns, products.reshape(len(X), -1)])
        residuals = _residuals(columns, y)
        left = np.maximum(np.mean(residuals**2, axis=0), _EXACT_FIT)
        gain = (len(X) - columns.shape[1]) * np.log(np.maximum(variances, _EXACT_FIT) / left).sum()
        if not gain > penalties[first, second]:
            break
        pairs.append((sources[first], sources[second]))
        is_open[first, second] = False
    return pairs


def _standardised(values: Floats) -> Floats:
    return Scaling.learn(values).apply(values)


def _residuals(columns: Floats, y: Floats) -> Floats:
    gram = columns.T @ columns + _RIDGE * len(y) * np.eye(columns.shape[1])
    return np.asarray(y - columns @ np.linalg.solve(gram, columns.T @ y))
