import io
import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from tests.support.calls import line, post_table, predict, refused, succeeded, train

REF = "shops"
_rng = np.random.default_rng(1)
SIZE, STAFF = _rng.uniform(10, 90, 120).round(1), _rng.integers(1, 9, 120)
ZONE = _rng.choice(["01234", "7", "north"], 120)
SALES = 50 + 2 * SIZE + 5 * STAFF + 30 * (ZONE == "7") - 20 * (ZONE == "01234") + _rng.normal(size=120)
ROW = {"size": 40.5, "staff": 3, "zone": "7"}


def expected(size, staff, zone):
    def encode(size, staff, zone):
        return np.column_stack([size, staff, np.equal(zone, "7"), np.equal(zone, "01234")])

    fitted = LinearRegression().fit(encode(SIZE, STAFF, ZONE), SALES)
    return pytest.approx(fitted.predict(encode([size], [staff], [zone])).tolist(), rel=1e-9)


@pytest.fixture
def shops(each_api):
    if each_api.get(f"/models/{REF}").status_code == 404:
        csv = pl.DataFrame({"size": SIZE, "staff": STAFF, "zone": ZONE, "sales": SALES}).write_csv().encode()
        train(each_api, REF, csv, target="sales", algorithm="linear")
    return each_api


def post(api, query="", **request):
    return api.post(f"/models/{REF}/predict{query}", **request)


def test_every_form_of_request_gives_the_least_squares_answer(shops):
    reordered = {"columns": ["zone", "extra", "STAFF ", "size"], "rows": [["7", {"a": 1}, 3.0, 40.5]]}
    replies = [
        post(shops, json={"rows": [ROW]}),
        post(shops, json=[ROW]),
        post(shops, json=reordered),
        post(shops, json={name: [cell] for name, cell in ROW.items()}),
        post(shops, json={"rows": [{"Size": 40.5, "staff": 3, "zone": "7"}]}),
        post(shops, content=b'{"size": 40.5, "staff": 3, "zone": "7"}\n'),
        post(shops, content=b"zone;size;staff\n7;40,5;3\n"),
        post(shops, files={"file": b"zone,size,staff\n7,40.5,3\n"}),
        shops.post(f"/predict?model={REF}@1", json={"rows": [ROW]}),
        shops.post("/predict", json={"model": f"{REF}@latest", "rows": [ROW]}),
    ]
    for reply in replies:
        assert succeeded(reply) == {
            "model": REF,
            "version": 1,
            "targets": ["sales"],
            "predictions": expected(40.5, 3, "7"),
            "warnings": [],
        }
        assert reply.headers["ordinate-version"] == "1"
        assert "ordinate-warnings" not in reply.headers


@pytest.mark.parametrize(("sent", "level"), [(7, "7"), (7.0, "7"), ("01234", "01234"), (" North", "north")])
def test_a_level_is_the_same_however_it_is_sent(shops, sent, level):
    # The second time it comes from the quick path's memory.
    for _ in range(2):
        reply = predict(shops, REF, [ROW | {"zone": sent}])
        assert (reply["predictions"], reply["warnings"]) == (expected(40.5, 3, level), [])


def test_doubtful_rows_are_predicted_and_reported(shops):
    rows = [ROW, ROW | {"staff": None}, ROW | {"zone": "moon"}, ROW | {"size": -5000}]
    for _ in range(2):
        reply = post(shops, json={"rows": rows})
        assert len(succeeded(reply)["predictions"]) == 4
        assert {(w["code"], w["column"], w["count"], *w["rows"]) for w in reply.json()["warnings"]} == {
            ("missing_value", "staff", 1, 1),
            ("unseen_category", "zone", 1, 2),
            ("out_of_range", "size", 1, 3),
            ("negative_prediction", "sales", 1, 3),
        }
        assert "unseen_category=1" in reply.headers["ordinate-warnings"]
    problem = refused(post(shops, "?strict=true", json={"rows": rows}), 422, "strict_refusal")
    assert {error["row"] for error in problem["errors"]} == {1, 2, 3}


@pytest.mark.parametrize(
    "cell", [b"NaN", b"1e999", b'"\\ud800"', b'"\xff\xfe"', b'"1_0"', b"true", b"[1]", b'"x"']
)
def test_what_is_not_a_number_is_refused(shops, cell):
    refused(post(shops, content=b'{"rows": [{"size": %s, "staff": 3, "zone": "7"}]}' % cell), 422)


