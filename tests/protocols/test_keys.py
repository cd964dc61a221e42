import pytest
from typer.testing import CliRunner

from ordinate import Client
from ordinate.cli.main import app
from ordinate.errors import Forbidden, Unauthenticated
from tests.support.server import Server

MASTER = "a-master-key-for-this-test"
BODY = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 2], "data": [1, 2]}]}
CALLS = {
    "/v2/models/{}/infer": BODY,
    "/v2/models/{}/versions/1/infer": BODY,
    "/v1/models/{}:predict": {"instances": [[1, 2]]},
    "/models/{}/invocations": {"inputs": [[1, 2]]},
    "/v2/models/{}": None,
    "/v2/models/{}/ready": None,
    "/models/{}/ping": None,
}


@pytest.fixture(scope="module")
def closed(tmp_path_factory, server_url, plane):
    """A server with two models, and a key that may only predict with one."""
    url = f"sqlite:///{tmp_path_factory.mktemp('keys')}/registry.db"
    with Server(url, "--no-worker", api_key=MASTER) as server:
        for name in ("mine", "theirs"):
            Client(server.url, MASTER).import_model(name, Client(server_url).export(plane))
        made = CliRunner().invoke(app, "keys create app --model mine", env={"ORDINATE_DATABASE_URL": url})
        yield server, made.stdout.strip()


def test_the_protocols_take_the_same_keys(closed):
    server, key = closed
    stranger, holder = server.client(), server.client(key)
    for path, body in CALLS.items():
        tries = [(stranger, "mine"), (holder, "theirs"), (holder, "mine")]
        replies = [
            who.request("POST" if body else "GET", path.format(name), json=body) for who, name in tries
        ]
        assert [reply.status_code for reply in replies] == [401, 403, 200], path
    assert stranger.get("/v2/health/ready").json() == {"live": True, "ready": True}


def test_the_client_takes_its_server_and_key_from_the_environment(closed, monkeypatch):
    server, key = closed
    monkeypatch.setenv("ORDINATE_URL", server.url)
    monkeypatch.setenv("ORDINATE_API_KEY", f"{key}\n")
    assert Client().predict("mine", {"a": 1, "b": 2}).predictions == pytest.approx([96])
    assert key not in repr(Client())
    with pytest.raises(Forbidden):
        Client().rollback("mine")
    with pytest.raises(Unauthenticated):
        Client(api_key="").models()
