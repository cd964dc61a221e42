"""Rows that are predicted with a warning, and results that cannot be given."""

import numpy as np
import pytest

from tests.support.calls import post_table, predict, refused, train

X = np.arange(100.0)
TABLE = {"x": X, "region": ["north", "south"] * 50, "y": 10 * X}


@pytest.fixture(scope="module")
def model(api):
    return train(api, "warned", TABLE, target="y", algorithm="linear")["model"]


def warnings(api, model, table):
    return {(w["code"], w["column"]): (w["count"], w["rows"]) for w in predict(api, model, table)["warnings"]}


def test_training_rows_and_those_a_little_beyond_draw_none(api, model):
    assert warnings(api, model, TABLE) == {}
    assert warnings(api, model, [{"x": 120, "region": "north"}]) == {}


def test_each_kind_names_its_column_and_rows(api, model):
    table = {"x": [1, None, 1000, -5, 3, 4], "region": ["north"] * 4 + ["east", None]}
    assert warnings(api, model, table) == {
        ("missing_value", "x"): (1, [1]),
        ("out_of_range", "x"): (2, [2, 3]),
        ("negative_prediction", "y"): (1, [3]),
        ("unseen_category", "region"): (1, [4]),
        ("missing_value", "region"): (1, [5]),
    }


def test_a_large_batch_is_screened_in_full(api, model):
    table = {"x": [1] * 19_999 + [1e6], "region": ["north", "east"] * 10_000}
    assert warnings(api, model, table) == {
        ("out_of_range", "x"): (1, [19_999]),
        ("unseen_category", "region"): (10_000, list(range(1, 20, 2))),
    }


def test_a_target_that_has_been_negative_may_be_so_again(api, name):
    train(api, name, {"x": X, "y": X - 1}, target="y", algorithm="linear")
    assert warnings(api, name, [{"x": 0}]) == {}


def test_a_negative_value_is_out_of_range_only_in_a_column_that_never_had_one(api, name):
    train(api, name, {"area": 500 + 40 * X, "change": X % 7 - 1, "y": X % 3}, target="y", algorithm="linear")
    assert warnings(api, name, [{"area": -1200, "change": -2}]) == {("out_of_range", "area"): (1, [0])}


def test_a_blank_is_no_warning_where_training_often_had_one(api, name):
    often, once = ([None if row % step == 1 else row % 11 for row in range(100)] for step in (5, 100))
    train(api, name, {"often": often, "once": once, "y": X}, target="y", algorithm="linear")
    assert warnings(api, name, [{"often": None, "once": None}]) == {("missing_value", "once"): (1, [0])}


def test_a_level_only_in_rows_without_a_target_is_unseen(api, name):
    train(api, name, {"region": ["a", "b", "c"] * 10, "y": [1, 2, None] * 10}, target="y", algorithm="linear")
    assert warnings(api, name, [{"region": "c"}]) == {("unseen_category", "region"): (1, [0])}


@pytest.mark.parametrize(
    ("x", "options"), [(1e308, {}), (1e308, {"explain": True}), (1e300, {"interval": 0.9})]
)
def test_a_result_that_overflows_is_refused(api, model, x, options):
    table = {"x": [1, x], "region": ["north"] * 2}
    problem = refused(post_table(api, f"/models/{model}/predict", table, **options), 422, "not_finite")
    assert [fault["row"] for fault in problem["errors"]] == [1]
