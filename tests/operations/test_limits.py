import gzip
import http.client
import json
import resource

import pytest

from tests.support.calls import line, post_table, post_train, refused, slope, submit, succeeded, train
from tests.support.server import Server

pytestmark = pytest.mark.slow

MIB = 1 << 20
LIMITS = {
    "max_file_bytes": 4 * MIB,
    "max_json_bytes": 2 * MIB,
    "max_expanded_bytes": 8 * MIB,
    "max_columns": 50,
    "max_cells": 20_000,
    "max_candidates": 6,
    "max_contributions": 100,
    "cache_bytes": 1,
}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """Small limits, and little room to go past them."""
    with Server(f"sqlite:///{tmp_path_factory.mktemp('limits')}/registry.db", **LIMITS) as server:
        train(server.api, "small", **line())
        cap = server.process.memory_info().data + 600 * MIB
        server.process.rlimit(resource.RLIMIT_DATA, (cap, cap))
        yield server


def announce(server, path, size, start=b""):
    """The reply to a body that is promised but not sent."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=10)
    connection.request("POST", path, body=start, headers={"Content-Length": str(size)})
    reply = connection.getresponse()
    return reply.status, json.load(reply)["detail"]


@pytest.mark.parametrize("path", ["/datasets", "/models/a/train", "/predict?model=a", "/models/a/import"])
def test_the_default_limits_refuse_a_body_before_it_is_sent(sqlite_server, path):
    assert announce(sqlite_server, path, (1 << 30) + 1)[0] == 413
    status, detail = announce(sqlite_server, path, 64 * MIB + 1, b'{"rows": [' + b" " * MIB)
    assert (status, "CSV or Arrow" in detail) == (413, True)


def test_a_body_of_unknown_length_is_cut_off(strict):
    refused(
        strict.api.post("/datasets", content=(b"1,2\n" * 250_000 for _ in range(5))), 413, "body_too_large"
    )
    refused(strict.api.post("/datasets", files={"file": b"1,2\n" * 1_250_000}), 413, "body_too_large")
    refused(strict.api.post("/datasets", json={"rows": [[1]] * 600_000}), 413, "body_too_large")


def test_a_small_file_that_expands_is_refused(strict):
    bomb = gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * MIB) * 500
    assert "MAX_EXPANDED_BYTES" in refused(strict.api.post("/datasets", content=bomb), 413)["detail"]


@pytest.mark.parametrize("depth", [40, 900, 100_000])
@pytest.mark.parametrize("path", ["/datasets", "/predict?model=small"])
def test_deep_json_is_refused(strict, path, depth):
    reply = strict.api.post(path, content=b'{"rows": [{"x": %s1%s}]}' % (b"[" * depth, b"]" * depth))
    assert refused(reply, reply.status_code)["status"] in (413, 422)


def test_columns_cells_candidates_and_explanations(strict):
    api = strict.api
    refused(post_table(api, "/datasets", {f"c{i}": [1, 2] for i in range(51)}), 413)
    refused(post_table(api, "/datasets", line(rows=10_001)["table"]), 413)
    levels = {"kind": [f"k{i % 40}" for i in range(2000)], "y": range(2000)}
    refused(post_train(api, "wide", levels, target="y", algorithm="linear"), 413)
    refused(post_train(api, "many", params={"alpha": [0, 1, 2], "degree": [1, 2, 3]}, **line()), 413)
    refused(post_table(api, "/models/small/predict", [{"x": 1}] * 101, explain=True), 413)


def test_models_that_do_not_fit_in_the_cache_are_loaded_again(strict):
    train(strict.api, "other", **line(5))
    assert [slope(strict.api, name) for name in ("small", "other", "small")] == [2, 5, 2]


def test_a_full_queue_says_when_to_come_back(database_url):
    with Server(database_url, "--no-worker", max_queued_jobs=2) as server:
        first, _ = (submit(server.api, "queued", **line()) for _ in range(2))
        reply = post_train(server.api, "queued", **line())
        assert refused(reply, 429, "queue_full")
        assert int(reply.headers["retry-after"]) > 0
        succeeded(server.api.post(f"{first}/cancel"))
        assert submit(server.api, "queued", **line()).endswith("/3")
