"""Compression and the memory budget, which every route shares."""

import asyncio
import gzip
import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from ordinate.errors import Busy
from ordinate.serving.budget import MemoryBudget
from ordinate.settings import Settings
from tests.support.calls import as_json, line, refused, succeeded
from tests.support.sockets import RawConnection, request

MIB = 1 << 20
PREDICT = "/models/line/predict"
GZIP = {"Content-Encoding": "gzip"}
TENSOR = {"name": "x", "shape": [1], "datatype": "FP64", "data": [3]}


def in_two_members(body):
    return gzip.compress(body[:5]) + gzip.compress(body[5:])


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("gzip", gzip.compress), ("GZIP", in_two_members), ("deflate", zlib.compress), ("identity", bytes)],
)
def test_every_kind_of_body_may_be_compressed(bounded, exported, name, encoding, compress):
    def send(method, path, **body):
        plain = httpx.Request(method, path, **body)
        headers = {"Content-Encoding": encoding, "Content-Type": plain.headers.get("content-type", "")}
        reply = bounded.api.request(method, path, content=compress(plain.read()), headers=headers)
        assert reply.is_success, reply.text
        return reply.json()

    model = f"/models/{name}"
    send("POST", f"{model}/import", content=exported)
    assert send("PUT", f"{model}/aliases/staging", json={"version": 1})["aliases"]["staging"] == 1
    assert send("POST", "/datasets", files={"file": b"x,y\n1,2\n3,4\n"})["row_count"] == 2
    assert (
        send("POST", f"{model}/train?wait=0", json=as_json(line()["table"]) | {"target": "y"})["version"] == 2
    )
    for path, body in [
        (f"{model}/predict", {"json": {"rows": [{"x": 3}], "interval": 0.9}}),
        (f"{model}/predict", {"content": b"x\n3.0\n"}),
        (f"{model}/invocations", {"json": {"inputs": [[3]]}}),
        (f"/v1{model}:predict", {"json": {"instances": [[3]]}}),
    ]:
        assert send("POST", path, **body)["predictions"] == pytest.approx([7])
    assert send("POST", f"/v2{model}/infer", json={"inputs": [TENSOR]})["outputs"][0][
        "data"
    ] == pytest.approx([7])


def test_a_compressed_body_that_is_cut_short_is_refused(bounded):
    whole = gzip.compress(b"x\n" + b"".join(b"%d\n" % number for number in range(5000)))
    for body in (whole[:-1], whole[: len(whole) // 2], whole + b"more"):
        refused(bounded.api.post(PREDICT, content=body, headers=GZIP), 422, "invalid_encoding")
    reply = bounded.api.post(PREDICT, content=whole, headers={"Content-Encoding": "br"})
    assert refused(reply, 415, "unsupported_encoding")
    assert reply.headers["accept-encoding"] == "gzip, deflate"


@pytest.mark.parametrize("start", [b"x,y\n", b'{"rows": ['])
def test_the_size_limits_hold_after_decompression(bounded, start):
    bomb = gzip.compress(start) + gzip.compress(b" " * MIB) * 2000
    refused(bounded.api.post("/datasets", content=bomb, headers=GZIP), 413, "body_too_large")
    assert bounded.api.post("/console/sign-in", content=bomb[:10_000], headers=GZIP).status_code == 413


@pytest.mark.parametrize("padding", [300_000, 3 * MIB], ids=["in memory", "on disk"])
def test_a_large_body_is_read_whole_wherever_it_is_held(bounded, padding):
    body = json.dumps({"rows": [{"x": 3, "note": "a" * padding}], "interval": 0.9}).encode()
    for content, headers in ((body, {}), (iter([body]), {}), (gzip.compress(body), GZIP)):
        assert succeeded(bounded.api.post(PREDICT, content=content, headers=headers))["upper"]


def test_large_bodies_past_the_budget_get_429_and_small_ones_pass(bounded):
    upload = request("POST", PREDICT, b"x,note\n" + b"3,abcdefghijklmnopqrstuvwxyz\n" * 60_000)
    with ExitStack() as stack:
        uploads = [stack.enter_context(RawConnection(bounded, upload[:-1])) for _ in range(6)]
        for connection in uploads:
            connection.send(upload[-1:])
        succeeded(bounded.api.post(PREDICT, json=[{"x": 3}]))
        replies = [connection.reply() for connection in uploads]
    assert {reply.status_code for reply in replies} == {200, 429}
    busy = next(reply for reply in replies if reply.status_code == 429)
    assert refused(busy, 429, "server_busy")
    assert int(busy.headers["retry-after"]) > 0


def test_work_on_a_stored_table_is_within_the_budget(bounded):
    rows = b"".join(b"%d,%d\n" % (x, x % 977) for x in range(200_000))
    dataset = succeeded(bounded.api.post("/datasets", content=b"x,y\n" + rows), 201)
    path = f"/datasets/{dataset['id']}/rows"
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(bounded.api.get, [path] * 6))
    assert {reply.status_code for reply in replies} == {200, 429}
    assert all(reply.content.endswith(rows) for reply in replies if reply.is_success)


def test_neither_an_unfinished_upload_nor_a_waiting_training_holds_the_budget(bounded, name):
    table = b"x,y,note\n" + b"".join(b"%d,%d,%s\n" % (x, x, b"a" * 1000) for x in range(2000))
    training = request("POST", f"/models/{name}/train?target=y&features=x&wait=30", table)
    with RawConnection(bounded, training):
        while bounded.api.get(f"/models/{name}").status_code == 404:
            pass
        with RawConnection(bounded, training[:-1]):
            succeeded(bounded.api.post(PREDICT, content=table))


def test_a_body_waits_for_room_and_the_largest_leaves_some():
    async def scenario():
        budget = MemoryBudget(Settings(work_memory_bytes=1024 * MIB, busy_seconds=0.2))
        largest = await budget.admit(1024 * MIB)
        await budget.admit(20 * MIB)
        with pytest.raises(Busy):
            await budget.admit(20 * MIB)
        asyncio.get_running_loop().call_soon(budget.release, largest)
        return await budget.admit(20 * MIB)

    assert asyncio.run(scenario()) == 160 * MIB
