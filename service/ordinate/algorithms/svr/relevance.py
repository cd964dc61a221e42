"""How much each term should count in a kernel's distances, as in automatic relevance determination."""

from dataclasses import replace

import numpy as np

from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.boosted.trainer import TRAINER
from ordinate.arrays import Floats
from ordinate.schemas.params import BoostedParams

[_PARAMS] = BoostedParams(n_estimators=40, learning_rate=0.2, max_depth=4, max_bins=32).candidates()
_EXPLAINED_ROWS = 1000
# No term is left out altogether: the trees use only one of several that say the same.
_LEAST_SHARE = 0.01


def relevance(problem: FitProblem) -> Floats:
    """For each term, the root of the spread of its Shapley values in a small boosted fit; at most 1."""
    params = _PARAMS | {"l2_regularization": 3 * problem.row_weights.mean()}
    predictor = TRAINER.fit(replace(problem, progress=lambda _: None), params).predictor
    terms = [replace(term, source=index) for index, term in enumerate(problem.terms)]
    X = np.ascontiguousarray(problem.X[:: len(problem.X) // _EXPLAINED_ROWS + 1])
    spreads = predictor.contributions(X, terms, len(terms))[1].std(axis=0)
    largest = spreads.max(axis=1, keepdims=True, initial=np.finfo(np.float64).tiny)
    return np.asarray(np.sqrt(np.maximum((spreads / largest).mean(axis=0), _LEAST_SHARE)))


def relevance_work(row_count: int, term_count: int) -> float:
    return TRAINER.work(row_count, term_count, [_PARAMS])
