"""Real processes, really killed. `make soak` sets SOAK_ROUNDS to 50."""

import os
import random
import resource
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
import sqlalchemy as sa

from ordinate.registry.database import Database
from ordinate.worker.queue import Queue
from tests.operations.conftest import LEASE_SECONDS
from tests.support.calls import line, post_table, post_train, refused, slope, slow, submit, succeeded, train
from tests.support.database import queue_table, row_counts, sql
from tests.support.server import eventually

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("SOAK_ROUNDS", 3))


def version_at(site, location, wait=0):
    return succeeded(site.api.get(location, params={"wait": wait}))


def running_job(site, name, fields):
    location = submit(site.api, name, **fields)
    eventually(lambda: version_at(site, location)["status"] == "running")
    return location


def kill_fits(site):
    for fit in site.worker.fits():
        with suppress(psutil.NoSuchProcess):
            fit.kill()


def kill_worker(site):
    orphans = site.worker.family()[1:]
    site.worker.process.kill()
    eventually(lambda: not any(is_alive(orphan) for orphan in orphans))
    site.worker.start()


def kill_server(site):
    site.server.kill()
    site.server.start()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_every_accepted_training_ends_exactly_once(site, name):
    chance, fields = random.Random(0), slow(1000)
    for round_number in range(ROUNDS):
        locations = [submit(site.api, name, **fields) for _ in range(3)]
        time.sleep(chance.uniform(0, 0.3))
        (kill_fits, kill_worker, kill_server)[round_number % 3](site)
        assert [version_at(site, location, 90)["status"] for location in locations] == ["ready"] * 3
    versions = succeeded(site.api.get(f"/models/{name}/versions?limit=1000"))["items"]
    assert [version["version"] for version in versions] == list(range(3 * ROUNDS, 0, -1))
    assert all(version["metrics"] == versions[0]["metrics"] for version in versions)
    promoted = [
        move["version"] for move in succeeded(site.api.get(f"/models/{name}/history?limit=1000"))["items"]
    ]
    assert promoted == sorted(set(promoted), reverse=True)
    counts = row_counts(site.database_url, "blobs", "datasets", "versions WHERE status = 'ready'")
    assert counts.pop("blobs") == sum(counts.values())


def test_a_fit_that_keeps_dying_is_given_up(site, name):
    location = running_job(site, name, slow())
    eventually(lambda: kill_fits(site) or version_at(site, location, 0.2)["status"] == "failed")
    assert version_at(site, location)["error"]["code"] == "interrupted"
    assert train(site.api, name, **line())["aliases"] == ["live"]


def test_a_fit_past_its_memory_limit_fails_alone(site, name):
    rng = np.random.default_rng(0)
    levels = {f"c{i}": [f"l{level}" for level in rng.integers(0, 50, 120_000)] for i in range(12)}
    table = levels | {"y": rng.normal(size=120_000)}
    refused(post_train(site.api, name, table, target="y", algorithm="linear"), 422, "memory_limit")
    assert train(site.api, name, **line())["version"] == 2


def test_progress_moves_and_cancel_frees_the_cpu(site, name):
    location = running_job(site, name, slow(4000) | {"folds": 100})
    first = eventually(lambda: version_at(site, location)["progress"])
    eventually(lambda: first < version_at(site, location)["progress"] < 1)
    busiest = max(site.worker.fits(), key=lambda fit: fit.num_threads())
    assert succeeded(site.api.post(f"{location}/cancel"))["status"] == "cancelled"
    eventually(lambda: not is_alive(busiest))
    assert version_at(site, location)["status"] == "cancelled"
    refused(
        site.api.post(f"/models/{name}/versions/{train(site.api, name, **line())['version']}/cancel"), 409
    )


