"""Blanks, levels and dates, as a user meets them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression

from tests.support.calls import predict, succeeded, train
from tests.support.fitted import EVERY_ALGORITHM, algorithm_of, days, shops

LINEAR = {"target": "y", "algorithm": "linear"}
INDEX = np.arange(100.0)


def predictions(api, name, table):
    return predict(api, name, table)["predictions"]


def terms(api, name):
    summary = succeeded(api.get(f"/models/{name}/summary"))
    return [coefficient["term"] for coefficient in summary["targets"][0]["coefficients"]]


def note(version, code):
    (found,) = [entry for entry in version["notes"] if entry["code"] == code]
    return found


def test_blanks_are_filled_and_marked_as_scikit_learn_does(api, name):
    table = {column: shops()[column] for column in ("size", "staff", "y")}
    version = train(api, name, table, **LINEAR)
    numbers = np.array([table["size"], table["staff"]], dtype=float).T
    X = SimpleImputer(strategy="median", add_indicator=True).fit_transform(numbers)
    assert predictions(api, name, table) == pytest.approx(LinearRegression().fit(X, table["y"]).predict(X))
    assert note(version, "blanks_filled")["column"] == "staff"


@pytest.mark.parametrize(
    "fields", [*EVERY_ALGORITHM[:2], {"algorithm": "tree", "params": {}}], ids=algorithm_of
)
def test_a_null_gives_a_central_value_though_training_had_none(api, name, fields):
    train(api, name, {"x": INDEX, "y": INDEX}, target="y", **fields)
    assert predictions(api, name, [{"x": None}]) == pytest.approx([49.5], abs=3)


def test_an_outlier_does_not_move_the_fill(api, name):
    train(api, name, {"x": [*INDEX, 1e12], "y": [*INDEX, 100]}, target="y", algorithm="tree", params={})
    assert predictions(api, name, [{"x": None}]) == [50]


def test_a_null_category_is_what_a_blank_was_in_training(api, name):
    train(api, name, {"garage": ["one", "two", None] * 10, "y": [10, 20, 70] * 10}, **LINEAR)
    assert predictions(api, name, [{"garage": None}]) == pytest.approx([70])


@pytest.mark.parametrize("level", ["east", None])
def test_an_unknown_level_is_the_average_one(api, name, level):
    train(api, name, {"region": ["north"] * 30 + ["south"] * 10, "y": [10] * 30 + [50] * 10}, **LINEAR)
    assert predictions(api, name, [{"region": level}]) == pytest.approx([20])


def test_levels_match_whatever_their_case_spaces_or_form(api, name):
    train(api, name, {"town": ["Orléans", "Paris"] * 10, "y": [1, 2] * 10}, **LINEAR)
    reply = predict(api, name, {"town": [" ORLE\u0301ANS ", "paris"]})
    assert (reply["predictions"], reply["warnings"]) == (pytest.approx([1, 2]), [])


def test_rare_levels_are_pooled(api, name):
    shop = np.concatenate([np.repeat(np.arange(99), 10), np.repeat(np.arange(99, 300), 2)])
    table = {"shop": [f"s{number}" for number in shop], "y": np.where(shop < 99, shop, 500)}
    version = train(api, name, table, features=["shop"], **LINEAR)
    assert len(terms(api, name)) == 100
    assert note(version, "levels_pooled")["column"] == "shop"
    reply = predict(api, name, {"shop": ["s7", "s250"]})
    assert (reply["predictions"], reply["warnings"]) == (pytest.approx([7, 500]), [])


def test_a_date_teaches_its_trend_and_seasons(api, name):
    def sales(day):
        return 100 + 0.1 * day + 20 * np.sin(2 * np.pi * day / 365.2425) + 5 * np.cos(2 * np.pi * day / 7)

    past, future = np.arange(800), np.arange(800, 1000)
    version = train(api, name, {"day": days(past), "y": sales(past)}, **LINEAR)
    assert predictions(api, name, {"day": days(future)}) == pytest.approx(sales(future), abs=1e-4)
    assert "week, year" in note(version, "date_expanded")["message"]


def hours(offsets):
    return [(datetime(2024, 1, 1) + timedelta(hours=int(offset))).isoformat() for offset in offsets]


@pytest.mark.parametrize(
    ("times", "cycles"),
    [
        pytest.param(days(range(90)), {"week"}, id="three months of days"),
        pytest.param(days(range(0, 1000, 7)), {"year"}, id="Wednesdays"),
        pytest.param(
            [f"{y}-{m:02}-01" for y in range(2020, 2024) for m in range(1, 13)], {"year"}, id="months"
        ),
        pytest.param([f"{year}-01-01" for year in range(1980, 2020)], set(), id="years"),
        pytest.param(hours(range(72)), {"day"}, id="three days of hours"),
    ],
)
def test_only_cycles_that_vary_and_are_covered_are_used(api, name, times, cycles):
    train(api, name, {"t": times, "y": np.random.default_rng(0).normal(size=len(times))}, **LINEAR)
    found = {cycle for cycle in ("day", "week", "year") for term in terms(api, name) if f"{cycle} " in term}
    assert found == cycles


def test_office_hours_do_not_swing_wildly_at_night(api, name):
    office = [24 * day + hour for day in range(5) for hour in range(9, 15)]
    train(api, name, {"t": hours(office), "y": np.random.default_rng(0).normal(size=len(office))}, **LINEAR)
    assert np.abs(predictions(api, name, {"t": hours(range(120))})).max() < 3


@pytest.mark.parametrize("fields", EVERY_ALGORITHM, ids=algorithm_of)
def test_the_order_of_columns_cannot_change_a_model(api, name, fields):
    table = shops()
    train(api, name, table, target="y", **fields)
    train(api, name, dict(reversed(table.items())), target="y", **fields)
    assert predictions(api, f"{name}@1", shops(seed=1)) == predictions(api, f"{name}@2", shops(seed=1))
