import subprocess
import sys

from alembic import command

from ordinate.registry.migrate import alembic_config, open_registry
from tests.support.database import sql
from tests.support.server import run_command


def test_the_migrations_make_the_declared_schema(database_url):
    with open_registry(database_url).write() as connection:
        # Raises if they differ.
        assert command.check(alembic_config(connection)) is None


def test_several_processes_may_migrate_at_once(database_url):
    program = """
import sys, alembic.command, dbos
from ordinate.worker.queue import Queue
from ordinate.registry.migrate import open_registry
input()
Queue(open_registry(sys.argv[1])).open()
"""
    starters = [
        subprocess.Popen([sys.executable, "-c", program, database_url], stdin=subprocess.PIPE) for _ in "abc"
    ]
    for starter in starters:
        starter.stdin.write(b"\n")
        starter.stdin.close()
    assert [starter.wait() for starter in starters] == [0, 0, 0]
    assert sql(database_url, "SELECT count(*) FROM registry_state") == [(1,)]


def test_a_database_from_a_newer_release_is_refused(database_url):
    open_registry(database_url).close()
    sql(database_url, "UPDATE alembic_version SET version_num = '9999'")
    result = run_command("worker", database_url=database_url)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: This database was written by a newer release")


def test_a_file_that_is_no_database_is_named_as_the_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database\n" * 100)
    result = run_command("keys", "list", database_url=f"sqlite:///{tmp_path}/notes.txt")
    assert result.stderr.startswith("Error: The SQLite file cannot be opened")
