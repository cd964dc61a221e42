"""Fits and tunes linear models. Candidates with the same columns share one factorisation."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from math import sqrt

import numpy as np

from ordinate.algorithms.base import Fit, FitFailed, Problem, Trainer
from ordinate.algorithms.linear.design import CONTINUOUS
from ordinate.algorithms.linear.fitting import Settings, factorise, fit_linear, solve
from ordinate.arrays import Floats
from ordinate.schemas.params import LinearParams, Params

_DEFAULTS = LinearParams().candidates()[0]
_RIDGE_PATH = (1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_KNOTS = (1, 3, 7)
_RIDGE_WITH_KNOTS = (1e-4, 3e-3)
_ROWS_PER_HINGE_COLUMN = 10
_MAX_HINGE_COLUMNS = 150


class LinearTrainer(Trainer):
    tuned_by_default = False

    def fit(self, problem: Problem, params: Params) -> Fit:
        return fit_linear(problem, Settings.of(params))

    def grid(self, problem: Problem) -> list[Params]:
        """Least squares, ridge, and then knots, which unlike powers stay tame outside the data."""
        rows, terms = problem.X.shape
        numbers = sum(term.kind in CONTINUOUS for term in problem.terms)
        room = min(rows // _ROWS_PER_HINGE_COLUMN, _MAX_HINGE_COLUMNS) - terms
        return [_DEFAULTS | {"alpha": alpha} for alpha in (0.0, *_RIDGE_PATH)] + [
            _DEFAULTS | {"knots": knots, "alpha": alpha}
            for knots in _KNOTS
            if 0 < knots * numbers <= room
            for alpha in _RIDGE_WITH_KNOTS
        ]

    @np.errstate(over="ignore", invalid="ignore")
    def predict_candidates(self, problem: Problem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        predictions = np.full((len(candidates), len(X_test), problem.y.shape[1]), np.nan)
        settings = [Settings.of(params) for params in candidates]
        for family in _families(settings):
            with suppress(FitFailed):
                qr = factorise(problem, settings[family[0]])
                for index in family:
                    with suppress(FitFailed):
                        offset, coefficients = solve(problem, qr, settings[index])
                        slopes = qr.basis.slopes(coefficients)
                        predictions[index] = qr.basis.predict(X_test, offset, coefficients, slopes)
        return predictions

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        total = 0.0
        settings = [Settings.of(params) for params in candidates]
        for family in _families(settings):
            per_term = settings[family[0]].degree + settings[family[0]].knots
            width = term_count * per_term + 2
            rank = min(row_count, width)
            total += 1e5 + row_count * width * (2 + 0.035 * rank) + 0.5 * rank**2 * width
            total += term_count * (5e4 + 8 * row_count) * (per_term > 1)
            total += sum(_solving_work(row_count, width, settings[index]) for index in family)
        return total


def _families(candidates: Sequence[Settings]) -> list[list[int]]:
    """The indices of candidates that have the same columns."""
    families = defaultdict(list)
    for index, settings in enumerate(candidates):
        families[settings.fit_intercept, settings.degree, settings.knots].append(index)
    return list(families.values())


def _solving_work(row_count: int, width: int, settings: Settings) -> float:
    if settings.loss != "squared":
        return 3e6 + row_count * width * 60 + 3e3 * sqrt(row_count * min(row_count, width) ** 3)
    if settings.alpha and settings.l1_ratio:
        return 5e5 + 300 * min(row_count, width) * width
    return 2e4 + 0.2 * row_count * width


TRAINER = LinearTrainer()
