"""What a caller can do to a connection, with no key."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.calls import refused, succeeded
from tests.support.server import Server, eventually
from tests.support.sockets import RawConnection, exchange, json_request, request

MIB = 1 << 20
PREDICT = "/models/line/predict"
H2C = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2_settings": "AAMAAABk"}
CHUNKED = {"content_length": None, "transfer_encoding": "chunked"}


def asking(x, **headers):
    return json_request("POST", PREDICT, {"rows": [{"x": x}]}, **headers)


def predicted(reply):
    return round(succeeded(reply)["predictions"][0])


def resident(server):
    return server.process.memory_info().rss


@pytest.fixture
def two_versions(bounded, exported, name):
    for _ in range(2):
        succeeded(bounded.api.post(f"/models/{name}/import", content=exported), 201)
    return f"/models/{name}"


def live(server, model):
    return succeeded(server.api.get(model))["aliases"]["live"]


def test_curl_may_offer_http2(bounded):
    command = ["curl", "-sS", "--http2", "-d", '{"rows": [{"x": 3}]}', bounded.url + PREDICT]
    assert b'"predictions":[' in subprocess.run(command, capture_output=True, check=True).stdout


def test_an_offer_to_upgrade_is_ignored_however_the_bytes_arrive(bounded):
    chunked = request("POST", PREDICT, b'9\r\n[{"x":2}]\r\n0\r\n\r\n', **H2C, **CHUNKED)
    stream, rng = asking(1, **H2C) + chunked + asking(3) + asking(4, **H2C), random.Random(0)
    for count in (0, 1, 3, 10, 30):
        cuts = sorted(rng.sample(range(len(stream)), count))
        with RawConnection(bounded) as connection:
            for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                connection.send(stream[start:end])
                time.sleep(0.002)
            assert [predicted(connection.reply()) for _ in range(4)] == [3, 5, 7, 9]


@pytest.mark.parametrize("after", [b"", b"not http\r\n\r\n"])
def test_a_request_that_has_its_effect_is_told_so(bounded, two_versions, after):
    rollback = json_request("POST", f"{two_versions}/rollback", {"reason": "worse"}, **H2C)
    with RawConnection(bounded, rollback + after) as connection:
        assert succeeded(connection.reply())["aliases"]["live"] == 1
        if after:
            refused(connection.reply(), 400, "bad_request")
            assert connection.reply() is None
    assert bounded.api.get(f"{two_versions}/history").json()["items"][0]["reason"] == "worse"


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"2\r\n{}\r\nnot a chunk\r\n", CHUNKED, 400),
        (b"2\r\n{}\r\n0\r\nlong: " + b"a" * 100_000, CHUNKED, 431),
        (b"{}", {"content_length": 3}, 408),
        (b"", CHUNKED, 408),
        (b"{}", {"content_encoding": "gzip"}, 422),
        (b"{}", {"content_encoding": "br"}, 415),
    ],
    ids=["bad chunk", "long trailer", "cut short", "no chunk", "not gzip", "brotli"],
)
def test_a_refused_request_has_no_effect(bounded, two_versions, body, headers, status):
    refused(exchange(bounded, request("POST", f"{two_versions}/rollback", body, **headers)), status)
    assert live(bounded, two_versions) == 2


def test_a_caller_who_hangs_up_before_the_body_has_no_effect(bounded, two_versions):
    with RawConnection(bounded, request("POST", f"{two_versions}/rollback", **CHUNKED)):
        pass
    eventually(lambda: f'path="{two_versions}/rollback"' in bounded.log)
    assert live(bounded, two_versions) == 2


def test_long_heads_are_refused_and_not_kept(bounded):
    before = resident(bounded)
    assert predicted(exchange(bounded, asking(1, cookie="a" * 60_000))) == 3
    for size in (66_000, 50 * MIB):
        refused(exchange(bounded, asking(1, cookie="a" * size)), 431, "headers_too_large")
        refused(exchange(bounded, request("GET", "/health?" + "a" * size)), 414, "uri_too_long")
    refused(exchange(bounded, asking(1, **{f"h{number}": "" for number in range(20_000)})), 431)
    refused(exchange(bounded, request("GET", "/" + "a" * 2048)), 414, "uri_too_long")
    refused(exchange(bounded, request("CONNECT", "localhost:1")), 400)
    assert resident(bounded) - before < 20 * MIB


def test_no_cache_keeps_a_callers_long_text(bounded):
    before = resident(bounded)
    with RawConnection(bounded) as connection:
        for number in range(200):
            text = f"{number}{'a' * 60_000}"
            connection.send(json_request("POST", f"{PREDICT}?strict=0&{'&' * (60_000 + number)}", [{"x": 1}]))
            connection.send(asking(1, host=text) + asking(1, accept=text))
            assert [connection.reply().status_code for _ in range(3)] == [200, 403, 200]
    assert resident(bounded) - before < 10 * MIB


def test_content_length_may_have_leading_zeros(bounded):
    assert (
        predicted(exchange(bounded, request("POST", PREDICT, b'[{"x":2}]', content_length="0" * 5000 + "9")))
        == 5
    )
    sign_in = request("POST", "/console/sign-in", b"key=a", content_length="0" * 5000 + "5")
    assert exchange(bounded, sign_in).status_code == 401


def test_a_head_that_trickles_in_times_out(bounded):
    with RawConnection(bounded, b"GET /health HTTP/1.1\r\nslow: ") as connection:
        for _ in range(8):
            time.sleep(0.2)
            connection.send(b"a")
        refused(connection.reply(), 408, "request_timeout")
        assert connection.reply() is None


def test_a_slow_upload_that_keeps_moving_is_taken(bounded):
    body = b'[{"x": 2}' + b" " * 40_000 + b"]"
    with RawConnection(bounded, request("POST", PREDICT, content_length=len(body))) as connection:
        for start in range(0, len(body), 2000):
            connection.send(body[start : start + 2000])
            time.sleep(0.1)
        assert predicted(connection.reply()) == 5


def test_pipelined_requests_are_all_answered_in_order(bounded):
    with RawConnection(bounded) as connection, ThreadPoolExecutor(1) as sender:
        sender.submit(connection.send, b"".join(map(asking, range(3000))))
        assert [predicted(connection.reply()) for _ in range(3000)] == list(range(1, 6001, 2))


def test_pipelined_requests_that_are_never_read_take_no_memory_and_are_dropped(bounded):
    bounded.api.get("/openapi.json")
    before, peak = resident(bounded), 0
    with RawConnection(bounded) as connection, ThreadPoolExecutor(1) as sender:
        sending = sender.submit(connection.send, request("GET", "/openapi.json") * 500_000)
        while not sending.done():
            peak = max(peak, resident(bounded))
            time.sleep(0.05)
        assert isinstance(sending.exception(), ConnectionError)
    assert peak - before < 20 * MIB
    assert " error " not in bounded.log


@pytest.mark.slow
def test_sigterm_finishes_a_moving_upload_and_refuses_a_stalled_one(tmp_path):
    head = request("POST", "/datasets", content_length=12, expect="100-continue")
    with (
        Server(f"sqlite:///{tmp_path}/registry.db", "--no-worker") as server,
        RawConnection(server, head) as stalled,
        RawConnection(server, head) as moving,
        RawConnection(server) as idle,
    ):
        assert [stalled.reply().status_code, moving.reply().status_code] == [100, 100]
        stalled.send(b"x,y\n")
        server.process.terminate()
        with suppress(ConnectionError):
            assert idle.reply() is None
        moving.send(b"x,y\n1,2\n3,4\n")
        succeeded(moving.reply(), 201)
        assert refused(reply := stalled.reply(), 503, "stopping")
        assert reply.headers["retry-after"]
        assert server.process.wait(20) == 0
        assert " error " not in server.log
