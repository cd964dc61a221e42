"""Scores against scikit-learn's, and where they are undefined."""

import numpy as np
import pytest
from sklearn import metrics

from ordinate.model.scores import mean_r2, score
from tests.support.calls import train

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.uniform(1, 9, (50, 2))
PREDICTED = TRUTH + RANDOM.normal(size=(50, 2))


def test_every_score_is_scikit_learns():
    pair = TRUTH[:, 1], PREDICTED[:, 1]
    assert score(["a", "b"], TRUTH, PREDICTED)["b"].model_dump() == pytest.approx(
        {
            "r2": metrics.r2_score(*pair),
            "rmse": metrics.root_mean_squared_error(*pair),
            "mse": metrics.mean_squared_error(*pair),
            "mae": metrics.mean_absolute_error(*pair),
            "max_error": metrics.max_error(*pair),
            "mape": metrics.mean_absolute_percentage_error(*pair),
        }
    )
    assert mean_r2(TRUTH, PREDICTED) == pytest.approx(metrics.r2_score(TRUTH, PREDICTED))


@pytest.mark.parametrize("unit", [1e-300, 1e307])
def test_scores_survive_any_unit(unit):
    scores = score(["a", "b"], TRUTH * unit, PREDICTED * unit)["a"]
    pair = TRUTH[:, 0], PREDICTED[:, 0]
    assert scores.r2 == pytest.approx(metrics.r2_score(*pair))
    assert scores.rmse / unit == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert scores.mae / unit == pytest.approx(metrics.mean_absolute_error(*pair))
    assert scores.mse == (None if unit > 1 else 0)


def test_rows_without_a_prediction_are_left_out():
    partial = np.where(np.arange(50)[:, None] < 10, np.nan, PREDICTED)
    assert mean_r2(TRUTH, partial) == pytest.approx(metrics.r2_score(TRUTH[10:], PREDICTED[10:]))
    assert mean_r2(TRUTH[:10], partial[:10]) is None


@pytest.mark.parametrize(("y", "undefined"), [([0.1] * 9, "r2"), ([0, 10, 20] * 3, "mape")])
def test_an_undefined_score_is_null(api, name, y, undefined):
    figures = train(api, name, {"x": range(9), "y": y}, target="y", algorithm="linear")["metrics"]
    limits = ["r2_lower", "r2_upper"] if undefined == "r2" else []
    for scores, expected in (("training", [undefined]), ("validation", [undefined, *limits])):
        assert [key for key, value in figures[scores]["y"].items() if value is None] == expected
