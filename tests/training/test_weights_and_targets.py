"""Row weights, a transformed target, and bounds on predictions."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from tests.support.calls import post_table, post_train, predict, refused, train
from tests.support.fitted import note_codes

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 10, 40)
TABLE = {"x": X, "y": np.exp(0.3 * X + RANDOM.normal(0, 0.3, 40))}
WEIGHTS = RANDOM.integers(1, 6, 40)
LINEAR = {"target": "y", "algorithm": "linear"}
FAR = [{"x": -20}, {"x": 0.1}, {"x": 5}, {"x": 30}]


def test_scores_are_weighted(api, name):
    version = train(api, name, TABLE | {"n": WEIGHTS}, weight="n", folds=40, **LINEAR)
    y, weighted = TABLE["y"], {"sample_weight": WEIGHTS}
    expected = cross_val_predict(LinearRegression(), X[:, None], y, cv=LeaveOneOut(), params=weighted)
    scores = version["metrics"]["validation"]["y"]
    assert scores["r2"] == pytest.approx(r2_score(y, expected, **weighted))
    assert scores["mae"] == pytest.approx(mean_absolute_error(y, expected, **weighted))
    assert [feature["name"] for feature in version["features"]] == ["x"]


def test_a_row_of_no_weight_is_left_out(api, name):
    version = train(api, name, TABLE | {"n": WEIGHTS - 1}, weight="n", **LINEAR)
    assert (version["row_count"], "zero_weight" in note_codes(version)) == ((WEIGHTS > 1).sum(), True)


@pytest.mark.parametrize("cell", ["-1", ""])
def test_a_negative_or_blank_weight_is_refused_by_its_line(api, name, cell):
    table = f"x,n,y\n1,1,\n2,1,3\n3,{cell},4\n4,2,6\n5,1,7".encode()
    assert (
        "row 2 (line 4)"
        in refused(post_train(api, name, table, weight="n", **LINEAR), 422, "bad_weight")["detail"]
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"weight": "y"},
        {"weight": "kind"},
        {"weight": "x", "features": ["x"]},
        {"minimum": {"x": 0}},
        {"minimum": {"y": 5}, "maximum": {"y": 1}},
        {"covariance": "cluster"},
        {"covariance": "hac"},
        {"algorithm": ["linear", "tree"], "params": {}},
    ],
    ids=str,
)
def test_a_request_that_contradicts_itself_is_refused(api, name, fields):
    problem = refused(post_train(api, name, TABLE | {"kind": ["a", "b"] * 20}, **LINEAR | fields), 422)
    assert any(field in problem["detail"] for field in fields)


@pytest.mark.parametrize(
    ("transform", "forward", "back"), [("log", np.log, np.exp), ("sqrt", np.sqrt, np.square)]
)
def test_a_transformed_target_is_answered_in_its_own_units(api, name, transform, forward, back):
    train(api, name, TABLE, transforms={"y": transform}, **LINEAR)
    reply = predict(api, name, {"x": X}, interval=0.9, explain=True)
    expected = sm.OLS(forward(TABLE["y"]), sm.add_constant(X)).fit().get_prediction().summary_frame(alpha=0.1)
    assert reply["lower"] == pytest.approx(
        back(expected["obs_ci_lower"].clip(lower=0 if transform == "sqrt" else None))
    )
    assert reply["upper"] == pytest.approx(back(expected["obs_ci_upper"]))
    factors = reply["predictions"] / back(expected["mean"])
    assert factors.to_numpy() == pytest.approx(factors[0])
    assert np.mean(reply["predictions"]) == pytest.approx(TABLE["y"].mean(), rel=0.02)
    assert_adds_up(reply)


def test_a_log_of_zero_is_refused_by_its_row(api, name):
    table = {"x": [1, 2, 3, 4], "y": [None, 2, 0, 5]}
    problem = refused(post_train(api, name, table, transforms={"y": "log"}, **LINEAR), 422, "outside_domain")
    assert "row 2" in problem["detail"]


def assert_adds_up(reply):
    totals = [row["base"] + sum(row["contributions"].values()) for row in reply["explanations"]]
    assert totals == pytest.approx(reply["predictions"], abs=1e-9)


LINE = {"x": X, "y": np.abs(3 * X + RANDOM.normal(size=40))}
TUNED = {"target": "y", "algorithm": ["linear", "tree"], "transforms": {"y": "none"}}


def test_a_tuned_model_is_floored_at_zero_unless_that_is_lifted(api, name):
    train(api, name, LINE, **TUNED)
    reply = predict(api, name, FAR, interval=0.9, explain=True)
    assert (reply["predictions"][0], min(reply["lower"])) == (0, 0)
    assert_adds_up(reply)
    train(api, name, LINE, minimum={"y": None}, promote="always", **TUNED)
    reply = predict(api, name, FAR, interval=0.9)
    assert reply["lower"][0] < reply["predictions"][0] < 0


def test_least_squares_keeps_its_formula_and_its_limit_follows_it_below_zero(api, name):
    train(api, name, LINE, **LINEAR)
    reply = predict(api, name, FAR, interval=0.9)
    assert reply["predictions"][0] == pytest.approx(np.polyval(np.polyfit(X, LINE["y"], 1), -20))
    assert reply["lower"][:2] == [reply["predictions"][0], 0]
    assert "negative_prediction" in {warning["code"] for warning in reply["warnings"]}


def test_given_bounds_hold_in_validation_and_in_serving(api, name):
    version = train(api, name, LINE, minimum={"y": 5}, maximum={"y": 20}, folds=40, **LINEAR)
    expected = cross_val_predict(LinearRegression(), X[:, None], LINE["y"], cv=LeaveOneOut()).clip(5, 20)
    assert version["metrics"]["validation"]["y"]["r2"] == pytest.approx(r2_score(LINE["y"], expected))
    reply = predict(api, name, FAR, interval=0.9, explain=True)
    for values in (reply["predictions"], reply["lower"], reply["upper"]):
        assert (min(values), max(values)) == (5, 20)
    assert_adds_up(reply)


def test_only_a_linear_fit_has_an_interval_for_the_mean(api, name):
    train(api, name, LINE, target="y", algorithm="tree", params={})
    reply = post_table(api, f"/models/{name}/predict", FAR, interval=0.9, interval_of="mean")
    refused(reply, 422, "no_mean_interval")
