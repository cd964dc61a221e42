"""Contributions and importances, by source column."""

import numpy as np
import pytest

from tests.support.calls import predict, succeeded, train
from tests.support.fitted import EVERY_ALGORITHM, algorithm_of, shops


def importances(api, name):
    summary = succeeded(api.get(f"/models/{name}/summary"))
    return {entry["feature"]: entry["importance"] for entry in summary["importances"]}


@pytest.mark.parametrize("fields", EVERY_ALGORITHM, ids=algorithm_of)
def test_contributions_add_up_to_each_prediction(api, name, fields):
    train(api, name, shops(), target=["y", "z"], **fields)
    reply = predict(
        api, name, shops(20, seed=1) | {"region": ["east", None, "west", "north"] * 5}, explain=True
    )
    sums = [
        [part["base"] + sum(part["contributions"].values()) for part in row] for row in reply["explanations"]
    ]
    np.testing.assert_allclose(sums, reply["predictions"])
    first = reply["explanations"][0][0]
    assert list(first["contributions"]) == ["size", "staff", "region", "opened"]
    assert bool(first.get("path")) == (fields["algorithm"] == "tree")


@pytest.mark.parametrize("fields", EVERY_ALGORITHM, ids=algorithm_of)
def test_importances_are_shares_of_variance_whatever_the_unit(api, name, fields):
    a, b, idle = np.random.default_rng(0).uniform(-1, 1, (3, 1000))
    train(api, name, {"idle": idle, "b": 1e6 * b, "a": a, "y": 2 * a + b}, target="y", **fields)
    found = importances(api, name)
    assert list(found) == ["a", "b", "idle"]
    assert list(found.values()) == pytest.approx([0.8, 0.2, 0], abs=0.05)
    assert sum(found.values()) == pytest.approx(1)


@pytest.mark.parametrize("fields", EVERY_ALGORITHM, ids=algorithm_of)
def test_nothing_matters_to_a_constant_target(api, name, fields):
    train(api, name, {"x": np.arange(30) / 7, "y": [0.1] * 30}, target="y", **fields)
    assert importances(api, name) == {"x": 0}


def test_a_trees_summary_is_in_the_targets_own_units(api, name):
    table = {"x": [0, 1] * 5, "y": [10, 1000] * 5}
    train(api, name, table, target="y", algorithm="tree", params={}, transforms={"y": "log"})
    nodes = succeeded(api.get(f"/models/{name}/summary"))["nodes"]
    assert [node["value"] for node in nodes[1:]] == pytest.approx([10, 1000])
