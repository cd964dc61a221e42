"""A retraining that goes live must give present callers the numbers that they mean."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.support.calls import predict, succeeded, train

LINEAR = {"target": "y", "algorithm": "linear"}
COMPATIBLE = LINEAR | {"promote": "if_compatible"}
DAYS = [date(2023, 1, 1) + timedelta(days=9 * i) for i in range(30)]


def dated(pattern):
    return {"x": [day.strftime(pattern) for day in DAYS], "y": range(30)}


def weighed(unit, factor=1):
    return {"x": [f"{factor * i}{unit}" for i in range(30)], "y": range(30)}


def numbered(*first):
    return {"x": [*first, *range(len(first), 30)], "y": range(30)}


@pytest.mark.parametrize(
    ("first", "options", "second", "cell"),
    [
        (dated("%m/%d/%Y"), {}, dated("%Y-%m-%d"), "03/04/2023"),
        (weighed(" kg"), {}, weighed(""), "5 kg"),
        (numbered(-200, -200), {"missing": [-200]}, numbered(None, None), -200),
    ],
)
def test_ways_of_reading_a_cell_carry_over(api, name, first, options, second, cell):
    train(api, name, first, **LINEAR, **options)
    before = predict(api, name, [{"x": cell}])["predictions"]
    assert train(api, name, second, **LINEAR)["aliases"] == ["live"]
    assert predict(api, name, [{"x": cell}])["predictions"] == pytest.approx(before)


@pytest.mark.parametrize(
    ("first", "options", "second", "cause"),
    [
        (dated("%d/%m/%Y"), {}, dated("%m/%d/%Y"), "dates"),
        (weighed(" kg"), {}, weighed(" g", 1000), "unit"),
        (numbered(), {"missing": [7]}, numbered(), "missing value"),
    ],
)
def test_live_stays_when_a_cell_would_mean_something_else(api, name, first, options, second, cause):
    train(api, name, first, **LINEAR, **options)
    promotion = train(api, name, second, **LINEAR)["promotion"]
    assert not promotion["promoted"]
    assert cause in promotion["reason"]


def test_a_bare_matrix_keeps_working_when_a_feature_is_dropped(api, name):
    x = np.arange(30.0)
    train(api, name, {"a": x % 7, "b": x, "y": x}, **LINEAR)
    for _ in range(2):
        assert train(api, name, {"a": x * 0, "b": x, "y": 2 * x}, **COMPATIBLE)["aliases"] == ["live"]
    for inputs in ([[3, 4]], [[4]], [4]):
        reply = succeeded(api.post(f"/models/{name}/invocations", json={"inputs": inputs}))
        assert reply["predictions"] == pytest.approx([8])
    tensor = {"name": "input-0", "datatype": "FP64", "shape": [1, 2], "data": [3, 4]}
    reply = succeeded(api.post(f"/v2/models/{name}/infer", json={"inputs": [tensor]}))
    assert reply["outputs"][0]["data"] == pytest.approx([8])
    assert (
        "could be 2 rows"
        in api.post(f"/models/{name}/invocations", json={"inputs": [3, 4]}).json()["message"]
    )


def test_a_retraining_keeps_the_order_of_the_features(api, name):
    x = np.arange(30.0)
    first = train(api, name, {"b": x, "a": x % 7, "y": x}, target="y", algorithm="linear")
    for fields in ({}, {"features": ["a", "b"]}):
        again = train(api, name, {"y": x, "a": x % 7, "b": x}, target="y", algorithm="linear", **fields)
        assert (again["features"], again["aliases"]) == (first["features"], ["live"])
    train(api, f"{name}b", {"a": x % 7, "b": x, "y": x}, target="y", algorithm="linear")
    imported = succeeded(
        api.post(f"/models/{name}/import", content=api.get(f"/models/{name}b/export").content), 201
    )
    assert "another order" in imported["promotion"]["reason"]
