import io
import subprocess
import sys

from alembic import command

from ordinate.registry import schema
from ordinate.registry.database import Database
from ordinate.registry.migrate import alembic_config, open_registry
from tests.support.database import sql
from tests.support.server import run_command


def test_the_migrations_make_the_declared_schema(database_url):
    with open_registry(database_url).write() as connection:
        config = alembic_config(connection)
        # The default is whichever stream was open when Alembic was imported, perhaps by another test.
        config.stdout = io.StringIO()
        command.check(config)
    assert "No new upgrade operations" in config.stdout.getvalue()


def test_the_first_schema_is_brought_up_to_date_with_its_rows(database_url):
    database = Database(database_url)
    with database.write() as connection:
        command.upgrade(alembic_config(connection), "0001")
    interface = '{"features": [{"name": "a"}], "wider": [["a", "b"]]}'
    for statement in [
        "INSERT INTO blobs VALUES ('b', '')",
        "INSERT INTO datasets VALUES ('d', 'b', '{}', '2024-01-02 03:04:05')",
        "INSERT INTO uploads VALUES ('d', 'ops')",
        "INSERT INTO models VALUES ('m', 1, 0, 0, '2024-01-02 03:04:05')",
        "INSERT INTO versions (id, model, number, status, progress, attempt, interruptions, request, card, "
        "interface, dataset_id, created_at) "
        f"""VALUES ('v', 'm', 1, 'ready', 1, 1, 0, '{{"target": ["y"]}}', '{{}}', '{interface}', """
        "'d', '2024-01-02 03:04:05')",
        "INSERT INTO aliases VALUES ('m', 'live', 1)",
    ]:
        sql(database_url, statement)
    with open_registry(database_url).read() as connection:
        version = connection.execute(schema.versions.select()).one()
        assert (version.request, version.is_small) == ({"target": ["y"], "promote": "if_compatible"}, False)
        assert connection.execute(schema.models.select()).one().layouts == [["a", "b"], ["a"]]
        assert connection.execute(schema.uploads.select()).one().created_at.year == 2024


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
