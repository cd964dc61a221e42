"""Linear models as a user meets them: NIST's problems, published results and awkward tables."""

import io
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support.calls import post_train, predict, refused, succeeded, train

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{n}" for n in range(1, 6))]
i = np.arange(100)


@pytest.fixture
def fit(api, name):
    def fit_linear(table, target="y", **fields):
        """The version, its equation, and each field of the coefficients as a list."""
        version = train(api, name, table, target=target, algorithm="linear", **fields)
        [equation] = succeeded(api.get(f"/models/{name}/summary"))["targets"]
        rows = equation["coefficients"]
        return version | equation | {field: [row[field] for row in rows] for field in rows[0]}

    return fit_linear


@pytest.fixture
def real(reference_data):
    return lambda file: (reference_data / "real" / file).read_bytes()


@pytest.mark.parametrize("problem", NIST)
def test_nist_certified_values(fit, reference_data, problem):
    certified = json.loads((reference_data / "nist" / "certified.json").read_text())[problem]
    params = {"degree": certified["degree"], "fit_intercept": certified["intercept"]}
    model = fit((reference_data / "nist" / f"{problem}.csv").read_bytes(), params=params)
    digits = 12 if problem in ("Filip", "Longley") else 7
    assert_allclose(model["estimate"], certified["coefficients"], rtol=10.0**-digits)
    exact = 1e-6 if certified["residual_sd"] == 0 else 0
    assert_allclose(model["std_error"], certified["std_errors"], rtol=1e-6, atol=exact)
    assert_allclose(model["residual_std"], certified["residual_sd"], rtol=1e-6, atol=exact)
    assert_allclose(model["r2"], certified["r2"], rtol=1e-9)


def test_advertising_as_in_islr_table_3_4(fit, real):
    model = fit(real("Advertising.csv"), "Sales")
    assert model["term"] == ["intercept", "TV", "Radio", "Newspaper"]
    assert_allclose(model["estimate"], [2.939, 0.046, 0.189, -0.001], atol=5e-4)
    assert_allclose(model["std_error"], [0.3119, 0.0014, 0.0086, 0.0059], atol=5e-5)
    assert round(model["r2"], 3) == 0.897


def test_advertising_prediction_interval_as_in_islr(api, name, fit, real):
    fit(real("Advertising.csv"), "Sales", features=["TV", "Radio"])
    reply = predict(api, name, [{"TV": 100, "Radio": 20}], interval=0.95)
    assert_allclose(reply["predictions"] + reply["lower"], [11.256, 7.930], atol=5e-4)
    assert_allclose(reply["upper"], 14.58, atol=5e-3)


def test_stackloss_by_absolute_loss_as_in_quantreg(fit, real):
    model = fit(real("stackloss.csv"), "stack.loss", params={"loss": "absolute"})
    assert_allclose(model["estimate"], [-39.68985507, 0.83188406, 0.57391304, -0.06086957], atol=5e-9)


def test_engel_by_absolute_loss_as_in_stata(fit, real):
    model = fit(real("engel.csv"), "foodexp", params={"loss": "absolute"})
    assert_allclose(model["estimate"], [81.4823, 0.5601805], rtol=1e-6)


def test_engel_gets_standard_errors_that_allow_for_its_uneven_errors(fit, real):
    assert_allclose(fit(real("engel.csv"), "foodexp")["std_error"][1], 0.0664, atol=5e-5)
    # As quantreg's summary gives them with se="ker".
    median = fit(real("engel.csv"), "foodexp", params={"loss": "absolute"})
    assert median["covariance"] == "powell"
    assert_allclose(median["std_error"], [30.21532, 0.03732], atol=5e-6)


def test_hitters_is_told_of_its_inflated_variances(fit, real):
    model = fit(real("Hitters.csv"), "Salary")
    [note] = [note for note in model["notes"] if note["code"] == "high_vif"]
    assert "'CHits' has a variance inflation factor of 50" in note["message"]


def test_stackloss_by_max_loss_as_by_scipy(fit, real):
    model = fit(real("stackloss.csv"), "stack.loss", params={"loss": "max"})
    assert_allclose(model["estimate"], [-27.1754935, 0.5767935, 1.8584497, -0.3365431], atol=5e-8)
    assert_allclose(model["max_residual"], 4.7436206, atol=5e-8)


def test_a_small_column_is_not_lost_beside_a_large_one(fit):
    model = fit({"x1": 1e5 * i, "x2": i % 2, "y": 5 + 0.1 * i + 20 * (i % 2)})
    assert_allclose(model["estimate"], [5, 1e-6, 20], rtol=1e-10)


def test_a_cubic_in_years(fit):
    year = np.arange(2000, 2021)
    model = fit({"year": year, "y": (year - 2010) ** 3}, params={"degree": 3})
    assert model["term"] == ["intercept", "year", "year^2", "year^3"]
    assert_allclose(model["estimate"], [-(2010**3), 3 * 2010**2, -3 * 2010, 1], rtol=1e-10)
    assert_allclose(model["metrics"]["validation"]["y"]["r2"], 1)


def test_an_unseen_level_is_predicted_as_an_average_one(api, name, fit):
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(0, 20, (3, 1000)), rng.standard_normal(20)
    table = {column: [f"level {code}" for code in row] for column, row in zip("abc", codes, strict=True)}
    fit(table | {"y": 100 + effects[codes].sum(axis=0)})
    reply = predict(api, name, [{"a": "new", "b": "level 1", "c": "level 2"}])
    assert_allclose(reply["predictions"], 100 + effects[codes[0]].mean() + effects[1] + effects[2])
    assert [(warning["code"], warning["column"]) for warning in reply["warnings"]] == [
        ("unseen_category", "a")
    ]


@pytest.mark.parametrize("period", [1e3, 1e7])
def test_start_duration_and_end_are_named_as_collinear(api, name, fit, period):
    rng = np.random.default_rng(0)
    start, duration, load = 1.7e9 + period * rng.random(100), 60 * rng.random(100), rng.random(100)
    table = {"start": start, "duration": duration, "load": load, "end": start + duration}
    y = 3 * duration + load
    model = fit(table | {"y": y})
    [note] = [note for note in model["notes"] if note["code"] == "collinear"]
    assert "collinear: 'start', 'duration', 'end'." in note["message"]
    assert np.abs(model["estimate"][1:]).max() < 4
    assert_allclose(predict(api, name, table)["predictions"], y, atol=1e-5)


def test_a_million_rows_of_float32(fit):
    x1, x2 = np.random.default_rng(0).standard_normal((2, 1_000_000), dtype=np.float32)
    file = io.BytesIO()
    pl.DataFrame({"x1": x1 + 2000, "x2": x2, "y": 3 * (x1 + 2000) - 2 * x2 + 10}).write_parquet(file)
    assert_allclose(fit(file.getvalue(), folds=0)["estimate"][1:], [3, -2], atol=1e-5)


def test_absolute_loss_has_no_hidden_penalty(fit):
    model = fit({"x": i / 99, "y": 10 * i / 99}, params={"loss": "absolute"})
    assert_allclose(model["estimate"], [0, 10], atol=1e-10)


def test_a_penalty_on_max_loss_is_refused_with_the_cause(api, name):
    fields = {"target": "y", "algorithm": "linear", "params": {"loss": "max", "alpha": 1}}
    problem = refused(post_train(api, name, {"x": i, "y": i % 7}, **fields), 422)
    assert "A penalty needs loss=squared" in problem["detail"]
