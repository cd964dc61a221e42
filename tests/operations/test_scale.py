"""Two serving processes and two workers on one registry."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from tests.support.calls import line, post_table, predict, prometheus, slow, submit, succeeded, train
from tests.support.database import sql
from tests.support.server import Server, Worker, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def cluster(request, tmp_path_factory):
    """On Postgres, two servers. On SQLite, one with `--workers 2`."""
    if request.param == "postgres":
        url = request.getfixturevalue("postgres").create_database()
        servers = [Server(url, "--no-worker", lease_seconds=2) for _ in range(2)]
    else:
        url = f"sqlite:///{tmp_path_factory.mktemp('cluster')}/registry.db"
        servers = [Server(url, "--no-worker", "--workers", 2, lease_seconds=2)]
    workers = [Worker(url, lease_seconds=2) for _ in range(2)]
    with ExitStack() as stack:
        for process in [process.launch() for process in servers + workers]:
            stack.enter_context(process)
        eventually(lambda: sql(url, "SELECT count(*) FROM processes") == [(4,)])
        apis = [servers[0].client(), servers[-1].client()]
        for api in apis:
            # A new connection each time, so that both of `--workers` get requests.
            api.headers["Connection"] = "close"
        yield SimpleNamespace(url=url, servers=servers, workers=workers, apis=apis)


def test_200_trainings_of_20_names_get_gap_free_numbers(cluster, name):
    names = [f"{name}-{i}" for i in range(20)]
    with ThreadPoolExecutor(20) as pool:
        locations = list(
            pool.map(lambda i: submit(cluster.apis[i % 2], names[i // 10], folds=0, **line()), range(200))
        )
    assert set(locations) == {f"/models/{each}/versions/{n}" for each in names for n in range(1, 11)}
    eventually(lambda: not sql(cluster.url, "SELECT 1 FROM versions WHERE status <> 'ready'"), 120)
    assert all(succeeded(cluster.apis[0].get(f"/models/{each}"))["aliases"] == {"live": 10} for each in names)


def test_100_retrainings_fail_no_prediction_and_serve_nothing_stale(cluster, name):
    promised, done = [train(cluster.apis[0], name, **line())["version"]], threading.Event()

    def load(api):
        count = 0
        while not done.wait(0.005) and count < 20_000:
            at_least = max(promised)
            reply = predict(api, name, [{"x": 1}])
            assert reply["version"] >= at_least
            assert reply["predictions"] == pytest.approx([3])
            count += 1
        return count

    def retrain(i):
        version = train(cluster.apis[i % 2], name, folds=0, **line())
        if version["promotion"]["promoted"]:
            promised.append(version["version"])

    with ThreadPoolExecutor(2) as callers, ThreadPoolExecutor(8) as trainers:
        loads = [callers.submit(load, api) for api in cluster.apis]
        try:
            list(trainers.map(retrain, range(100)))
        finally:
            done.set()
    assert all(load.result() > 20 for load in loads)
    assert max(promised) == 101


def test_a_slow_older_job_does_not_displace_a_newer_version(cluster, name):
    older = submit(cluster.apis[0], name, promote="always", **slow(4000))
    assert train(cluster.apis[1], name, **line())["aliases"] == ["live"]
    promotion = succeeded(cluster.apis[0].get(older, params={"wait": 90}))["promotion"]
    assert (promotion["promoted"], promotion["reason"]) == (False, "The newer version 2 is live.")


def test_counts_add_up_over_processes(cluster, name):
    train(cluster.apis[0], name, **line())
    for i in range(60):
        succeeded(post_table(cluster.apis[i % 2], f"/models/{name}/predict", [{"x": 1}]))
    rows = "ordinate_predicted_rows_total", ("model", name), ("version", "1")
    assert sum(prometheus(server.api)[rows] for server in cluster.servers) == 60
    eventually(lambda: succeeded(cluster.apis[0].get(f"/models/{name}/drift"))["row_count"] == 60)


def test_a_frozen_worker_comes_back_to_find_its_job_done(cluster, name):
    api = cluster.apis[0]
    location = submit(api, name, **slow(4000))
    eventually(lambda: succeeded(api.get(location))["status"] == "running")
    holder = eventually(
        lambda: next((w for w in cluster.workers if f'started model="{name}"' in w.log), None)
    )
    family = holder.family()
    with ExitStack() as outside_a_write:
        if cluster.url.startswith("sqlite"):
            # SQLite cannot take its lock back from a frozen process.
            database = outside_a_write.enter_context(closing(sqlite3.connect(cluster.url[10:], timeout=30)))
            database.execute("BEGIN IMMEDIATE")
        for process in family:
            process.suspend()
    try:
        finished = succeeded(api.get(location, params={"wait": 90}))
    finally:
        for process in family:
            process.resume()
    assert finished["status"] == "ready"
    eventually(lambda: f'abandoned model="{name}"' in holder.log)
    assert succeeded(api.get(location)) == finished
    assert len(succeeded(api.get(f"/models/{name}/history"))["items"]) == 1
