"""`evaluate`: a model on a table with true values."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

from tests.support.calls import post_table, predict, refused, train
from tests.support.fitted import shops

LINEAR = {"target": "y", "features": ["size", "region"], "algorithm": "linear"}


def evaluate(api, name, table):
    response = post_table(api, f"/models/{name}/evaluate", table)
    assert response.is_success, response.text
    return response.json()


def test_scores_change_and_coverage_are_those_of_its_predictions(api, name):
    validation = train(api, name, shops(), **LINEAR)["metrics"]["validation"]
    new = shops(300, seed=1)
    found, reply = evaluate(api, name, new), predict(api, name, new, interval=0.9)
    r2 = r2_score(new["y"], reply["predictions"])
    assert found["scores"]["y"]["r2"] == pytest.approx(r2)
    assert found["scores"]["y"]["mae"] == pytest.approx(mean_absolute_error(new["y"], reply["predictions"]))
    assert found["validation"] == validation
    assert found["change"]["y"]["r2"] == pytest.approx(r2 - validation["y"]["r2"])
    assert found["coverage"]["y"] == np.mean((reply["lower"] <= new["y"]) & (new["y"] <= reply["upper"]))
    assert found["drift"]["verdict"] == "stable"


def test_rows_without_a_true_value_count_for_drift_and_warnings_only(api, name):
    train(api, name, shops(), **LINEAR)
    found = evaluate(
        api, name, {"size": [20, 30, 40], "region": ["north", "west", "east"], "y": [60, 130, None]}
    )
    assert (found["row_count"], found["drift"]["row_count"]) == (2, 3)
    assert [(warning["code"], warning["rows"]) for warning in found["warnings"]] == [("unseen_category", [2])]


def test_what_was_not_validated_is_null(api, name):
    train(api, name, shops(), target="y", algorithm="tree", params={}, folds=0)
    found = evaluate(api, name, shops(seed=1))
    assert (found["validation"], found["change"], found["coverage"]) == (None, None, {"y": None})


def test_a_table_without_true_values_is_refused(api, name):
    train(api, name, shops(), **LINEAR)
    refused(
        post_table(api, f"/models/{name}/evaluate", shops(2) | {"y": [None] * 2}), 422, "no_labelled_rows"
    )
