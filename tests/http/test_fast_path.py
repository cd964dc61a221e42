"""The quick ways to read a large body and to write a small reply change no answer."""

import json
import subprocess

import pytest

from tests.support.calls import line, refused, succeeded, train


@pytest.fixture
def path(api, name):
    train(api, name, **line())
    return f"/models/{name}/predict"


@pytest.mark.parametrize("repeats", [6000, 20_000], ids=["in a thread", "in a reader"])
def test_a_body_of_megabytes_keeps_its_rows_and_the_fields_after_them(api, path, repeats):
    short = succeeded(api.post(path, json={"rows": [{"x": x} for x in range(25)], "interval": 0.9}))
    long = succeeded(api.post(path, json={"rows": [{"x": x} for x in range(25)] * repeats, "interval": 0.9}))
    assert long["predictions"] == short["predictions"] * repeats
    assert long["upper"] == pytest.approx(short["upper"] * repeats)


@pytest.mark.parametrize("others", [1, 2.5])
@pytest.mark.parametrize("cell", [True, False, "many", [1]])
def test_one_bad_cell_among_many_is_refused(api, path, cell, others):
    refused(api.post(path, json={"columns": ["x"], "rows": [[others]] * 500 + [[cell]]}), 422)


def test_a_reply_is_the_same_whether_or_not_the_connection_stays_open(api, path):
    kept, closed = (
        api.post(path, json={"rows": [{"x": 3}]}, headers={"Connection": wish, "X-Request-Id": "a"})
        for wish in ("keep-alive", "close")
    )
    assert closed.headers.pop("connection") == "close"
    assert kept.content == closed.content
    assert {**kept.headers, "date": closed.headers["date"]} == dict(closed.headers)


def test_a_column_name_with_accents_may_be_typed_into_a_url(server_url, name, tmp_path):
    (tmp_path / "table.csv").write_text("x,größe\n1,2\n2,4\n3,6\n4,8\n", encoding="utf-8")
    url = f"{server_url}/models/{name}/train?target=größe&algorithm=linear"
    reply = subprocess.run(
        ["curl", "-sS", "--data-binary", "@table.csv", url], cwd=tmp_path, capture_output=True
    )
    assert json.loads(reply.stdout)["targets"] == ["größe"]


def test_nan_in_a_long_mlflow_body_is_a_missing_value_but_not_inside_text(api, name):
    train(
        api,
        name,
        {"x": range(40), "kind": ["a, NaN]", "b"] * 20, "y": range(40)},
        target="y",
        algorithm="linear",
    )
    rows = [[float("nan"), "a, NaN]"], [3, "b"]] * 50_000
    body = json.dumps({"dataframe_split": {"columns": ["x", "kind"], "data": rows}, "params": {}})
    reply = succeeded(api.post(f"/models/{name}/invocations", content=body))
    assert [(warning["code"], warning["count"]) for warning in reply["warnings"]] == [
        ("missing_value", 50_000)
    ]
    assert reply["predictions"][1::2] == pytest.approx([3] * 50_000)
