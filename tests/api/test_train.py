from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np
import pytest

from tests.support.calls import (
    SUNGLASSES,
    as_json,
    as_query,
    line,
    post_train,
    predict,
    refused,
    slope,
    slow,
    submit,
    succeeded,
    train,
)
from tests.support.server import eventually


def test_one_call_makes_a_live_model(each_api, name):
    version = train(
        each_api, name, SUNGLASSES.read_bytes(), target="sales", description="first", tags={"a": "b"}
    )
    assert (version["version"], version["status"], version["aliases"]) == (1, "ready", ["live"])
    assert [feature["name"] for feature in version["features"]] == ["age", "population", "sunshine", "region"]
    assert (version["description"], version["tags"], version["progress"]) == ("first", {"a": "b"}, 1)
    assert version["created_at"] <= version["started_at"] <= version["finished_at"]
    assert succeeded(each_api.get(f"/models/{name}/versions/1")) == version


def test_a_body_a_form_and_json_train_the_same_model(api, name):
    csv = b"x,y\n" + b"".join(b"%d,%d\n" % (i, i * i % 17) for i in range(40))
    fields = {"target": "y", "algorithm": "dtr"}
    replies = [
        api.post(f"/models/{name}/train", content=csv, params={**fields, "params.max_depth": 3}),
        api.post(f"/models/{name}/train", content=csv, params={**fields, "params": '{"max_depth": 3}'}),
        api.post(f"/models/{name}/train", files={"file": csv}, data={**fields, "params.max_depth": "3"}),
        post_train(
            api, name, [{"x": i, "y": i * i % 17} for i in range(40)], params={"max_depth": 3}, **fields
        ),
    ]
    versions = [succeeded(reply, 201) for reply in replies]
    assert all((v["algorithm"], v["params"]["max_depth"]) == ("tree", 3) for v in versions)
    assert all(version["metrics"] == versions[0]["metrics"] for version in versions)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"target": "yy"}, "Did you mean 'y'"),
        ({"taget": "y"}, "taget"),
        ({"algorithm": "forest"}, "algorithm"),
        ({"algorithm": "auto", "params": {}}, "algorithm"),
        ({"algorithm": "svr", "params": {"C": -1}}, "params.C"),
        ({"algorithm": "svr", "params": {"C": True}}, "params.C"),
        ({"algorithm": "svr", "params": {"max_depth": 2}}, "params.max_depth"),
        ({"algorithm": "svr", "params": {"C": [1, 2]}, "folds": 0}, "searched"),
        ({"folds": 1}, "folds"),
        ({"dataset": "abc"}, "one table"),
        ({"time_limit": 1e9}, "time_limit"),
    ],
)
def test_a_bad_request_names_its_cause_and_stores_nothing(api, name, fields, named):
    assert named in refused(post_train(api, name, **line() | fields), 422)["detail"]
    refused(api.get(f"/models/{name}"), 404, "model_not_found")


def test_names_and_queries_are_checked(api, name):
    refused(post_train(api, "1st", **line()), 422)
    refused(api.post(f"/models/{name}/train?target=y"), 422, "no_table")
    refused(api.post(f"/models/{name}/train?target=y", json={"target": "y", "rows": []}), 422)
    assert "'limt'" in refused(api.get("/models?limt=1"), 422)["detail"]
    refused(api.get("/nothing"), 404, "no_such_route")
    refused(api.delete("/models"), 405, "method_not_allowed")


def test_without_waiting_the_reply_says_where_to_look(each_api, name):
    reply = post_train(each_api, name, wait=0, **slow(1000))
    assert succeeded(reply, 202)["status"] in ("queued", "running")
    assert succeeded(each_api.get(reply.headers["location"], params={"wait": 60}))["status"] == "ready"


def test_hanging_up_does_not_cancel(sqlite_server, name):
    api, fields = sqlite_server.api, slow(3500)
    table = fields.pop("table")
    with closing(HTTPConnection("127.0.0.1", sqlite_server.port)) as connection:
        connection.request("POST", f"/models/{name}/train?{urlencode(as_query(fields), doseq=True)}", table)
        eventually(lambda: api.get(f"/models/{name}").is_success)
    assert succeeded(api.get(f"/models/{name}/versions/1?wait=60"))["status"] == "ready"


