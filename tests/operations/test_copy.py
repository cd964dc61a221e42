import pytest

from ordinate.registry.schema import metadata
from tests.support.calls import SUNGLASSES, line, post_table, predict, slope, submit, succeeded, train
from tests.support.database import row_counts
from tests.support.server import Server, run_command

pytestmark = pytest.mark.slow

TABLES = [name for name in metadata.tables if name != "processes"]


def test_a_registry_moves_to_postgres_whole_and_is_backed_up(postgres, tmp_path):
    first, second = f"sqlite:///{tmp_path}/first.db", postgres.create_database()
    rows, paths = SUNGLASSES.read_bytes(), ["versions", "history", "evaluations", "drift", "summary"]
    with Server(first, api_key="kept-closed") as server:
        for algorithm in ("linear", "svr", "tree"):
            train(server.api, "sales", rows, target="sales", algorithm=algorithm)
        succeeded(post_table(server.api, "/models/sales/evaluate", rows))
        predictions = [predict(server.api, f"sales@{n}", rows) for n in (1, 2, 3)]
        replies = [succeeded(server.api.get(f"/models/sales/{path}")) for path in paths]
        assert server.stop() == 0
    key = run_command("keys", "create", "ops", "--scope", "admin", database_url=first).stdout.strip()
    with Server(first, "--no-worker") as server:
        assert [predict(server.client(key), f"sales@{n}", rows) for n in (1, 2)] == predictions[:2]
        waiting = submit(server.client(key), "queued", **line(7))
        assert run_command("db", "copy", first, second).returncode == 0
    assert "already holds" in run_command("db", "copy", first, second).stderr
    backup = f"sqlite:///{tmp_path}/backup.db"
    assert run_command("db", "copy", second.replace("postgresql:", "postgres:"), backup).returncode == 0
    assert row_counts(backup, *TABLES) == row_counts(second, *TABLES)

    with Server(second) as server:
        api = server.client(key)
        assert [succeeded(api.get(f"/models/sales/{path}")) for path in paths] == replies
        assert [predict(api, f"sales@{n}", rows) for n in (1, 2, 3)] == predictions
        assert succeeded(api.get(waiting, params={"wait": 60}))["status"] == "ready"
        assert slope(api, "queued") == 7
        assert train(api, "sales", **line())["version"] == 4


def test_a_source_that_is_not_there_is_not_made(tmp_path):
    result = run_command("db", "copy", f"sqlite:///{tmp_path}/typo.db", f"sqlite:///{tmp_path}/new.db")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