def test_deleting_a_model_in_training_leaves_nothing(site, name):
    tables = ("versions", "datasets", "blobs", "blob_chunks")
    before = row_counts(site.database_url, *tables)
    running_job(site, name, slow(19_000))
    succeeded(site.api.delete(f"/models/{name}"), 204)
    queue = queue_table(site.database_url)
    eventually(lambda: row_counts(site.database_url, queue) == {queue: 0})
    assert row_counts(site.database_url, *tables) == before


def test_a_damaged_model_affects_only_its_version(site, name):
    train(site.api, name, **line(1, promote="never"))
    train(site.api, name, **line(2))
    ((blob,),) = sql(
        site.database_url, "SELECT blob_id FROM versions WHERE model = :m AND number = 1", m=name
    )
    ((data,),) = sql(site.database_url, "SELECT data FROM blob_chunks WHERE blob_id = :b", b=blob)
    flipped = bytes(data[:-1]) + bytes([data[-1] ^ 1])
    sql(site.database_url, "UPDATE blob_chunks SET data = :d WHERE blob_id = :b", d=flipped, b=blob)
    assert (
        "checksum" in refused(post_table(site.api, f"/models/{name}@1/predict", []), 500, "damaged")["detail"]
    )
    refused(site.api.put(f"/models/{name}/aliases/live", json={"version": 1}), 500, "damaged")
    assert slope(site.api, name) == 2
    succeeded(site.api.delete(f"/models/{name}/versions/1"), 204)


def test_sigterm_finishes_requests_and_hands_jobs_back(site, name):
    train(site.api, name, **line())

    def slow_body():
        yield b"x\n"
        site.server.process.terminate()
        time.sleep(0.5)
        yield b"3\n"

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(post_train, site.server.client(), name, **slow())
        eventually(lambda: site.api.get(f"/models/{name}/versions/2").json().get("status") == "running")
        reply = site.api.post(f"/models/{name}/predict", content=slow_body())
        assert succeeded(reply)["predictions"] == pytest.approx([7])
        location = waiting.result().headers["location"]
    assert (waiting.result().status_code, site.server.process.wait(20), site.worker.stop()) == (202, 0, 0)
    assert sql(site.database_url, "SELECT status FROM versions WHERE model = :m AND number = 2", m=name) == [
        ("queued",)
    ]
    site.worker.launch()
    site.server.start()
    assert slope(site.api, name) == 2
    eventually(lambda: version_at(site, location)["status"] == "running")
    succeeded(site.api.post(f"{location}/cancel"))


def test_models_predict_while_postgres_is_down(postgres_site, name):
    site = postgres_site
    train(site.api, name, **line())
    location = running_job(site, f"{name}b", slow(1500))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(post_train, site.server.client(), f"{name}c", wait=2, **slow())
        eventually(lambda: site.api.get(f"/models/{name}c").is_success)
        site.postgres.stop()
    try:
        assert waiting.result().status_code == 202
        for _ in range(10):
            assert slope(site.api, name) == 2
            time.sleep(0.05)
        reply = post_train(site.api, name, **line(3))
        assert refused(reply, 503, "database_unavailable")
        assert int(reply.headers["retry-after"]) > 0
        assert succeeded(site.api.get("/ready"))["database"] is False
        assert "ordinate_database_up 0" in site.api.get("/metrics").text
    finally:
        site.postgres.start()
    succeeded(site.api.post(f"{waiting.result().headers['location']}/cancel"))
    assert train(site.api, name, **line(3))["version"] == 2
    assert version_at(site, location, 60)["status"] == "ready"
    assert succeeded(site.api.get(f"/models/{name}@1/drift"))["row_count"] == 20
    assert site.postgres.PASSWORD not in site.server.log + site.worker.log