def test_a_failed_fit_is_a_problem_and_a_failed_version(each_api, name):
    problem = refused(post_train(each_api, name, time_limit=0.1, **slow()), 422, "time_limit")
    version = succeeded(each_api.get(f"/models/{name}/versions/1"))
    assert version["status"] == "failed"
    assert version["error"]["detail"] in problem["detail"]
    refused(each_api.post(f"/models/{name}@1/predict", json={"rows": []}), 409, "version_not_ready")
    assert train(each_api, name, **line())["version"] == 2


def test_trainings_at_once_get_their_own_numbers(each_api, name):
    with ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(lambda k: train(each_api, name, **line(k)), range(1, 5)))
    assert sorted(version["version"] for version in versions) == [1, 2, 3, 4]
    assert [slope(each_api, f"{name}@{version['version']}") for version in versions] == [1, 2, 3, 4]
    assert succeeded(each_api.get(f"/models/{name}"))["aliases"] == {"live": 4}


def test_a_repeated_request_rejoins_the_first(each_api, name):
    def post(k):
        fields = line(k)
        body = as_json(fields.pop("table")) | fields
        return each_api.post(f"/models/{name}/train", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(3) as pool:
        assert [succeeded(reply, 201)["version"] for reply in pool.map(post, [2, 2, 2])] == [1, 1, 1]
    refused(post(3), 422, "idempotency_key_reused")
    assert len(succeeded(each_api.get(f"/models/{name}/versions"))["items"]) == 1


def test_live_stays_when_callers_would_break(each_api, name):
    train(each_api, name, **line())
    x = np.arange(30.0)
    wider = line() | {"table": {"x": x, "z": x % 7, "y": 5 * x}}
    for fields, cause in [(wider, "'z'"), (line() | {"target": "x"}, "predicts 'x'")]:
        promotion = train(each_api, name, **fields)["promotion"]
        assert not promotion["promoted"]
        assert cause in promotion["reason"]
    assert not train(each_api, name, **line(3, promote="never"))["promotion"]["promoted"]
    assert (slope(each_api, name), slope(each_api, f"{name}@latest")) == (2, 3)
    assert train(each_api, name, **wider | {"promote": "always"})["aliases"] == ["live"]
    # Callers who send more columns than a model needs keep working.
    assert train(each_api, name, **line(4))["aliases"] == ["live"]
    assert predict(each_api, name, [{"x": 1, "z": 0}])["predictions"] == pytest.approx([5])


def test_a_job_does_not_override_a_later_decision(each_api, name):
    train(each_api, name, **line())
    location = submit(each_api, name, promote="always", **slow(3500))
    succeeded(each_api.put(f"/models/{name}/aliases/live", json={"version": 1}))
    version = succeeded(each_api.get(location, params={"wait": 60}))
    assert (version["status"], version["aliases"]) == ("ready", [])
    assert "after this training was accepted" in version["promotion"]["reason"]


def test_an_empty_idempotency_key_is_none(each_api, name):
    post = partial(
        each_api.post, f"/models/{name}/train?target=sales&algorithm=linear", content=SUNGLASSES.read_bytes()
    )
    assert [succeeded(post(headers={"Idempotency-Key": ""}), 201)["version"] for _ in range(2)] == [1, 2]


def test_a_failed_fit_names_its_cells(api, name):
    table = "\n".join(["x,y", *(f"{abs(i - 7)},{i}" for i in range(30))]).encode()
    reply = post_train(api, name, table, target="y", algorithm="linear", transforms={"x": "log"})
    (error,) = refused(reply, 422, "outside_domain")["errors"]
    assert (error["row"], error["column"]) == (7, "x")
    assert succeeded(api.get(f"/models/{name}/versions/1"))["error"]["errors"][0]["row"] == 7