@pytest.mark.parametrize(
    "body",
    [
        {"rows": [{"size": 1, "zone": "7"}]},
        {"rows": [ROW], "intervall": 0.9},
        {"rows": [ROW], "interval": 1},
        {"rows": [[1, 2, "7"]]},
        {"rows": [ROW, 5]},
        {"rows": "none"},
        {"columns": ["size", "staff", "zone"], "rows": [[1, 2, "7", 4], [1, "7"]]},
        {"columns": ["size", "staff", "zone"], "rows": ["127"]},
        {"columns": [1, 2, 3], "rows": [[1, 2, "7"]]},
        {},
    ],
)
def test_a_malformed_request_is_refused(shops, body):
    refused(post(shops, json=body), 422)


def test_many_bad_cells_give_a_short_reply(shops):
    reply = post(shops, json={"rows": [ROW | {"size": "large"}] * 5000})
    problem = refused(reply, 422)
    assert [(error["row"], error["column"]) for error in problem["errors"]] == [
        (i, "size") for i in range(10)
    ]
    assert "5000" in problem["detail"].replace(",", "")
    assert len(reply.content) < 3000


def test_an_empty_batch_gives_an_empty_list(shops):
    for body in ({"rows": []}, {"columns": ["size", "staff", "zone"], "rows": []}):
        assert succeeded(post(shops, "?interval=0.9", json=body))["predictions"] == []


def test_refs_that_name_nothing(shops):
    for ref, code in [("absent", "model"), (f"{REF}@9", "version"), (f"{REF}@staging", "alias")]:
        refused(post_table(shops, f"/models/{ref}/predict", [ROW]), 404, f"{code}_not_found")
    refused(post_table(shops, f"/models/{REF}@/predict", [ROW]), 422, "bad_ref")
    refused(post_table(shops, "/predict", [ROW]), 422, "no_model")


def test_a_long_batch_agrees_with_single_rows_in_every_format(shops):
    frame = pl.DataFrame({"size": SIZE, "staff": STAFF, "zone": ZONE}).sample(
        30_000, with_replacement=True, seed=0
    )
    from_json = predict(shops, REF, frame.to_dicts(), interval=0.9)
    assert from_json["predictions"][-1:] == expected(*frame.row(-1))
    arrow = frame.write_ipc_stream(None).getvalue()
    for accept, read in [
        ("text/csv", pl.read_csv),
        ("application/vnd.apache.arrow.stream", pl.read_ipc_stream),
    ]:
        reply = post(shops, "?interval=0.9&keep=size", content=arrow, headers={"Accept": accept})
        table = read(io.BytesIO(reply.content))
        assert (table.columns, reply.headers["ordinate-version"]) == (
            ["size", "prediction", "lower", "upper"],
            "1",
        )
        assert table["prediction"].to_list() == from_json["predictions"]
        assert table["upper"].to_list() == from_json["upper"]


def test_several_targets_give_a_list_per_row(api, name):
    x = np.arange(30.0)
    train(api, name, {"x": x, "up": 2 * x, "down": 99 - x}, target=["up", "down"], algorithm="linear")
    reply = predict(api, name, [{"x": 4}], interval=0.9, explain=True)
    assert reply["predictions"] == [pytest.approx([8, 95])]
    assert np.shape(reply["lower"]) == np.shape(reply["explanations"]) == (1, 2)
    csv = api.post(f"/models/{name}/predict", json=[{"x": 4}], headers={"Accept": "text/csv"})
    assert csv.text.splitlines()[0].lstrip("\ufeff") == "prediction_up,prediction_down"


def test_a_number_that_meant_missing_in_training_does_so_in_json(api, name):
    fields = line()
    fields["table"]["x"][::5] = -200
    train(api, name, missing=[-200], **fields)
    reply = predict(api, name, [{"x": -200}, {"x": None}])
    assert reply["predictions"][0] == reply["predictions"][1]


@pytest.mark.parametrize(
    "document",
    [{"rows": [ROW], "interval": 0.9}, {"rows": [[1]], "columns": 5}, {"rows": [[1]], "columns": [1]}],
)
def test_a_json_file_holds_a_table_and_nothing_else(shops, document):
    refused(post(shops, files={"file": json.dumps(document).encode()}), 422)
