"""The client behind a proxy that fails."""

import asyncio
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from threading import Thread

import pytest

from ordinate import AsyncClient, Client
from ordinate.errors import Busy, Conflict, InvalidInput, OrdinateError, StorageFull, TooLarge, Unavailable
from ordinate.http.errors import status_of
from tests.support.calls import SUNGLASSES, line
from tests.support.server import free_port

LOSE_REPLY = "lose the reply"


class Relay(BaseHTTPRequestHandler):
    """Takes the next of the proxy's `faults`: a status to answer with, or `LOSE_REPLY`."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        Relay.user_agent = self.headers["User-Agent"]
        fault = self.server.faults.pop(0) if self.server.faults else None
        if isinstance(fault, int):
            return self.answer(fault, b"<html>The proxy's own page</html>")
        reply = self.server.api.request(self.command, self.path, content=body, headers=dict(self.headers))
        return None if fault else self.answer(reply.status_code, reply.content)

    do_GET = do_POST

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def behind(api):
    with HTTPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.api = api
        Thread(target=proxy.serve_forever, args=[0.01]).start()

        def client(*faults, kind=Client):
            proxy.faults = list(faults)
            return kind(f"127.0.0.1:{proxy.server_port}")

        yield client
        proxy.shutdown()


def test_a_training_whose_reply_is_lost_makes_one_version(behind, name):
    client = behind(LOSE_REPLY, 429)
    client.train(name, SUNGLASSES, target="sales", algorithm="linear")
    assert [each.version for each in client.versions(name)] == [1]


def test_a_rollback_whose_reply_is_lost_is_not_repeated(behind, name):
    for slope in (1, 2, 3):
        behind().train(name, **line(slope))
    with pytest.raises(Unavailable, match="may have carried out"):
        behind(None, LOSE_REPLY).rollback(name)
    assert behind().model(name).aliases == {"live": 2}


def test_a_rollback_that_is_repeated_goes_back_once(behind, name):
    for slope in (1, 2, 3):
        behind().train(name, **line(slope))
    behind().rollback(name, expected=3)
    with pytest.raises(Conflict):
        behind().rollback(name, expected=3)
    assert behind().model(name).aliases == {"live": 2}


def test_the_async_client_retries_alike(behind, name):
    async def train_and_predict():
        async with behind(LOSE_REPLY, 429, kind=AsyncClient) as client:
            await client.train(name, SUNGLASSES, target="sales", algorithm="linear")
            return await client.versions(name)

    assert [each.version for each in asyncio.run(train_and_predict())] == [1]


def test_the_client_names_itself(behind):
    behind().models()
    assert Relay.user_agent == f"ordinate-python/{version('ordinate')}"


def test_a_prediction_outlasts_passing_faults(behind, name):
    behind().train(name, **line())
    assert behind(502, LOSE_REPLY, 503).predict(name, {"x": 1}).predictions == pytest.approx([3])


@pytest.mark.parametrize("kind", [Busy, Unavailable, TooLarge, StorageFull, OrdinateError])
def test_a_lasting_fault_has_the_kind_of_its_status(behind, kind):
    with pytest.raises(kind, match="proxy") as caught:
        behind(*[status_of(kind(""))] * 4).models()
    assert type(caught.value) is kind


def test_another_program_at_the_address_is_named_as_the_cause(behind):
    with pytest.raises(OrdinateError, match="not as Ordinate does"):
        behind(200).models()


def test_no_server_and_bad_settings_are_named_as_the_cause():
    with pytest.raises(Unavailable, match="ordinate serve"):
        Client(f"http://127.0.0.1:{free_port()}", retries=1).models()
    for settings in (
        {"url": "ftp://127.0.0.1"},
        {"url": "http://a:secret@127.0.0.1"},
        {"api_key": "secret\nx"},
    ):
        with pytest.raises(InvalidInput) as caught:
            Client(**settings)
        assert "secret" not in str(caught.value)
