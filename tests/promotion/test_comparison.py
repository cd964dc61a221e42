"""`promote=if_better`."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from tests.support.businesses import shops
from tests.support.calls import train

LINEAR = {"target": "y", "algorithm": "linear"}
GROWN_TREE = {"target": "y", "algorithm": "tree", "params": {"min_samples_leaf": 1}}
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 8))
Y = X @ np.linspace(1, 2, 8) + 1.5 * RANDOM.normal(size=600)


def table(rows, y=Y, width=8):
    return {f"x{i}": X[rows, i].tolist() for i in range(width)} | {"y": y[rows].tolist()}


def challenge(api, name, rows, **fields):
    version = train(api, name, rows, promote="if_better", **fields)
    assert ("live" in version["aliases"]) == version["promotion"]["promoted"]
    return version["promotion"]


def test_a_retrain_on_a_superset_wins(api, name):
    train(api, name, table(slice(30)), **LINEAR)
    promotion = challenge(api, name, table(slice(600)), **LINEAR)
    assert promotion["promoted"]
    assert promotion["comparison"]["row_count"] == 600


def test_on_new_rows_the_incumbent_is_scored_as_it_predicts(api, name):
    train(api, name, table(slice(300)), **LINEAR)
    comparison = challenge(api, name, table(slice(300, 600)), **LINEAR)["comparison"]
    expected = LinearRegression().fit(X[:300], Y[:300]).predict(X[300:])
    assert comparison["incumbent_r2"] == pytest.approx(r2_score(Y[300:], expected))


def test_an_overfitted_incumbent_gets_no_credit_for_rows_that_it_saw(api, name):
    metrics = train(api, name, table(slice(600)), **GROWN_TREE)["metrics"]
    promotion = challenge(api, name, table(slice(600)), **LINEAR)
    assert metrics["training"]["y"]["r2"] == pytest.approx(1)
    assert promotion["comparison"]["incumbent_r2"] == pytest.approx(metrics["validation"]["y"]["r2"])
    assert promotion["promoted"]


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (Y[::-1], "shuffled"),
        (100 * Y, "another unit"),
        (Y + 2.5 * RANDOM.normal(size=600), "more than 0.1 below"),
    ],
)
def test_corrupted_targets_lose_though_they_sink_the_incumbent_too(api, name, y, cause):
    train(api, name, table(slice(600)), **LINEAR)
    promotion = challenge(api, name, table(slice(600), y), **LINEAR)
    assert not promotion["promoted"]
    assert cause in promotion["reason"]


def test_the_same_model_again_is_no_better(api, name):
    train(api, name, table(slice(100)), **LINEAR)
    assert "does not beat" in challenge(api, name, table(slice(100)), **LINEAR)["reason"]


def test_an_unvalidated_incumbent_is_compared_on_new_rows_only(api, name):
    train(api, name, table(slice(300)), folds=0, **GROWN_TREE)
    assert not challenge(api, name, table(slice(300)), **LINEAR)["promoted"]
    promotion = challenge(api, name, table(slice(400)), **LINEAR)
    assert (promotion["promoted"], promotion["comparison"]["row_count"]) == (True, 100)


def test_an_incumbent_that_the_table_cannot_feed_stays(api, name):
    train(api, name, table(slice(100)), **LINEAR)
    promotion = challenge(api, name, table(slice(600), width=7), **LINEAR)
    assert not promotion["promoted"]
    assert "'x7'" in promotion["reason"]


def test_rounding_does_not_hide_the_rows_that_the_incumbent_saw(api, name):
    metrics = train(api, name, table(slice(600)), **GROWN_TREE)["metrics"]
    rounded = {column: np.round(values, 2) for column, values in table(slice(600)).items()}
    promotion = challenge(api, name, rounded, **LINEAR)
    assert promotion["comparison"]["incumbent_r2"] == pytest.approx(
        metrics["validation"]["y"]["r2"], abs=1e-3
    )
    assert promotion["promoted"]


def test_dated_rows_are_compared_after_the_incumbents_last_and_newer_wins_a_tie(api, name):
    business = shops(130)
    train(api, name, business.days(0, 100).write_csv().encode(), **LINEAR)
    for end, new_rows in [(120, 240), (121, 12)]:
        rows = business.days(0, end).sample(fraction=1, shuffle=True, seed=0)
        promotion = challenge(api, name, rows.write_csv().encode(), **LINEAR)
        assert (promotion["promoted"], promotion["comparison"]["row_count"]) == (True, new_rows)
    stump = {"target": "y", "algorithm": "tree", "params": {"max_depth": 1}}
    for rows in (business.frame, business.days(0, 122), business.frame.head(121 * 12 + 1)):
        promotion = challenge(api, name, rows.write_csv().encode(), **stump)
        assert "it is worse beyond noise" in promotion["reason"]
