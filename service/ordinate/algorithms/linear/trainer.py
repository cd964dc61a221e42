"""Fits and tunes linear models. Candidates with the same columns share one factorisation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import sqrt

import numpy as np

from ordinate.algorithms.base import Fit, FitFailed, FitProblem, Trainer
from ordinate.algorithms.linear.design import CONTINUOUS
from ordinate.algorithms.linear.fitting import LinearSettings, factorise, find_pairs, fit_linear, solve
from ordinate.algorithms.linear.pairs import MOST_PAIR_TERMS, SAMPLE_ROWS
from ordinate.algorithms.linear.qr import Factorisation
from ordinate.arrays import Floats
from ordinate.schemas.params import LinearParams, Params

_DEFAULTS = LinearParams().candidates()[0]
_RIDGE_PATH = (1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_PAIRS = (1, 2, 5)
_KNOTS = (1, 3, 7)
_RIDGE_WITH_KNOTS = (1e-4, 3e-3)
_ROWS_PER_HINGE_COLUMN = 10
_MAX_HINGE_COLUMNS = 150


class LinearTrainer(Trainer):
    tuned_by_default = False

    def fit(self, problem: FitProblem, params: Params) -> Fit:
        return fit_linear(problem, LinearSettings(**params))

    def grid(self, problem: FitProblem) -> list[Params]:
        """Least squares, ridge, interactions, and knots, which unlike powers stay tame outside the data."""
        rows, terms = problem.X.shape
        numbers = sum(term.kind in CONTINUOUS for term in problem.terms)
        room = min(rows // _ROWS_PER_HINGE_COLUMN, _MAX_HINGE_COLUMNS) - terms
        knot_counts = [knots for knots in _KNOTS if 0 < knots * numbers <= room]
        changes: list[Params] = [{"alpha": alpha} for alpha in (0.0, *_RIDGE_PATH)]
        has_pairs = room > 0 and len({term.source for term in problem.terms}) > 1 and terms <= MOST_PAIR_TERMS
        if has_pairs:
            changes += [{"pairs": pairs} for pairs in _PAIRS]
        changes += [{"knots": knots, "alpha": alpha} for knots in knot_counts for alpha in _RIDGE_WITH_KNOTS]
        if has_pairs and knot_counts:
            few_knots = max(knot_counts[:2])
            changes.append({"knots": few_knots, "alpha": _RIDGE_WITH_KNOTS[0], "pairs": _PAIRS[-1]})
        return [_DEFAULTS | change for change in changes]

    @np.errstate(over="ignore", invalid="ignore")
    def predict_candidates(self, problem: FitProblem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        predictions = np.full((len(candidates), len(X_test), problem.y.shape[1]), np.nan)
        for family in _families(candidates):
            with suppress(FitFailed):
                for index, predicted in _predict_family(problem, family, X_test):
                    predictions[index] = predicted
        return predictions

    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        total = 0.0
        for family in _families(candidates):
            first = next(iter(family.values()))
            per_term = first.degree + first.knots
            width = term_count * per_term + 2
            pair_counts = {settings.pairs for settings in family.values()}
            for pairs in pair_counts:
                total += _factorising_work(row_count, width + pairs)
                total += term_count * (5e4 + 8 * row_count) * (per_term > 1)
            total += max(pair_counts) * _factorising_work(min(row_count, SAMPLE_ROWS), width)
            total += sum(_solving_work(row_count, width, settings) for settings in family.values())
        return total


def _families(candidates: Sequence[Params]) -> list[dict[int, LinearSettings]]:
    """Candidates, by their index, that have the same columns apart from their pairs."""
    families: dict[tuple[bool, int, int], dict[int, LinearSettings]] = defaultdict(dict)
    for index, settings in enumerate(LinearSettings(**params) for params in candidates):
        families[settings.fit_intercept, settings.degree, settings.knots][index] = settings
    return list(families.values())


def _predict_family(
    problem: FitProblem, family: dict[int, LinearSettings], X_test: Floats
) -> Iterator[tuple[int, Floats]]:
    pairs = find_pairs(problem, max(family.values(), key=lambda settings: settings.pairs))
    by_pair_count: dict[int, Factorisation] = {}
    for index, settings in family.items():
        count = min(settings.pairs, len(pairs))
        if count not in by_pair_count:
            by_pair_count[count] = factorise(problem, settings, pairs[:count])
        qr = by_pair_count[count]
        with suppress(FitFailed):
            offset, coefficients = solve(problem, qr, settings)
            yield index, qr.basis.predict(X_test, offset, coefficients, qr.basis.slopes(coefficients))


def _factorising_work(row_count: int, width: int) -> float:
    rank = min(row_count, width)
    return 1e5 + row_count * width * (2 + 0.035 * rank) + 0.5 * rank**2 * width


def _solving_work(row_count: int, width: int, settings: LinearSettings) -> float:
    if settings.loss != "squared":
        return 3e6 + row_count * width * 60 + 3e3 * sqrt(row_count * min(row_count, width) ** 3)
    if settings.alpha and settings.l1_ratio:
        return 5e5 + 300 * min(row_count, width) * width
    return 2e4 + 0.2 * row_count * width


TRAINER = LinearTrainer()