def test_all_recovers_when_postgres_has_been_read_only(postgres_site, name):
    site = postgres_site
    train(site.api, name, **line())
    location = running_job(site, f"{name}b", slow(1500))
    with site.postgres.read_only():
        eventually(lambda: "renewing the lease failed" in site.server.log)
        reply = post_train(site.api, name, **line(3))
        assert refused(reply, 503, "database_read_only")
        assert int(reply.headers["retry-after"]) > 0
        assert slope(site.api, name) == 2
        time.sleep(LEASE_SECONDS)
    assert version_at(site, location, 60)["status"] == "ready"
    assert train(site.api, name, **line(3))["version"] == 2
    leased = "SELECT role FROM processes WHERE expires_at > extract(epoch FROM now()) ORDER BY role"
    eventually(lambda: sql(site.database_url, leased) == [("server",), ("worker",)])


@pytest.mark.parametrize("entry", ["lost", "ended", "claimed"])
def test_no_version_is_left_with_nothing_working_on_it(sqlite_site, name, entry):
    site, url = sqlite_site, sqlite_site.database_url
    train(site.api, name, **line())
    eventually(lambda: row_counts(url, "workflow_status") == {"workflow_status": 0})
    with closing(Database(url)) as database:
        queue = Queue(database)
        queue.open()
        with database.write() as connection:
            reset = sa.text("UPDATE versions SET status = 'running' WHERE model = :m RETURNING id")
            version_id = connection.scalar(reset, {"m": name})
            if entry != "lost":
                queue.add(connection, version_id, is_small=True)
                connection.execute(
                    sa.text(
                        "UPDATE workflow_status SET status = :status, executor_id = "
                        "(SELECT id FROM processes WHERE role = 'worker' ORDER BY expires_at DESC LIMIT 1)"
                    ),
                    {"status": "SUCCESS" if entry == "ended" else "PENDING"},
                )
    eventually(lambda: version_at(site, f"/models/{name}/versions/1")["status"] == "ready")


def test_a_small_training_does_not_wait_for_long_ones(sqlite_site, name):
    site = sqlite_site
    long_ones = [running_job(site, f"{name}{i}", slow()) for i in range(2)]
    assert train(site.api, name, **line(rows=200))["status"] == "ready"
    assert [succeeded(site.api.post(f"{each}/cancel"))["status"] for each in long_ones] == ["cancelled"] * 2


def large_table():
    return {"x": np.random.default_rng(0).normal(size=400_000), "y": np.arange(400_000)}


def test_a_full_disk_under_sqlite_gives_a_clear_error_and_no_damage(sqlite_site, name):
    site = sqlite_site
    train(site.api, name, **line())
    path = site.database_url.removeprefix("sqlite:///")
    with closing(sqlite3.connect(path, timeout=30)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        site.server.process.rlimit(resource.RLIMIT_FSIZE, (2 << 20, resource.RLIM_INFINITY))
        refused(post_train(site.api, name, large_table(), target="y"), 507, "storage_full")
        assert slope(site.api, name) == 2
        site.server.process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        assert train(site.api, name, **line(3))["version"] == 2
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_full_disk_under_postgres_gives_a_clear_error_and_no_damage(postgres_site, name):
    site = postgres_site
    train(site.api, name, **line())
    with site.postgres.table_on_small_disk(site.database_url, "blob_chunks"):
        refused(post_train(site.api, name, large_table(), target="y"), 507, "storage_full")
        assert slope(site.api, name) == 2
    assert train(site.api, name, **line(3))["version"] == 2


def test_a_running_server_follows_a_restored_backup(sqlite_site, name):
    site = sqlite_site
    train(site.api, name, **line(1))
    path = site.database_url.removeprefix("sqlite:///")
    with (
        closing(sqlite3.connect(path, timeout=30)) as database,
        closing(sqlite3.connect(":memory:")) as backup,
    ):
        database.backup(backup)
        train(site.api, name, **line(2))
        train(site.api, f"{name}b", **line(3))
        backup.backup(database)
    eventually(lambda: slope(site.api, name) == 1)
    refused(post_table(site.api, f"/models/{name}b/predict", []), 404)
