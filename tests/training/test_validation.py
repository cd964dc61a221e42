"""How rows go into folds, as the reported scores show it."""

from datetime import date, timedelta

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.support.calls import train

GROWN_TREE = {"target": "y", "algorithm": "tree", "params": {"min_samples_leaf": 1}}
LINEAR = {"target": "y", "algorithm": "linear"}


def line(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return x, 3 * x + random.normal(size=rows)


def days(offsets):
    return [str(date(2024, 1, 1) + timedelta(int(offset))) for offset in offsets]


def validated(version):
    return version["metrics"]["validation"]["y"]


def test_scores_are_of_pooled_out_of_fold_predictions(api, name):
    x, y = line(8)
    version = train(api, name, {"x": x, "y": y}, folds=8, **LINEAR)
    expected = cross_val_predict(LinearRegression(), x[:, None], y, cv=LeaveOneOut())
    assert validated(version)["r2"] == pytest.approx(r2_score(y, expected))
    assert validated(version)["mae"] == pytest.approx(mean_absolute_error(y, expected))


def test_eight_rows_in_five_folds_have_scores(api, name):
    version = train(api, name, {"x": range(8), "y": [1, 3, 5, 7, 9, 11, 13, 15]}, **LINEAR)
    assert (version["metrics"]["method"], validated(version)["r2"]) == ("5-fold", pytest.approx(1))


@pytest.mark.parametrize("algorithm", ["auto", "linear", "tree", "svr"])
def test_three_rows_are_enough(api, name, algorithm):
    version = train(api, name, {"x": [1, 2, 4], "y": [2, 5, 8]}, target="y", algorithm=algorithm)
    assert (version["status"], version["metrics"]["method"]) == ("ready", "3-fold")


def test_blanks_are_filled_inside_each_fold(api, name):
    x, y = line(12)
    x[:3] = np.nan
    table = {"x": [None if np.isnan(value) else value for value in x.tolist()], "y": y}
    filler = SimpleImputer(strategy="median", add_indicator=True)
    pipeline = make_pipeline(filler, StandardScaler(), Ridge(alpha=11 * 0.5))
    expected = cross_val_predict(pipeline, x[:, None], y, cv=LeaveOneOut())
    version = train(api, name, table, folds=12, params={"alpha": 0.5}, **LINEAR)
    assert validated(version)["r2"] == pytest.approx(r2_score(y, expected))


def test_a_constant_target_has_no_r2(api, name):
    scores = validated(train(api, name, {"x": range(30), "y": [0.1] * 30}, target="y"))
    assert (scores["r2"], scores["max_error"]) == (None, pytest.approx(0, abs=1e-12))


def test_a_file_sorted_by_its_target_is_shuffled(api, name):
    assert validated(train(api, name, {"x": range(100), "y": range(100)}, **GROWN_TREE))["r2"] > 0.99


@pytest.mark.parametrize(("width", "copies"), [(5, 3), (1, 3), (2, 10)])
def test_copies_of_a_row_share_a_fold(api, name, width, copies):
    *X, y = np.tile(np.random.default_rng(0).normal(size=(width + 1, 200)), copies)
    version = train(api, name, dict(**{f"x{i}": x for i, x in enumerate(X)}, y=y), **GROWN_TREE)
    assert validated(version)["r2"] < 0
    assert version["row_count"] == 200 * copies


@pytest.mark.parametrize("settings", [3, 20])
def test_the_repeats_of_a_design_do_not(api, name, settings):
    x = np.arange(200) % settings
    y = np.random.default_rng(0).integers(10, 50, settings)[x]
    assert validated(train(api, name, {"x": x, "y": y}, **GROWN_TREE))["r2"] == pytest.approx(1)


def test_groups_are_held_out_whole(api, name):
    x, y = line(60)
    site, shift = np.arange(60) % 2, np.arange(60) // 30
    table = {"x": x, "site": np.array(["a", "b"])[site], "shift": shift, "y": y + 4 * site}
    version = train(api, name, table, group_by=["site", "shift"], **LINEAR)
    folds = LeaveOneGroupOut().split(x, groups=2 * site + shift)
    expected = cross_val_predict(LinearRegression(), x[:, None], table["y"], cv=folds)
    assert version["metrics"]["method"] == "4-fold by group"
    assert validated(version)["r2"] == pytest.approx(r2_score(table["y"], expected))


def test_one_group_cannot_be_validated(api, name):
    x, y = line(20)
    version = train(api, name, {"x": x, "site": ["a"] * 20, "y": y}, target="y", group_by="site")
    assert (version["metrics"]["method"], version["metrics"]["validation"]) == ("none", None)
    assert {"not_validated", "not_tuned"} <= {note["code"] for note in version["notes"]}


def test_forward_folds_predict_each_block_from_the_earlier_ones(api, name):
    x, y = line(60)
    table = {"x": x, "year": np.arange(60) // 12, "month": np.arange(60) % 12, "y": y}
    shuffled = {key: np.random.default_rng(0).permutation(cells) for key, cells in table.items()}
    version = train(api, name, shuffled, features=["x"], order_by=["year", "month"], **LINEAR)
    X, folds = x[:, None], TimeSeriesSplit(5).split(x)
    expected = [LinearRegression().fit(X[seen], y[seen]).predict(X[later]) for seen, later in folds]
    assert version["metrics"]["method"] == "5-fold forward"
    assert validated(version)["r2"] == pytest.approx(r2_score(y[10:], np.concatenate(expected)))


def test_rows_of_one_time_stay_together(api, name):
    day = np.arange(700) // 17
    y = np.random.default_rng(0).normal(size=50)[day] + np.arange(700) * 1e-6
    version = train(api, name, {"day": day, "y": y}, order_by="day", **GROWN_TREE)
    cuts = day[np.arange(1, 6) * 700 // 6]
    held = day >= cuts[0]
    last_days = cuts[np.searchsorted(cuts, day[held], side="right") - 1] - 1
    expected = [y[day == last].mean() for last in last_days]
    assert validated(version)["r2"] == pytest.approx(r2_score(y[held], expected))


@pytest.mark.parametrize(
    ("order", "fields", "method"),
    [
        (np.arange(90), {}, "5-fold forward"),
        (np.arange(90)[::-1], {}, "5-fold forward"),
        (np.arange(90), {"split": "shuffle"}, "5-fold"),
        (np.arange(90) * 37 % 90, {}, "5-fold forward"),
        (np.arange(90) * 37 % 90, {"split": "forward"}, "5-fold forward"),
    ],
)
def test_dated_rows_are_validated_forward_in_any_order(api, name, order, fields, method):
    version = train(api, name, {"day": days(order), "y": order}, **GROWN_TREE, **fields)
    assert version["metrics"]["method"] == method
    assert (validated(version)["r2"] > 0.95) == (method == "5-fold")
    (other,) = version["metrics"]["other_splits"]
    assert {method, other["method"]} == {"5-fold", "5-fold forward"}
    assert (other["validation"]["y"]["r2"] > 0.95) == (other["method"] == "5-fold")


def test_the_order_of_rows_and_columns_changes_no_score(api, name):
    x, y = line(80)
    table = {"x": x, "z": line(80, seed=1)[0], "kind": np.array(list("abcd"))[np.arange(80) % 4], "y": y}
    reversed_table = {key: table[key][::-1] for key in reversed(table)}
    first, second = (train(api, name, one, **LINEAR) for one in (table, reversed_table))
    assert validated(first) == pytest.approx(validated(second))
    assert validated(train(api, name, table, seed=1, **LINEAR)) != pytest.approx(validated(first))
