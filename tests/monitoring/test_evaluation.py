"""`evaluate`: a model on a table with true values."""

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error, r2_score

from tests.support.calls import post_table, predict, refused, succeeded, train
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


@pytest.mark.parametrize("decimals", [None, 1])
def test_rows_seen_in_training_are_counted_even_if_rounded(api, name, decimals):
    old, new = shops(), shops(50, seed=1)
    train(api, name, old, **LINEAR)
    mixed = {column: np.append(old[column][:30], new[column]) for column in ("size", "region", "y")}
    if decimals:
        mixed |= {column: mixed[column].round(decimals) for column in ("size", "y")}
    found = evaluate(api, name, mixed | {"y": [*mixed["y"][:-5].tolist(), *[None] * 5]})
    assert (found["row_count"], found["seen_in_training"], found["skipped"]) == (75, 30, 5)
    assert [note["code"] for note in found["notes"]] == ["seen_in_training", "missing_target"]


def test_new_runs_of_a_designed_experiment_are_not_training_rows(api, name):
    dose, noise = np.arange(60) % 3, np.random.default_rng(0).normal(size=(2, 60))
    train(api, name, {"dose": dose, "y": dose + noise[0]}, target="y", algorithm="linear")
    assert evaluate(api, name, {"dose": dose, "y": dose + noise[1]})["seen_in_training"] == 0


def test_a_dataset_is_read_by_the_models_own_types(api, name):
    table = {"zone": np.arange(60) % 3, "y": np.arange(60) % 3 * 2 + np.sin(np.arange(60))}
    train(api, name, table, target="y", algorithm="linear", types={"zone": "category"})
    dataset = succeeded(post_table(api, "/datasets", table), 201)["id"]
    path = f"/models/{name}/evaluate"
    for found in (api.post(path, params={"dataset": dataset}), api.post(path, json={"dataset": dataset})):
        assert succeeded(found)["scores"] == evaluate(api, name, table)["scores"]
        assert found.json()["seen_in_training"] == 60
    refused(api.post(path, params={"dataset": "nothing"}), 404)
    refused(post_table(api, path, table, dataset=dataset), 422, "no_table")
