"""Trees as a user meets them: a published result, odd scales, and tests in words."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.calls import predict, succeeded, train

i = np.arange(100)


@pytest.fixture
def fit(api, name):
    def fit_tree(table, target="y", features=None, **params):
        chosen = {"features": features} if features else {}
        train(api, name, table, target=target, algorithm="tree", params=params, **chosen)
        return succeeded(api.get(f"/models/{name}/summary"))

    return fit_tree


@pytest.fixture
def paths(api, name):
    return lambda *rows: [one["path"] for one in predict(api, name, list(rows), explain=True)["explanations"]]


def test_hitters_as_in_islr_figure_8_1(fit, reference_data):
    table = (reference_data / "real" / "Hitters.csv").read_bytes()
    nodes = fit(table, "Salary", ["Years", "Hits"], max_leaf_nodes=3)["nodes"]
    splits = [(node["feature"], node["threshold"]) for node in nodes if node["feature"]]
    assert splits == [("Years", 4.5), ("Hits", 117.5)]
    assert nodes[nodes[0]["right"]]["feature"] == "Hits"


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(
    ("x", "y"),
    [(1.7e9 + i, i), (1e-9 * i, i), (i, 1e-10 * i), (i, 1e10 + i), (np.append(i, 1e12), np.arange(101))],
)
def test_a_full_tree_has_a_leaf_for_each_row_at_any_scale(api, name, fit, criterion, x, y):
    assert fit({"x": x, "y": y}, criterion=criterion)["leaves"] == len(y)
    assert predict(api, name, {"x": x})["predictions"] == y.tolist()


def test_a_null_is_predicted_as_a_central_value_with_a_warning(api, name, fit):
    fit({"x": i, "y": i})
    reply = predict(api, name, [{"x": None}])
    assert_allclose(reply["predictions"], 49.5, atol=0.5)
    assert [warning["code"] for warning in reply["warnings"]] == ["missing_value"]


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_tied_splits_do_not_depend_on_the_order_of_columns(fit, criterion):
    table = {"a": i, "b": 2 * i, "c": 100 - i, "y": np.sin(i)}
    first, second = (fit(columns, criterion=criterion) for columns in (table, dict(reversed(table.items()))))
    assert first["nodes"] == second["nodes"]


def test_a_split_on_a_category_reads_as_that_category(fit, paths):
    region = np.array(["north", "south", "east", "west"])[i % 4]
    root = fit({"region": region, "y": 10.0 * (region == "south")})["nodes"][0]
    assert (root["feature"], root["level"], root["threshold"]) == ("region", "south", None)
    assert paths({"region": "south"}, {"region": "east"}, {"region": "mars"}) == [
        ["region is south"],
        ["region is not south"],
        ["region is unknown, taken as not south"],
    ]


def test_a_split_on_a_date_reads_as_a_date(fit, paths):
    fit({"day": (np.datetime64("2024-01-01") + 2 * i).astype(str), "y": 1.0 * (i > 15)}, max_depth=1)
    assert paths({"day": "2024-01-05"}, {"day": "2024-06-01"}) == [
        ["day is at or before 2024-02-01"],
        ["day is after 2024-02-01"],
    ]


def test_a_path_says_where_a_value_was_blank(fit, paths):
    x = [None if n % 10 == 5 else n / 10 for n in range(100)]
    fit({"x": x, "y": [5 if value is None else 100 * (value > 8.25) for value in x]})
    assert paths({"x": None}, {"x": 1}, {"x": 9}) == [
        ["x is blank, taken as x <= 8.25", "x is blank"],
        ["x <= 8.25", "x is not blank"],
        ["x > 8.25"],
    ]
