"""What users of an SVR run into, through HTTP."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from tests.support.calls import post_train, predict, refused, succeeded, train

STEP = np.arange(100.0)
X = STEP / 99
UNEQUAL_UNITS = {"x1": 1e4 * (37 * STEP % 101), "x2": STEP % 5}


def fit(api, name, columns, y, **fields):
    return train(api, name, {**columns, "y": y}, target="y", algorithm="svr", **fields)


def predicted(api, name, features):
    return predict(api, name, features)["predictions"]


def notes(version, code):
    return [note for note in version["notes"] if note["code"] == code]


@pytest.mark.parametrize("fields", [{}, {"params": {}}], ids=["tuned", "defaults"])
@pytest.mark.parametrize(
    ("features", "y"),
    [({"x": X}, 1e5 + 4e5 * X), ({"x": X}, 0.01 + 0.05 * X), ({"x": X, "year": X * 0 + 2024}, 10 * X)],
    ids=["large target", "small target", "constant column"],
)
def test_units_do_not_flatten_the_fit(api, name, features, y, fields):
    fit(api, name, features, y, features=list(features), **fields)
    assert r2_score(y, predicted(api, name, features)) > 0.99


@pytest.mark.parametrize("scaled", [True, False])
def test_the_linear_kernel_copes_with_columns_in_very_different_units(api, name, scaled):
    y = 1e-4 * UNEQUAL_UNITS["x1"] + 10 * UNEQUAL_UNITS["x2"] + 5 * np.sin(STEP)
    fit(api, name, UNEQUAL_UNITS, y, params={"kernel": "linear", "scale": scaled})
    assert r2_score(y, predicted(api, name, UNEQUAL_UNITS)) > 0.98


def test_a_hard_polynomial_fit_is_optimal(api, name):
    *columns, y = np.random.default_rng(0).lognormal(size=(4, 200))
    features, params = dict(zip("abc", columns, strict=True)), {"degree": 7, "C": 100, "coef0": 1}
    fit(api, name, features, y, params=params | {"kernel": "poly"}, folds=0)
    residuals = (y - predicted(api, name, features)) / y.std()
    # At the optimum, the support vectors are just the rows on or outside the tube.
    [summary] = succeeded(api.get(f"/models/{name}/summary"))["targets"]
    assert (
        (np.abs(residuals) > 0.102).sum() <= summary["support_vectors"] <= (np.abs(residuals) > 0.098).sum()
    )


def test_a_fit_that_cannot_converge_fails_with_the_cause(api, name):
    table, params = {**UNEQUAL_UNITS, "y": STEP}, {"kernel": "poly", "gamma": 1, "scale": False}
    response = post_train(api, name, table, target="y", algorithm="svr", params=params, folds=0)
    assert "did not converge: at its work limit" in refused(response, 422, "fit_failed")["detail"]


def test_each_target_has_its_own_fit_and_its_own_tube(api, name):
    rows, first = make_friedman1(150, 5, noise=0.5, random_state=0)
    targets, features = {"a": first, "b": 1000 * rows[:, 0] ** 2}, dict(zip("pqrst", rows.T, strict=True))
    version = train(api, name, features | targets, target=["a", "b"], algorithm="svr", params={"C": 3})
    summaries = succeeded(api.get(f"/models/{name}/summary"))["targets"]
    results = zip(
        np.transpose(predicted(api, name, features)), summaries, notes(version, "svr_scaled"), strict=True
    )
    for y, (predictions, summary, note) in zip(targets.values(), results, strict=True):
        reference = SVR(C=3).fit(scale(rows), scale(y))
        assert_allclose((predictions - y.mean()) / y.std(), reference.predict(scale(rows)), atol=5e-3)
        assert summary["support_vectors"] == pytest.approx(len(reference.support_), abs=2)
        assert summary["epsilon"] == pytest.approx(0.1 * y.std())
        assert f"±{0.1 * y.std():.4g}" in note["message"]


def test_indicators_are_not_standardised(api, name):
    rare = STEP % 20 == 0
    features, y = {"x": X, "kind": np.where(rare, "rare", "usual")}, np.sin(6 * X) + rare
    fit(api, name, features, y, params={})
    encoded = np.column_stack([scale(X), rare, ~rare])
    expected = SVR().fit(encoded, scale(y)).predict(encoded) * y.std() + y.mean()
    assert_allclose(predicted(api, name, features), expected, atol=5e-3)


def test_without_scaling_the_parameters_are_in_the_users_units(api, name):
    x, y, params = 10 * X, 50 + 20 * np.sin(6 * X), {"C": 100, "epsilon": 2, "gamma": "scale"}
    version = fit(api, name, {"x": x}, y, params=params | {"scale": False})
    assert_allclose(
        predicted(api, name, {"x": x}), SVR(**params).fit(x[:, None], y).predict(x[:, None]), atol=0.02
    )
    assert not notes(version, "svr_scaled")


def test_the_search_recovers_a_curve_with_fine_detail(api, name):
    x = np.linspace(0, 1, 300)
    fit(api, name, {"x": x}, np.sin(40 * x) + np.random.default_rng(0).normal(scale=0.2, size=300))
    assert r2_score(np.sin(40 * x), predicted(api, name, {"x": x})) > 0.97


def test_a_prediction_that_overflows_is_refused(api, name):
    fit(api, name, {"x": X}, X**3, params={"kernel": "poly"})
    refused(api.post(f"/models/{name}/predict", json={"rows": [{"x": 1e200}]}), 422, "not_finite")


def test_past_the_limit_the_fit_rests_on_landmarks_and_says_so(api, name):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 50_001)
    version = fit(api, name, {"x": x}, np.sin(x) + rng.normal(scale=0.3, size=len(x)), params={}, folds=0)
    assert notes(version, "svr_landmarks")
    assert_allclose(predicted(api, name, {"x": X * 5 - 2.5}), np.sin(X * 5 - 2.5), atol=0.02)


def test_it_shines_on_few_rows_with_many_features(api, name, reference_data):
    table = (reference_data / "real" / "gasoline.csv").read_bytes()
    version = train(api, name, table, target="octane", algorithm="svr")
    assert version["metrics"]["validation"]["octane"]["r2"] > 0.95
