"""No file ends the serving process, however much memory or time it asks for."""

import gzip
import io
import os
import random

import polars as pl
import psutil
import pytest

from ordinate.errors import TooLarge
from ordinate.settings import MIB, Limits
from tests.support.calls import line, post_table, predict, refused, succeeded, train
from tests.support.damage import SAMPLES, damaged
from tests.support.reading import read, refusal, with_part_changed, xls, xlsx
from tests.support.server import Server, eventually

pytestmark = pytest.mark.slow

MUTATIONS = int(os.environ.get("ORDINATE_MUTATIONS", 12))
SMALL = [["x", "y"], [1, 2], [3, 4]]


def one_long_string():
    return xlsx([["x", "y"], *[["w" * 32_000] * 40] * 500])


def one_long_level():
    out = io.BytesIO()
    level = pl.Series(["w" * MIB], dtype=pl.Categorical)
    pl.DataFrame({"x": level.new_from_index(0, 5000)}).write_parquet(out)
    return out.getvalue()


OVERSIZED = {
    "a far corner": lambda: xlsx({0: ["x"], 1: [1], 1_048_575: {16_383: 1}}),
    "one long string in many cells": one_long_string,
    "one long level in many rows": one_long_level,
    "a row of commas": lambda: gzip.compress(b"x,y\n" + b"1,2\n" * 500 + b"," * 8 * MIB),
    "short rows under a wide header": lambda: b",".join(b"c%d" % at for at in range(9000)) + b"\n1" * 25_000,
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('readers')}/registry.db"
    with Server(url, reader_memory_bytes=350 * MIB, reader_seconds=60) as server:
        train(server.api, "line", **line())
        yield server


def readers(server):
    return [each for each in server.process.children() if "loky.backend.popen" in " ".join(each.cmdline())]


@pytest.mark.parametrize("make", OVERSIZED.values(), ids=OVERSIZED)
def test_a_small_file_that_asks_for_gigabytes_is_refused(server, make):
    before = server.process.memory_info().rss
    assert post_table(server.api, "/models/line/predict", make()).status_code in (413, 422)
    assert server.process.memory_info().rss - before < 200 * MIB
    assert predict(server.api, "line", xls(SMALL))["predictions"] == pytest.approx([3, 7])


def test_a_false_count_of_strings_is_harmless(server):
    data = with_part_changed(xlsx(SMALL), "xl/sharedStrings.xml", b'Count="2"', b'Count="4000000000"')
    assert predict(server.api, "line", data)["predictions"] == pytest.approx([3, 7])


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_file_is_read_or_refused(server, kind):
    """ORDINATE_MUTATIONS makes the run longer."""
    rng, statuses = random.Random(kind), set()
    for turn in range(MUTATIONS):
        path = "/models/line/predict" if turn % 2 else "/datasets"
        response = post_table(server.api, path, damaged(SAMPLES[kind], rng))
        assert response.status_code in (200, 201, 413, 422), (turn, response.text)
        statuses.add(response.status_code)
    assert len(statuses) > 1 or statuses == {422}


def test_a_large_json_body_carries_its_fields(server):
    rows = [{"x": 1, "note": "w" * 1000}] * 5000
    assert predict(server.api, "line", rows, missing=[5])["predictions"] == pytest.approx([3] * 5000)
    refused(post_table(server.api, "/models/line/predict", rows, decimal="?"), 422, "invalid_request")


def test_a_cut_file_is_called_damaged(server):
    for kind in ("xlsx", "xls", "parquet", "arrow file", "gzip"):
        problem = refused(post_table(server.api, "/datasets", SAMPLES[kind][:90]), 422)
        assert "damaged" in problem["detail"]


def test_a_reader_that_dies_while_idle_is_replaced(server):
    succeeded(post_table(server.api, "/datasets", xlsx(SMALL)), 201)
    for reader in (ended := readers(server)):
        reader.kill()
    assert ended
    eventually(lambda: not any(each.is_running() for each in ended))
    succeeded(post_table(server.api, "/datasets", xlsx(SMALL)), 201)


def test_a_reader_has_a_time_limit():
    error = refusal(read, b"x,y\n" + b'1,5" pipe\n' * 500_000, Limits(reader_seconds=0.01))
    assert isinstance(error, TooLarge)
    assert "READER_SECONDS" in error.detail


def test_readers_end_with_their_server(server):
    succeeded(post_table(server.api, "/datasets", xlsx(SMALL)), 201)
    family, own = server.family(), readers(server)
    server.process.kill()
    try:
        eventually(
            lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in own)
        )
    finally:
        for member in filter(psutil.Process.is_running, family):
            member.kill()
