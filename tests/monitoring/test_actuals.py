"""`record_by`, true values by id, and the accuracy that they show."""

import io
import time
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from ordinate.registry.database import Database
from ordinate.registry.schema import record_batches, record_parts
from tests.support.calls import post_table, predict, prometheus, refused, succeeded, train
from tests.support.fitted import shops
from tests.support.server import Server, eventually

LINEAR = {
    "target": "y",
    "features": ["size", "staff", "region", "opened"],
    "algorithm": "linear",
    "params": {},
}
NEW = {"order": [f"A-{number}" for number in range(60)], **shops(60, seed=1)}


def rows(start, end):
    return {column: values[start:end] for column, values in NEW.items()}


def send(api, name, ids, values):
    return succeeded(post_table(api, f"/models/{name}/actuals", {"order": ids, "y": values}, id="order"))


def accuracy(api, name, **query):
    return succeeded(api.get(f"/models/{name}/accuracy", params=query))


def execute(server, statement):
    database = Database(server.database_url)
    with database.write(locked=False) as connection:
        result = connection.execute(statement)
        found = result.all() if result.returns_rows else None
    database.close()
    return found


def batches_of(server, name):
    return execute(server, record_batches.select().where(record_batches.c.model == name))


def wait_until_recorded(api, name, count):
    eventually(lambda: accuracy(api, name)["recorded"] == count)


def import_copy(api, name, server):
    """A small model `m` on a server that has no worker."""
    train(api, name, shops(), **LINEAR)
    succeeded(server.api.post("/models/m/import", content=api.get(f"/models/{name}/export").content), 201)


def test_accuracy_is_that_of_the_replies_by_version(each_api, name):
    api = each_api
    train(api, name, shops(), **LINEAR)
    train(api, name, shops(), **LINEAR | {"algorithm": "tree"}, promote="never")
    first = predict(api, name, rows(0, 20), record_by="order", interval=0.5)
    second = predict(api, f"{name}@2", rows(20, 50), record_by="order")
    second |= predict(api, f"{name}@2", rows(20, 50), interval=0.9)
    predict(api, name, rows(50, 60))
    for _ in range(2):
        match = send(api, name, NEW["order"], NEW["y"])
        assert (match["matched"], match["unmatched"], match["unmatched_ids"][0]) == (50, 10, "A-50")
    found = accuracy(api, name, every="day")
    truth, predictions = NEW["y"][:50], first["predictions"] + second["predictions"]
    assert (found["row_count"], found["recorded"]) == (50, 50)
    assert found["scores"]["y"] == pytest.approx(
        {
            "r2": metrics.r2_score(truth, predictions),
            "rmse": metrics.root_mean_squared_error(truth, predictions),
            "mse": metrics.mean_squared_error(truth, predictions),
            "mae": metrics.mean_absolute_error(truth, predictions),
            "max_error": metrics.max_error(truth, predictions),
            "mape": metrics.mean_absolute_percentage_error(truth, predictions),
        }
    )
    for figures, reply, y, level in zip(
        found["versions"], [first, second], np.split(truth, [20]), [0.5, 0.9], strict=True
    ):
        assert figures["scores"]["y"]["r2"] == pytest.approx(metrics.r2_score(y, reply["predictions"]))
        assert figures["coverage"]["y"] == pytest.approx(
            np.mean((reply["lower"] <= y) & (y <= reply["upper"]))
        )
        assert (figures["version"], figures["interval"]["y"]) == (reply["version"], level)
    labels = (("model", name), ("period", "week"), ("score", "r2"), ("target", "y"), ("version", "all"))
    assert prometheus(api)[("ordinate_accuracy_score", *labels)] == pytest.approx(found["scores"]["y"]["r2"])


def test_an_id_counts_once_and_its_value_can_be_corrected(api, name):
    train(api, name, shops(), **LINEAR)
    for truth in (1000.0, 2000.0):
        reply = predict(api, name, rows(0, 1) | {"size": [truth / 50]}, record_by="order")
        send(api, name, ["A-0"], [1.0])
        send(api, name, ["A-0"], [truth])
        found = accuracy(api, name)
        assert (found["row_count"], found["scores"]["y"]["mae"]) == (1, truth - reply["predictions"][0])


