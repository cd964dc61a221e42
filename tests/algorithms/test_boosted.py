"""Boosted trees against scikit-learn's, and their explanations against brute force."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss, root_mean_squared_error

from ordinate.algorithms.base import FitProblem, InvalidModel
from ordinate.algorithms.boosted.predictor import BoostedPredictor
from ordinate.algorithms.boosted.trainer import TRAINER
from ordinate.schemas.params import BoostedParams

X, Y = make_friedman1(1500, 5, noise=1, random_state=0)
NEW, NEW_Y = make_friedman1(1000, 5, noise=1, random_state=1)


def fit(X, y, weights=None, **params):
    [params] = BoostedParams(**params).candidates()
    return TRAINER.fit(FitProblem.of_numbers(X, y, weights), params).predictor


def test_stumps_on_every_row_and_value_are_scikit_learns():
    coarse, weights = X.round(1), np.random.default_rng(0).uniform(0.2, 3, len(X))
    shared = {"n_estimators": 40, "learning_rate": 0.3, "max_depth": 1, "subsample": 1.0, "max_features": 1.0}
    peer = GradientBoostingRegressor(**shared).fit(coarse, Y, weights)
    ours = fit(coarse, Y, weights, **shared, l2_regularization=0)
    assert_allclose(ours.predict(NEW)[:, 0], peer.predict(NEW), atol=1e-9)


def test_it_is_as_accurate_as_scikit_learns_booster():
    ours, peer = fit(X, Y).predict(NEW), GradientBoostingRegressor().fit(X, Y).predict(NEW)
    assert root_mean_squared_error(NEW_Y, ours) < root_mean_squared_error(NEW_Y, peer)


@pytest.mark.parametrize(("loss", "share"), [("quantile", 0.1), ("quantile", 0.9), ("absolute", 0.5)])
def test_a_quantile_of_skewed_errors_is_fitted_as_well_as_by_scikit_learn(loss, share):
    random = np.random.default_rng(0)
    y, new_y = (
        5 * rows[:, 0] + (1 + 3 * rows[:, 1]) * random.exponential(size=len(rows)) for rows in (X, NEW)
    )
    shared = {"n_estimators": 60, "max_depth": 2, "learning_rate": 0.1}
    ours = fit(X, y, loss=loss, quantile=share, **shared).predict(NEW)[:, 0]
    peer = GradientBoostingRegressor(loss="quantile", alpha=share, **shared).fit(X, y).predict(NEW)
    assert np.mean(new_y <= ours) == pytest.approx(share, abs=0.04)
    assert mean_pinball_loss(new_y, ours, alpha=share) < 1.03 * mean_pinball_loss(new_y, peer, alpha=share)


@pytest.mark.parametrize("start", ["constant", "linear"])
def test_contributions_are_the_shapley_values_over_the_training_rows(start):
    rows, weights, sources = X[:120], 1.0 + np.arange(120) % 3, np.array([0, 1, 2, 1, 3])
    problem = FitProblem.of_numbers(rows, np.column_stack([Y[:120], Y[:120] ** 2]))
    model = fit(rows, problem.y, weights, n_estimators=15, max_depth=5, start=start)
    terms = [replace(term, source=source) for term, source in zip(problem.terms, sources, strict=True)]

    def worth(row, coalition):
        mixed = np.where(np.isin(sources, coalition), row, rows)
        return np.average(model.predict(mixed), axis=0, weights=weights)

    base, parts = model.contributions(NEW[:3], terms, 4)
    assert_allclose(base, worth(NEW[0], ()))
    for row, found in zip(NEW[:3], parts, strict=True):
        for player in range(4):
            others = [other for other in range(4) if other != player]
            coalitions = [each for size in range(4) for each in combinations(others, size)]
            gains = [(worth(row, (*c, player)) - worth(row, c)) / (4 * comb(3, len(c))) for c in coalitions]
            assert_allclose(found[:, player], sum(gains), atol=1e-9)


def test_each_stage_predicts_what_a_fit_of_so_many_trees_does():
    problem = FitProblem.of_numbers(X[:200], Y[:200])
    stages = TRAINER.stages(BoostedParams(max_depth=3).candidates()[0])[:10]
    for params, predicted in zip(stages, TRAINER.predict_stages(problem, stages, NEW), strict=True):
        assert_array_equal(predicted, TRAINER.fit(problem, params).predictor.predict(NEW))


def test_a_rare_extreme_value_gets_a_bin_of_its_own():
    x = np.append(np.arange(5000.0), [1e6, 1e6])[:, None]
    model = fit(x, 100.0 * (x[:, 0] > 5000), n_estimators=60, learning_rate=0.5, max_bins=32)
    assert_allclose(model.predict(np.array([[4999.0], [1e6]]))[:, 0], [0, 100], atol=0.1)


@pytest.mark.parametrize(
    ("name", "value"), [("columns", 5), ("columns", -1), ("terms", 5), ("covers", -1), ("values", np.nan)]
)
def test_damaged_trees_are_refused(name, value):
    arrays = fit(X[:50], Y[:50], n_estimators=2).arrays()
    arrays[name].flat[0] = value
    with pytest.raises(InvalidModel):
        BoostedPredictor.from_arrays(arrays, 5, 1)
