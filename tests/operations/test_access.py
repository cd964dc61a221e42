import json
import re

import pytest
from fastapi.routing import iter_route_contexts

from ordinate.cli.server import create_app
from ordinate.settings import Settings
from tests.support.calls import line, post_table, post_train, predict, prometheus, refused, succeeded, train
from tests.support.database import sql
from tests.support.server import Server, eventually, free_port, run_command

MASTER = "a-master-key-for-the-tests"
OPEN_ROUTES = {"/health", "/ready", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json"}


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('closed')}/registry.db"
    settings = {"allowed_hosts": "models.example", "root_path": "/ml", "log_format": "json"}
    with Server(url, api_key=MASTER, **settings) as server:
        server.datasets = {
            name: train(server.api, name, **line(k))["dataset"] for k, name in enumerate("ab", 1)
        }
        yield server


def with_new_key(server, *arguments):
    made = run_command("keys", "create", *arguments, database_url=server.database_url)
    assert made.returncode == 0, made.stderr
    return server.client(made.stdout.strip())


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "https://elsewhere.example"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, "foreign_origin"),
        ({"Host": "rebound.example"}, "unexpected_host"),
        ({"Host": "localhost.rebound.example"}, "unexpected_host"),
        ({"X-Forwarded-For": "127.0.0.1"}, "key_required"),
        ({"Forwarded": "for=127.0.0.1"}, "key_required"),
    ],
)
def test_without_a_key_other_sites_and_proxies_are_refused(api, headers, code):
    refused(api.get("/models", headers=headers), 403, code)
    refused(api.post("/models/a/predict", headers=headers), 403, code)


def test_without_a_key_its_own_pages_and_links_to_it_are_served(api, server_url):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in ({"Origin": server_url}, {"Host": "[::1]:8000"}, {"Host": "LOCALHOST"}, link):
        assert api.get("/models", headers=headers).status_code == 200


def test_without_a_key_it_will_not_listen_beyond_loopback(tmp_path):
    result = run_command(
        "serve", "--host", "0.0.0.0", "--port", free_port(), database_url=f"sqlite:///{tmp_path}/r.db"
    )
    assert result.returncode == 1
    assert "ordinate keys create" in result.stderr


def test_every_route_but_health_and_docs_needs_a_key(closed):
    stranger, guesser = closed.client(), closed.client("not-a-key")
    app = create_app(Settings(database_url=closed.database_url)).app
    routes = [route for route in iter_route_contexts(app.routes) if route.methods]
    assert len(routes) > 40
    for route in routes:
        path = re.sub(r"{\w+(:\w+)?}", "a", route.path)
        for method in route.methods:
            if path in OPEN_ROUTES:
                assert stranger.request(method, path).status_code == 200
            elif (method, path) == ("GET", "/console/sign-in"):
                assert stranger.get(path).headers["location"] == "/ml/"
            else:
                assert stranger.request(method, path).status_code == 401, (method, path)
                assert guesser.request(method, path).status_code == 401, (method, path)
    assert stranger.get("/metrics").headers["www-authenticate"] == "Bearer"


def test_each_scope_includes_only_those_before_it(closed):
    predictor, reader = with_new_key(closed, "app"), with_new_key(closed, "board", "--scope", "read")
    for api in (predictor, reader):
        assert predict(api, "a", [{"x": 1}])["version"] == 1
        refused(post_train(api, "a", **line()), 403, "scope_too_narrow")
        for method, path in [
            ("GET", "/models/a/export"),
            ("DELETE", "/models/a?force=true"),
            ("DELETE", "/models/a/aliases/live"),
            ("POST", "/models/a/rollback"),
            ("POST", "/models/a/evaluate"),
            ("POST", "/datasets"),
        ]:
            refused(api.request(method, path), 403, "scope_too_narrow")
    for path in ("/models", "/metrics", "/datasets", "/models/a/summary", "/models/a/plots/fit.svg"):
        assert (predictor.get(path).status_code, reader.get(path).status_code) == (403, 200)


def test_a_limited_key_sees_only_its_models(closed):
    api = with_new_key(closed, "team", "--scope", "admin", "--model", "a")
    for name in "ab":
        predict(closed.api, name, [{"x": 1}])
    assert [model["name"] for model in succeeded(api.get("/models"))["items"]] == ["a"]
    assert [dataset["id"] for dataset in succeeded(api.get("/datasets"))["items"]] == [closed.datasets["a"]]
    listed = succeeded(api.get("/metrics", headers={"Accept": "application/json"}))["items"]
    assert [metrics["model"] for metrics in listed] == ["a"]
    assert {value for _, *labels in prometheus(api) for label, value in labels if label == "model"} == {"a"}
    for path in ("/models/b", "/models/absent", "/metrics?model=b", "/models/b@1/export", "/models/b/drift"):
        refused(api.get(path), 403, "model_not_allowed")
    refused(post_table(api, "/predict", [{"x": 1}], model="b"), 403, "model_not_allowed")
    refused(api.get(f"/datasets/{closed.datasets['b']}"), 404)
    refused(api.post("/models/a/train", json={"dataset": closed.datasets["b"], "target": "y"}), 404)
    own = succeeded(post_table(api, "/datasets", line(9)["table"]), 201)["id"]
    succeeded(api.delete(f"/datasets/{own}"), 204)
    succeeded(api.put("/models/a/aliases/staging", json={"version": 1}))
    assert succeeded(api.get("/models/a/history"))["items"][0]["key"] == "team"


def test_a_key_closes_a_running_server_for_good(database_url):
    with Server(database_url, "--no-worker") as server:
        succeeded(server.api.get("/models"))
        api = with_new_key(server, "only", "--scope", "admin")
        succeeded(api.get("/models"))
        refused(server.api.get("/models"), 401)
        assert run_command("keys", "revoke", "only", database_url=database_url).returncode == 0
        refused(api.get("/models"), 401, "bad_key")
        refused(server.api.get("/models"), 401)


def test_keys_are_stored_hashed_and_listed_without_secrets(closed):
    secret = with_new_key(closed, "hidden").headers["authorization"].removeprefix("Bearer ")
    listing = run_command("keys", "list", database_url=closed.database_url).stdout
    assert "hidden" in listing
    assert secret not in listing + str(sql(closed.database_url, "SELECT * FROM api_keys"))


def test_behind_a_proxy(closed):
    proxied = {"Host": "models.example", "X-Forwarded-For": "192.0.2.1"}
    assert closed.api.get("/models", headers=proxied).status_code == 200
    refused(closed.api.get("/models", headers={"Host": "other.example"}), 403, "unexpected_host")
    assert post_train(closed.api, "proxied", **line()).headers["location"] == "/ml/models/proxied/versions/1"
    assert "/ml/openapi.json" in closed.api.get("/docs").text
    assert closed.client().get("/docs/assets/swagger-ui.css").status_code == 200


def test_the_log_has_one_line_per_event_and_no_secrets(closed):
    reply = closed.api.post(
        "/models/a/predict?missing=private-value",
        json=[{"x": "private-cell"}],
        headers={"X-Request-Id": "trace-7"},
    )
    assert (reply.status_code, reply.headers["x-request-id"]) == (422, "trace-7")
    closed.api.get("/models/a%0Aforged")
    eventually(lambda: "forged" in closed.log)
    events = [json.loads(entry) for entry in closed.log.splitlines()]
    (event,) = (event for event in events if event.get("request_id") == "trace-7")
    assert (event["status"], event["route"]) == (422, "/models/{ref}/predict")
    assert "private" not in closed.log
    assert MASTER not in closed.log
