"""SQLite on a disk that is really full."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from ordinate.registry import blobs
from ordinate.registry.migrate import open_registry
from tests.support.calls import line, post_table, refused, slope, submit, succeeded, train
from tests.support.disk import fill, free_bytes, small_disk
from tests.support.server import Server

pytestmark = pytest.mark.slow

MIB = 1 << 20


def secret_table(rows):
    noise = np.random.default_rng(rows).normal(size=rows)
    frame = pl.DataFrame({"x": noise, "who": [f"patient-zq{i % 3}" for i in range(rows)], "y": -noise})
    return frame.write_ipc(None).getvalue()


def test_a_server_starts_on_a_full_disk_and_deleting_gives_the_space_back(api, name):
    train(api, name, **line())
    exported = api.get(f"/models/{name}/export").content
    with small_disk(40 * MIB) as disk:
        url = f"sqlite:///{disk}/registry.db"
        with Server(url, "--no-worker") as server:
            succeeded(server.api.post("/models/kept/import", content=exported), 201)
            submit(
                server.api,
                "large",
                secret_table(400_000),
                target="y",
                algorithm="linear",
                description="patient-zq",
            )
            succeeded(server.api.post("/models/large/versions/1/cancel"))
            assert server.stop() == 0
        # As a tool that opens the file would, this removes the log, and so the room that the log had.
        with closing(sqlite3.connect(disk / "registry.db")) as database:
            database.execute("SELECT * FROM models")
        fill(disk)
        with Server(url) as server:
            assert slope(server.api, "kept") == 2
            refused(post_table(server.api, "/datasets", secret_table(300_000)), 507, "storage_full")
            succeeded(server.api.delete("/models/large?force=true"), 204)
            assert (disk / "registry.db").stat().st_size < 2 * MIB
            assert not any(b"patient-zq" in path.read_bytes() for path in disk.glob("registry.db*"))
            assert train(server.api, "kept", **line(3))["aliases"] == ["live"]


def test_deleting_works_when_the_disk_fills_under_a_running_process():
    with small_disk(80 * MIB) as disk, closing(open_registry(f"sqlite:///{disk}/registry.db")) as database:
        database.keep_reserve()
        with blobs.write_with(database, blobs.Blob.of(b"x" * 30 * MIB)) as (_, blob_id):
            pass
        database.reclaim_space()
        fill(disk)
        database.even_if_full(lambda: database.run_write(blobs.delete, blob_id))
        database.reclaim_space()
        assert free_bytes(disk) > 30 * MIB


def test_a_file_that_was_made_without_auto_vacuum_shrinks_too(tmp_path):
    path = tmp_path / "registry.db"
    with closing(sqlite3.connect(path)) as old:
        old.execute("PRAGMA journal_mode=WAL")
    with closing(open_registry(f"sqlite:///{path}")) as database:
        with blobs.write_with(database, blobs.Blob.of(b"x" * 5 * MIB)) as (_, blob_id):
            pass
        database.run_write(blobs.delete, blob_id)
        database.reclaim_space()
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < MIB