def test_ids_match_across_formats_and_stay_distinct(api, name):
    train(api, name, {"x": range(30), "y": range(30)}, target="y", algorithm="linear")
    ids = [7, "00123", "123", 9007199254740993, 9007199254740992, "aB", "Ab", " é "]
    for position, key in enumerate(ids):
        predict(api, name, [{"id": key, "x": position}], record_by="id")
    predict(api, name, b"id,x\n0008,8\n8,9\n", record_by="id")
    lines = [f"{key};{y}" for y, key in enumerate(["7.0", *ids[1:-1], "é", "0008", "8"])]
    file = "\n".join(["id;y", *lines, ";1", "9;"])
    match = succeeded(post_table(api, f"/models/{name}/actuals", file.encode(), id="id"))
    assert (match["matched"], match["unmatched"], match["skipped"]) == (10, 0, 2)
    assert accuracy(api, name)["scores"]["y"]["max_error"] < 1e-9


def test_each_target_has_its_own_true_values(api, name):
    train(api, name, shops(), **LINEAR | {"target": ["y", "z"]})
    reply = predict(api, name, rows(0, 2), record_by="order")
    for table in ({"y": [1, 2], "z": [None, None]}, {"y": [None, None], "z": [3, None]}):
        succeeded(post_table(api, f"/models/{name}/actuals", {"order": ["A-0", "A-1"]} | table, id="order"))
    (y0, z0), (y1, _) = reply["predictions"]
    scores = accuracy(api, name)["scores"]
    assert (scores["y"]["mae"], scores["z"]["mae"]) == pytest.approx(((y0 + y1 - 3) / 2, z0 - 3))


def test_bad_true_values_are_refused_and_none_is_kept(api, name):
    train(api, name, shops(), **LINEAR)
    predict(api, name, rows(0, 3), record_by="order")
    path = f"/models/{name}/actuals"
    problem = refused(post_table(api, path, b"order,y\nA-0,1\nA-1,2\nA-0,3\n", id="order"), 422)
    assert (problem["code"], problem["errors"][0]["row"]) == ("conflicting_actuals", 2)
    refused(post_table(api, path, b"order,y\nA-0,1\nA-1,1O\n", id="order"), 422)
    refused(post_table(api, path, b"order,y\nA-0,1\n", id="number"), 422, "missing_column")
    refused(post_table(api, path, b"order,y\nA-0,1\n", id="y"), 422)
    refused(post_table(api, "/models/nothing/actuals", b"order,y\nA-0,1\n", id="order"), 404)
    refused(api.post(f"{path}/dataset"), 422, "no_actuals")
    assert accuracy(api, name)["row_count"] == 0


def test_matched_rows_become_a_dataset_to_evaluate_and_train_on(api, name):
    train(api, name, shops(), **LINEAR)
    sent = NEW | {"region": ["east", None, *NEW["region"][2:]]}
    predict(api, name, sent, record_by="order")
    send(api, name, NEW["order"][:50], NEW["y"][:50])
    dataset = succeeded(api.post(f"/models/{name}/actuals/dataset"), 201)["id"]
    kept = pl.read_csv(io.BytesIO(api.get(f"/datasets/{dataset}/rows").content))
    for column in ("order", "size", "staff", "region", "y"):
        assert kept[column].to_list() == list(sent[column][:50])
    evaluation = succeeded(api.post(f"/models/{name}/evaluate", params={"dataset": dataset}))
    assert evaluation["scores"]["y"] == pytest.approx(accuracy(api, name)["scores"]["y"])
    version = succeeded(api.post(f"/models/{name}/train", json={"dataset": dataset, "append": True}), 201)
    assert (version["row_count"], version["aliases"]) == (200, ["live"])


def test_records_outlive_their_version_and_go_with_their_model(each_server, name):
    api = each_server.api
    train(api, name, shops(), **LINEAR)
    predict(api, name, rows(0, 10), record_by="order")
    train(api, name, shops(), **LINEAR)
    succeeded(api.delete(f"/models/{name}/versions/1"), 204)
    assert send(api, name, NEW["order"], NEW["y"])["matched"] == 10
    (late_batch,) = batches_of(each_server, name)
    predict(api, name, rows(10, 20), record_by="order")
    succeeded(api.delete(f"/models/{name}", params={"force": True}), 204)
    train(api, name, shops(), **LINEAR)
    assert accuracy(api, name)["recorded"] == 0

    # As if a server had still been writing it when the model was deleted.
    execute(each_server, record_batches.insert().values(late_batch._asdict()))
    assert accuracy(api, name)["recorded"] == 0


