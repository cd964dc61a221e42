"""Postgres as it is really run: behind a pooler, shared between registries, and with few privileges."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ordinate.errors import OrdinateError
from ordinate.registry.migrate import open_registry
from ordinate.worker.queue import Queue
from tests.support.calls import line, slope, succeeded, train
from tests.support.database import sql
from tests.support.postgres import pgbouncer
from tests.support.server import Server, eventually, run_command

pytestmark = pytest.mark.slow


def cause(url):
    with pytest.raises(OrdinateError) as error:
        open_registry(url)
    return error.value.detail


def test_a_registry_works_behind_pgbouncer_and_leaves_anothers_jobs_alone(postgres):
    if not pgbouncer():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PgBouncer is not installed")
    url = postgres.create_database()
    postgres.execute(url, "CREATE SCHEMA second")
    with closing(open_registry(f"{url}?options=-csearch_path%3Dsecond")) as other:
        queue = Queue(other)
        queue.open()
        other.run_write(queue.add, "theirs", is_small=True)
    # What docs/database.md asks for, and no more.
    role, own_url = postgres.create_role(url)
    postgres.execute(url, f"CREATE SCHEMA {role} AUTHORIZATION {role}")
    with postgres.pooled(own_url) as pooled_url, Server(pooled_url) as server:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda i: train(server.api, f"m{i}", **line(i + 1)), range(8)))
        assert [slope(server.api, f"m{i}") for i in range(8)] == list(range(1, 9))
        succeeded(server.api.delete("/models/m0?force=true"), 204)
        assert " error " not in server.log
        assert "worker ended" not in server.log
    assert sql(url, "SELECT workflow_uuid, status FROM second.workflow_status") == [("theirs", "ENQUEUED")]


def test_a_connection_that_is_refused_says_why(postgres):
    _, url = postgres.create_role(postgres.create_database())
    assert "password authentication failed" in cause(url.replace(postgres.PASSWORD, "mistyped"))
    assert "mistyped" not in cause(url.replace(postgres.PASSWORD, "mistyped"))
    assert "does not exist" in cause(f"{url}_typo")
    assert "SSL was required" in cause(f"{url}?sslmode=require")
    result = run_command("serve", "--port", 0, database_url=f"{url}_typo")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)


def test_a_missing_privilege_is_named_at_start(postgres):
    url = postgres.create_database()
    role, own_url = postgres.create_role(url)
    postgres.execute(url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "permission denied for schema public" in cause(own_url)
    assert "no schema has been selected" in cause(f"{own_url}?options=-csearch_path%3Dtypo")
    postgres.execute(url, f"GRANT CREATE ON SCHEMA public TO {role}")
    assert "CREATE on the database" in cause(own_url)
    with closing(open_registry(url)) as database:
        Queue(database).open()
    assert "USAGE on the schema dbos" in cause(own_url)
    postgres.execute(url, f"GRANT USAGE ON SCHEMA dbos TO {role}")
    assert "on the table dbos." in cause(own_url)
    postgres.execute(url, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA dbos TO {role}")
    with closing(open_registry(own_url)) as database:
        Queue(database).configure(1, 1)


@pytest.mark.parametrize("revision", ["0001", "3fa85f64c2d1"])
def test_another_applications_migrations_are_left_alone(database_url, revision):
    sql(database_url, "CREATE TABLE alembic_version (version_num text)")
    sql(database_url, "INSERT INTO alembic_version VALUES (:revision)", revision=revision)
    assert "alembic_version in this database belongs to another application" in cause(database_url)


def test_an_old_sqlite_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "3.35 or later" in cause(f"sqlite:///{tmp_path}/registry.db")


def test_a_worker_that_fails_at_start_ends_and_lets_serve_end(tmp_path):
    url = f"sqlite:///{tmp_path}/registry.db"
    open_registry(url).close()
    # DBOS fails on a table of this name that is not its own.
    sql(url, "CREATE TABLE dbos_migrations (other text)")
    with Server(url) as server:
        eventually(lambda: "worker ended" in server.log, 120)
        assert "worker failed" in server.log
        assert server.stop() == 0
