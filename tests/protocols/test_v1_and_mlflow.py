import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support.calls import line, succeeded, train
from tests.support.clients import truth

PATHS = ["/v1/models/{}:predict", "/models/{}/invocations"]
RECORDS = [{"b": 2, "a": 1}, {"a": 3, "b": 5}]
EXPECTED = truth([1, 3], [2, 5])


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "body",
    [
        {"instances": RECORDS},
        {"instances": [[1, 2], [3, 5]], "signature_name": "serving_default"},
        {"instances": [{"b": [2], "a": [1]}, {"a": [3], "b": [5]}]},
        {"inputs": {"b": [2, 5], "a": [[1], [3]]}},
    ],
)
def test_each_form_of_instances(api, plane, path, body):
    reply = succeeded(api.post(path.format(plane), json=body))
    assert list(reply) == ["predictions"]
    assert_allclose(reply["predictions"], EXPECTED)


def test_each_form_that_only_mlflow_has(api, plane, tmp_path):
    frame = pl.DataFrame(RECORDS)
    frame.write_parquet(tmp_path / "rows")
    for body in (
        {"json": {"dataframe_records": RECORDS}},
        {"json": {"dataframe_split": {"columns": ["b", "a"], "index": [4, 9], "data": [[2, 1], [5, 3]]}}},
        {"json": {"dataframe_split": {"data": [[1, 2], [3, 5]]}}},
        {"content": frame.write_csv()},
        {"content": (tmp_path / "rows").read_bytes()},
    ):
        assert_allclose(succeeded(api.post(PATHS[1].format(plane), **body))["predictions"], EXPECTED)


def test_nan_is_a_blank_except_in_a_string(api, shaded):
    body = b'{"inputs": [{"a": NaN, "b": 2, "shade": "a \\" NaN"}]}'
    reply = api.post(PATHS[1].format(shaded), content=body)
    found = {(warning["code"], warning["column"]) for warning in succeeded(reply)["warnings"]}
    assert found == {("missing_value", "a"), ("unseen_category", "shade")}
    assert "missing_value=1" in reply.headers["ordinate-warnings"]


@pytest.mark.parametrize("path", PATHS)
def test_no_rows_give_no_predictions(api, plane, path):
    assert succeeded(api.post(path.format(plane), json={"instances": []})) == {"predictions": []}


@pytest.mark.parametrize(
    "body",
    [
        None,
        {},
        {"instances": RECORDS, "inputs": RECORDS},
        {"instances": "text"},
        {"instances": [[1, 2], [3]]},
        {"instances": [[1, 2], {"a": 1, "b": 2}]},
        {"instances": [{"a": [1], "b": [2]}, 3]},
        {"instances": [[[1], [2]]]},
        {"inputs": {"a": [1], "b": [1, 2]}},
        {"inputs": {"a": [1]}},
        {"dataframe_records": 3},
        {"dataframe_split": {"columns": ["a", "b"], "data": 3}},
        {"dataframe_split": {"columns": [1, 0], "data": [[2, 1]]}},
    ],
)
def test_bad_bodies_are_refused_in_each_protocols_form(api, plane, body):
    v1, mlflow = (api.post(path.format(plane), json=body) for path in PATHS)
    assert (v1.status_code, mlflow.status_code) == (400, 400)
    assert v1.json()["error"]
    assert mlflow.json()["message"]
    assert mlflow.json()["error_code"] == "BAD_REQUEST"


def test_an_absent_model_is_404(api):
    reply = api.get("/models/absent/ping")
    assert (reply.status_code, reply.json()["error_code"]) == (404, "RESOURCE_DOES_NOT_EXIST")


def test_json_of_many_megabytes_gives_the_same_answers_in_every_protocol(api, plane):
    rows = np.random.default_rng(0).uniform(1, 9, (120_000, 2))
    cells, expected = rows.tolist(), truth(*rows.T)
    for path in PATHS:
        assert_allclose(
            succeeded(api.post(path.format(plane), json={"inputs": cells}))["predictions"], expected
        )
    tensor = {"name": "x", "shape": rows.shape, "datatype": "FP64", "data": cells}
    reply = succeeded(api.post(f"/v2/models/{plane}/infer", json={"id": "7", "inputs": [tensor]}))
    assert reply["id"] == "7"
    assert_allclose(reply["outputs"][0]["data"], expected)
    refusal = api.post(PATHS[0].format(plane), json={"inputs": [*cells, [1, "many"]]})
    assert (refusal.status_code, refusal.json()["code"]) == (400, "invalid_cells")


def test_v1_lists_the_models_that_are_live(api, plane, name):
    train(api, name, **line(promote="never"))
    listed = succeeded(api.get("/v1/models"))["models"]
    assert plane in listed
    assert name not in listed