def test_periods_follow_the_day_of_the_prediction(sqlite_server, name):
    api = sqlite_server.api
    train(api, name, shops(), **LINEAR)
    predict(api, name, rows(0, 10), record_by="order")
    wait_until_recorded(api, name, 10)
    execute(
        sqlite_server,
        record_batches.update().where(record_batches.c.model == name).values(day=record_batches.c.day - 100),
    )
    predict(api, name, rows(10, 30), record_by="order")
    send(api, name, NEW["order"], NEW["y"])
    days = sorted(date(1970, 1, 1) + timedelta(batch.day) for batch in batches_of(sqlite_server, name))
    assert (days[1] - days[0]).days >= 100
    starts = {
        "day": lambda day: day,
        "week": lambda day: day - timedelta(day.weekday()),
        "month": lambda day: day.replace(day=1),
    }
    for every, start in starts.items():
        periods = [
            (period["start"], period["row_count"]) for period in accuracy(api, name, every=every)["periods"]
        ]
        assert periods == [(str(start(days[0])), 10), (str(start(days[1])), 20)]
    assert accuracy(api, name, days=99)["row_count"] == 20


@pytest.mark.slow
def test_two_servers_on_postgres_add_up_without_the_write_lock(postgres_server, name):
    first, database = postgres_server.api, Database(postgres_server.database_url)
    train(first, name, shops(), **LINEAR)
    limits = {"lease_seconds": 1, "record_days": 30}
    with Server(postgres_server.database_url, "--no-worker", **limits) as second:
        with database.write():
            predict(first, name, rows(0, 20), record_by="order")
            predict(second.api, name, rows(20, 40), record_by="order")
            eventually(lambda: send(first, name, NEW["order"], NEW["y"])["matched"] == 40)
            eventually(lambda: first.get(f"/models/{name}/drift").json()["row_count"] == 40)

        own = record_batches.update().where(record_batches.c.model == name)
        before = accuracy(first, name)["scores"]["y"]
        execute(postgres_server, own.values(day=record_batches.c.day - 1))
        eventually(lambda: len(batches_of(postgres_server, name)) == 1)
        assert accuracy(first, name)["scores"]["y"] == pytest.approx(before)
        execute(postgres_server, own.values(day=record_batches.c.day - 30))
        eventually(lambda: accuracy(first, name)["recorded"] == 0)

        predict(second.api, name, rows(40, 60), record_by="order")
        second.stop()
    database.close()
    assert accuracy(first, name)["recorded"] == 20


@pytest.mark.slow
def test_a_kill_loses_no_prediction_that_is_a_second_old(tmp_path, api, name):
    with Server(f"sqlite:///{tmp_path}/registry.db", "--no-worker") as server:
        import_copy(api, name, server)
        ids = []

        def record_one():
            ids.append(f"A-{len(ids)}")
            predict(server.api, "m", rows(0, 1) | {"order": ids[-1:]}, record_by="order")

        def is_stored_within_a_second():
            """From just after a write, which is the longest wait. It asks the server nothing meanwhile."""
            record_one()
            replied = time.monotonic()
            eventually(lambda: sum(batch.row_count for batch in batches_of(server, "m")) == len(ids))
            return time.monotonic() - replied < 1

        is_stored_within_a_second()
        # A busy machine can slow some rounds, but only a server that writes too seldom slows them all.
        eventually(is_stored_within_a_second, seconds=120)
        record_one()
        server.kill()
    parts = execute(server, record_parts.select().where(record_parts.c.name == "ids"))
    assert {key for part in parts for key in pl.read_ipc(part.data)["order"]} >= set(ids[:-1])


@pytest.mark.slow
def test_past_its_limits_the_oldest_go_and_drops_are_counted(tmp_path, api, name):
    limits = {"lease_seconds": 1, "record_bytes": 20_000, "record_buffer_bytes": 1}
    with Server(f"sqlite:///{tmp_path}/registry.db", "--no-worker", **limits) as server:

        def counted(what):
            return prometheus(server.api).get((f"ordinate_{what}_total", ("model", "m")), 0)

        import_copy(api, name, server)
        for start in range(0, 60, 6):
            predict(server.api, "m", rows(start, start + 6), record_by="order")
            # Unlike `accuracy`, this waits as long as the write takes.
            send(server.api, "m", ["nothing"], [1])
        eventually(lambda: sum(batch.byte_count for batch in batches_of(server, "m")) <= 20_000)
        assert [send(server.api, "m", [key], [1])["matched"] for key in ("A-0", "A-59")] == [0, 1]

        database = Database(server.database_url)
        with database.write():
            for _ in range(10):
                predict(server.api, "m", rows(0, 1), record_by="order")
        database.close()
        eventually(lambda: counted("dropped_records") + counted("recorded_rows") == 70)
        assert counted("dropped_records") >= 8
