"""What a caller can add to a prediction, on a server and in its own process."""

import io
import json
import socket

import numpy as np
import polars as pl
import psutil
import pytest
import statsmodels.api as sm

from ordinate.client.replies import OrdinateWarning
from ordinate.errors import InvalidInput
from ordinate.exported_model import load
from tests.support.calls import post_table, predict, refused, succeeded, train

REF = "options"
_rng = np.random.default_rng(3)
X, ZONE = _rng.uniform(10, 90, 40).round(1), _rng.choice(["a", "b"], 40)
Y = 100 + 2 * X + 9 * (ZONE == "b") + _rng.normal(size=40)
ROWS = [{"id": "007", "x": 20, "zone": "a"}, {"id": "b", "x": None, "zone": "moon"}]
CSV = b"id,x,zone\n007,20,a\nb,,moon\n"


@pytest.fixture(scope="module")
def model(api):
    train(api, REF, {"x": X, "zone": ZONE, "y": Y}, target="y", algorithm="linear")
    return f"/models/{REF}/predict"


def test_keep_copies_columns_into_json(api, model):
    assert predict(api, REF, ROWS, keep="id")["kept"] == {"id": ["007", "b"]}
    assert predict(api, REF, ROWS, keep="*")["kept"] == {
        "id": ["007", "b"],
        "x": [20, None],
        "zone": ["a", "moon"],
    }
    assert predict(api, REF, CSV, keep="ID")["kept"] == {"id": ["007", "b"]}
    refused(post_table(api, model, ROWS, keep="absent"), 422, "missing_column")


def test_each_row_with_a_warning_is_marked(api, model):
    marks = ["", "missing_value: x; unseen_category: zone"]
    assert predict(api, REF, ROWS * 12, mark_warnings=True)["row_warnings"] == marks * 12
    reply = api.post(f"{model}?keep=*&mark_warnings=true", content=CSV, headers={"Accept": "text/csv"})
    table = pl.read_csv(io.BytesIO(reply.content), infer_schema=False)
    assert table.columns == ["id", "x", "zone", "prediction", "row_warnings"]
    assert table["row_warnings"].to_list() == [None, marks[1]]


def test_the_interval_of_the_mean_is_that_of_statsmodels(api, model):
    fitted = sm.OLS(Y, np.column_stack([np.ones(40), X, ZONE == "b"])).fit()
    reply = predict(api, REF, ROWS[:1], interval=0.9, interval_of="mean")
    assert reply["lower"] + reply["upper"] == pytest.approx(
        fitted.get_prediction([1, 20, 0]).conf_int(alpha=0.1)[0]
    )


@pytest.mark.parametrize("table", [[ROWS[0], ROWS[1] | {"id": None}], CSV.replace(b"\nb,", b"\n,")])
def test_a_row_to_record_needs_an_id(api, model, table):
    assert refused(post_table(api, model, table, record_by="id"), 422, "missing_id")["errors"][0]["row"] == 1


def test_the_id_to_record_is_not_added_to_the_reply(api, model):
    assert "kept" not in predict(api, REF, CSV, record_by="id", decimal=".")


def test_an_exported_model_predicts_as_the_server_does(api, model, tmp_path):
    (tmp_path / "shops.safetensors").write_bytes(api.get(f"/models/{REF}/export").content)
    (tmp_path / "rows.csv").write_bytes(CSV)
    loaded, children = load(tmp_path / "shops.safetensors"), psutil.Process().children()
    served = predict(api, REF, ROWS, interval=0.9, explain=True) | {"model": "shops", "version": 0}
    for table in (ROWS, tmp_path / "rows.csv", pl.DataFrame(ROWS).to_dict()):
        with pytest.warns(OrdinateWarning, match="unseen_category"):
            assert loaded.predict(table, interval=0.9, explain=True).model_dump(exclude_none=True) == served
    assert set(psutil.Process().children()) <= set(children)
    with pytest.raises(InvalidInput, match="percentage"):
        loaded.predict({"x": "50%", "zone": "a"})
    with pytest.raises(InvalidInput, match="interval"):
        loaded.predict(ROWS, interval=2)


def test_batches_stop_when_their_callers_hang_up(sqlite_server, api, name):
    """Left to run, these would hold every thread for batches for minutes."""
    cells = np.random.default_rng(0).normal(size=(1500, 9)).round(2)
    table = dict(zip("abcdefghy", cells.T, strict=True))
    train(api, name, table, target="y", algorithm="svr", params={}, folds=0)
    body = json.dumps({"columns": list("abcdefgh"), "rows": cells[:, :8].tolist() * 10}).encode()
    head = (
        f"POST /models/{name}/predict?explain=true HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    )
    callers = [socket.create_connection((api.base_url.host, api.base_url.port)) for _ in range(6)]
    for caller in callers:
        caller.sendall(head.encode() + b"\r\n\r\n" + body)
    row = b"a,b,c,d,e,f,g,h\n1,1,1,1,1,1,1,1\n"
    assert len(predict(api, name, row, decimal=".")["predictions"]) == 1
    for caller in callers:
        caller.close()
    assert len(succeeded(api.post(f"/models/{name}/predict", content=body))["predictions"]) == 15_000
    assert 'code="abandoned"' in sqlite_server.log
