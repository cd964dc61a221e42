import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordinate.settings import Limits
from tests.support.calls import line, predict, succeeded, train
from tests.support.clients import truth
from tests.support.server import eventually

LENGTH = "Inference-Header-Content-Length"


def tensor(name, data, datatype="FP64", shape=None):
    """Bytes go after the JSON."""
    place = (
        {"parameters": {"binary_data_size": len(data)}, "raw": data}
        if type(data) is bytes
        else {"data": data}
    )
    return {"name": name, "datatype": datatype, "shape": shape or np.shape(data)} | place


def packed(name, array):
    return tensor(name, np.asarray(array, "<f8").tobytes(), shape=np.shape(array))


def texts(name, *cells):
    data = b"".join(len(cell).to_bytes(4, "little") + cell for cell in cells)
    return tensor(name, data, "BYTES", [len(cells)])


def infer(api, ref, *inputs, **fields):
    head = json.dumps({"inputs": [each | {"raw": None} for each in inputs], **fields}).encode()
    body = head + b"".join(each.get("raw", b"") for each in inputs)
    return api.post(f"/v2/models/{ref}/infer", content=body, headers={LENGTH: str(len(head))})


def values(response):
    return succeeded(response)["outputs"][0]["data"]


def refusal(response, status=400):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    return response.json()["error"]


@pytest.mark.parametrize("count", [0, 1, 3, 30_000])
def test_every_layout_gives_the_same_answer(api, plane, count):
    rows = np.random.default_rng(1).uniform(1, 9, (count, 2))
    a, b = rows.T
    for inputs in (
        [packed("x", rows)],
        [tensor("x", rows.tolist(), shape=rows.shape)],
        [tensor("x", rows.ravel().tolist(), shape=rows.shape)],
        [packed("b", b), packed("a", a[:, None]), packed("extra", a)],
        [tensor("B", b.tolist()), packed("a", a)],
    ):
        assert_allclose(values(infer(api, plane, *inputs)), truth(a, b))


def test_a_vector_is_one_row_or_else_the_only_column(api, plane, name):
    assert_allclose(values(infer(api, plane, tensor("x", [1, 2]))), [truth(1, 2)])
    train(api, name, **line())
    assert_allclose(values(infer(api, name, tensor("input-0", [1, 2]))), [3, 5])


@pytest.mark.parametrize("repeats", [1, 2000])
def test_cells_are_read_as_the_native_route_reads_them(api, name, repeats):
    index = np.arange(60)
    table = {"code": index % 3 + 7, "level": np.where(index % 5, index % 7, -200), "y": index % 3 + index % 7}
    train(api, name, table, target="y", algorithm="linear", types={"code": "category"}, missing=[-200])
    rows = np.tile([[7, 3], [9, -200], [np.nan, np.nan]], (repeats, 1))
    native = predict(api, name, {"code": [7, 9, None] * repeats, "level": [3, -200, None] * repeats})
    for inputs in ([packed("x", rows)], [packed("code", rows[:, 0]), packed("level", rows[:, 1])]):
        reply = infer(api, name, *inputs)
        assert values(reply) == native["predictions"]
        assert json.loads(reply.json()["parameters"]["warnings"]) == native["warnings"]
        assert reply.headers["ordinate-warnings"] == f"missing_value={repeats}"


def test_several_targets_come_as_a_binary_matrix(api, name):
    x = np.arange(20.0)
    train(api, name, {"x": x, "up": x, "down": 50 - x}, target=["up", "down"], algorithm="linear")
    reply = infer(api, name, packed("x", [1, 2, 3]), parameters={"binary_data_output": True})
    length = int(reply.headers[LENGTH])
    assert json.loads(reply.content[:length])["outputs"][0]["shape"] == [3, 2]
    assert_allclose(np.frombuffer(reply.content[length:], "<f8"), [1, 49, 2, 48, 3, 47])


A, B = tensor("a", [1]), tensor("b", [1])
LONG = packed("a", np.ones(3000))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([tensor("x", [[1, 2, 3]])], "in this order"),
        ([tensor("x", [], shape=[10**12, 0])], "in this order"),
        ([tensor("x", [1, 2, 3], shape=[2, 2])], "do not fit"),
        ([tensor("x", [[1, 2, 3], [4]], shape=[2, 2])], "do not fit"),
        ([tensor("x", b"123", shape=[1, 2])], "do not fit"),
        ([tensor("x", None, shape=[1, 2])], "needs a list"),
        ([tensor("x", [[1, 2]], "FP128")], "datatype"),
        ([tensor("x", [1, 2], shape=[-1, 2])], "shape"),
        ([tensor("x", [[1, True]])], "not a number"),
        ([tensor("x", [[1, "twelve"]])], "not a number"),
        ([tensor("x", [[1, float("inf")]])], "JSON is not valid"),
        ([packed("x", [[1, np.inf]])], "'b', row 0"),
        ([packed("x", [[1, 2]]) | {"raw": b"1"}], "past the end"),
        ([packed("x", [[1, 2]]) | {"raw": bytes(17)}], "no input claims"),
        ([A], "'b'"),
        ([A, A, B], "same name"),
        ([A, tensor("b", [1, 2])], "differ in length"),
        ([A, tensor("b", [[1, 2]])], "[N] or [N, 1]"),
        ([A, B, texts("c", b"\xff")], "UTF-8"),
        ([LONG, texts("b", *[b"\xff"] * 3000)], "UTF-8"),
        ([LONG, tensor("b", ["twelve"] * 3000)], "not FP64"),
        ([A, B, tensor("c", b"\xff\xff\xff\xffa", "BYTES", [1])], "4-byte length"),
        ([tensor("x", b"\xff\xff\xff\xffaaaa", "BYTES", [1, 2])], "4-byte length"),
        ([], "inputs"),
    ],
)
def test_bad_tensors_are_refused_with_the_cause(api, plane, inputs, cause):
    assert cause in refusal(infer(api, plane, *inputs))


def test_bad_framing_is_refused(api, plane):
    path = f"/v2/models/{plane}/infer"
    for length in ("x", "-1", "99"):
        assert LENGTH in refusal(api.post(path, content=b"{}", headers={LENGTH: length}))
    assert "object" in refusal(api.post(path, content=b"[]"))
    assert "compressed" in refusal(api.post(path, content=b"{}", headers={"Content-Encoding": "gzip"}))
    assert "query" in refusal(api.post(path + "?strict=true", json={"inputs": [A, B]}))
    assert "predict" in refusal(infer(api, plane, A, B, outputs=[{"name": "proba"}]))
    assert "route" in refusal(api.get("/v2/repository"), 404)


def test_limits_hold(api, plane):
    assert "CELLS" in refusal(infer(api, plane, tensor("x", b"", shape=[10**12, 2])), 413)
    body = gzip.compress(bytes(Limits().max_json_bytes + 1), 1)
    reply = api.post(f"/v2/models/{plane}/infer", content=body, headers={"Content-Encoding": "gzip"})
    assert "decompression" in refusal(reply, 413)


def test_every_protocol_counts_in_the_metrics_and_the_drift(api, name):
    train(api, name, **line())
    succeeded(infer(api, name, tensor("x", [1, 2])))
    succeeded(api.post(f"/v1/models/{name}/versions/1:predict", json={"instances": [1]}))
    succeeded(api.post(f"/models/{name}@1/invocations", json={"inputs": [1]}))
    assert f'ordinate_predicted_rows_total{{model="{name}",version="1"}} 4.0' in api.get("/metrics").text
    eventually(lambda: api.get(f"/models/{name}/drift").json()["row_count"] == 4)
