"""Tuning, `auto`, and the honesty of the score that they report."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.svm import SVR

from ordinate.schemas.params import PARAMS
from tests.support.calls import SUNGLASSES, post_train, predict, refused, train


def columns(X, y):
    return {f"x{i}": column for i, column in enumerate(X.T)} | {"y": y}


def codes(version):
    return {note["code"] for note in version["notes"]}


def reported_r2(version, target="y"):
    return version["metrics"]["validation"][target]["r2"]


def test_a_list_of_values_is_searched_as_grid_search_would(api, name):
    X, y = make_friedman1(40, 5, noise=1, random_state=0)
    grid = {"C": [0.1, 10, 1000], "gamma": [0.03, 0.3, 3]}
    peer = GridSearchCV(SVR(), grid, cv=LeaveOneOut(), scoring="neg_mean_squared_error").fit(X, y)
    params = grid | {"scale": False}
    version = train(api, name, columns(X, y), target="y", algorithm="svr", params=params, folds=40)
    assert version["params"].items() >= peer.best_params_.items()
    assert version["leaderboard"][0]["r2"] == pytest.approx(1 + peer.best_score_ / y.var(), abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "tuned"),
    [
        ({"algorithm": "linear"}, False),
        ({"algorithm": "tree"}, True),
        ({"algorithm": "svr"}, True),
        ({"algorithm": "tree", "params": {}}, False),
        ({"algorithm": "svr", "params": {"C": 2}}, False),
    ],
)
def test_only_what_is_left_open_is_tuned(api, name, fields, tuned):
    version = train(api, name, SUNGLASSES.read_bytes(), target="sales", **fields)
    assert ("tuned" in codes(version)) == bool(version["leaderboard"]) == tuned


@pytest.mark.parametrize(
    ("algorithm", "shape"),
    [
        ("linear", lambda a, b: 2 * a - b),
        ("tree", lambda a, b: 3.0 * (a > 0.3) * (b < 0.5)),
        ("svr", lambda a, b: np.sin(2 * a + 2 * b)),
    ],
)
def test_auto_finds_the_algorithm_that_suits_the_data(api, name, algorithm, shape):
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (300, 2))
    version = train(api, name, columns(X, shape(*X.T) + random.normal(0, 0.2, 300)), target="y")
    winner, *others = version["leaderboard"]
    assert (version["algorithm"], version["params"]) == (algorithm, winner["params"])
    assert winner["chosen"]
    assert not any(entry["chosen"] for entry in others)
    assert {entry["algorithm"] for entry in others} >= set(PARAMS) - {algorithm}


def test_of_two_exact_fits_auto_keeps_plain_least_squares(api, name):
    x = np.arange(100) % 2
    version = train(api, name, {"x": x, "y": 5 + 3 * x}, target="y")
    assert {entry["algorithm"]: entry["r2"] for entry in version["leaderboard"]}["tree"] == pytest.approx(1)
    assert (version["algorithm"], version["params"]["alpha"]) == ("linear", 0)


def test_the_search_does_not_inflate_the_score_on_noise(api, name):
    tables = (np.random.default_rng(seed).normal(size=(60, 6)) for seed in range(20))
    versions = [train(api, name, columns(table[:, 1:], table[:, 0]), target="y") for table in tables]
    reported = np.mean([reported_r2(version) for version in versions])
    assert reported <= 0
    assert reported < np.mean([version["leaderboard"][0]["r2"] for version in versions])


def test_a_large_table_is_searched_on_samples_and_scored_fairly(api, name):
    X, y = make_friedman1(15_000, 5, noise=1, random_state=0)
    version = train(api, name, columns(X[:10_000], y[:10_000]), target="y")
    held_out = r2_score(y[10_000:], predict(api, name, columns(X[10_000:], y[10_000:]))["predictions"])
    assert held_out > 1 - 1 / y.var() - 0.01
    assert reported_r2(version) == pytest.approx(held_out, abs=0.01)
    assert version["leaderboard"][0]["row_count"] == 10_000
    assert any("narrowed" in note["message"] for note in version["notes"])


def test_a_candidate_that_cannot_be_fitted_is_passed_over(api, name):
    x = np.linspace(1e30, 2e30, 30)
    params = {"kernel": ["poly", "rbf"], "degree": 20, "gamma": 1, "scale": False}
    version = train(api, name, {"x": x, "y": x / 1e30}, target="y", algorithm="svr", params=params)
    assert version["params"]["kernel"] == "rbf"
    assert "candidates_failed" in codes(version)


def test_without_folds_nothing_is_searched(api, name):
    version = train(api, name, SUNGLASSES.read_bytes(), target="sales", folds=0)
    assert (version["algorithm"], version["metrics"]["validation"]) == ("linear", None)
    assert "not_tuned" in codes(version)


def test_too_many_candidates_are_refused_before_a_version_exists(api, name):
    params = {"C": list(range(1, 31)), "gamma": list(range(1, 31))}
    reply = post_train(api, name, SUNGLASSES.read_bytes(), target="sales", algorithm="svr", params=params)
    assert "900" in refused(reply, 413, "too_many_candidates")["detail"]
    refused(api.get(f"/models/{name}"), 404)


@pytest.mark.parametrize("algorithm", ["svr", "auto"])
def test_few_rows_of_many_features_need_no_parameters(api, name, reference_data, algorithm):
    spectra = (reference_data / "real" / "gasoline.csv").read_bytes()
    assert reported_r2(train(api, name, spectra, target="octane", algorithm=algorithm), "octane") > 0.95
