"""Recorded predictions against plain ones: one server process with SQLite."""

import json
import os
from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.harness import Row, alternate, timed
from benchmarks.load import ARROW, Call, predictions, rates
from benchmarks.ours import Ordinate
from benchmarks.processes import BOTH_CORES, CLIENT_CORE, scratch
from benchmarks.workloads import as_arrow, as_matrix, as_records, query_table, training_table

CORES = 2
PLAIN = "without `record_by`"
REPEATED = "One body is repeated, so its records compress well."
BULK_ROWS = 100_000
ACCURACY_SECONDS = 5


def start_server() -> Ordinate:
    """With the models `fresh`, which records the timed requests, and `full`, which gets the many records."""
    server = Ordinate(scratch()).ready()
    worker = server.start_worker(BOTH_CORES)
    server.train_untuned("fresh", training_table("numbers"), "linear")
    server.add("full", server.export("fresh"))
    worker.stop()
    os.sched_setaffinity(0, CLIENT_CORE)
    return server


def with_ids(table: pl.DataFrame, first: int = 0) -> pl.DataFrame:
    return table.with_columns(id=pl.format("order-{}", pl.int_range(first, first + table.height)))


def recording(server: Ordinate, model: str, body: bytes, *media_type: str) -> Call:
    return server.post(f"/models/{model}/predict?record_by=id", body, *media_type)


def recorded_count(server: Ordinate, model: str) -> int:
    assert f'ordinate_dropped_records_total{{model="{model}"}} 0' in server.http.get("/metrics").text
    return int(server.http.get(f"/models/{model}/accuracy").json()["recorded"])


def run(quick: bool) -> Iterator[Row]:
    server, repeats = start_server(), 1 if quick else 3
    yield from many_records(server, 200_000 if quick else 10_000_000, repeats)
    for rows, write, connections in [(1, as_records, 16), (1000, as_matrix, 2)]:
        body = write(with_ids(query_table("numbers", rows)))
        recorded, plain = [], []
        for _ in range(repeats):
            # Two seconds hold several writes. The count waits for the last, which would slow the other side.
            recorded += rates(recording(server, "fresh", body), repeats=1, seconds=2, connections=connections)
            recorded_count(server, "fresh")
            plain += rates(server.predict("fresh", body), repeats=1, seconds=1, connections=connections)
        mine, theirs = (float(np.median(side)) * rows for side in (recorded, plain))
        yield Row(f"`record_by`, {rows:,} x 10 as JSON, linear", mine, theirs, PLAIN, 0.6, "rows/s", REPEATED)


def many_records(server: Ordinate, count: int, repeats: int) -> Iterator[Row]:
    table, single = query_table("numbers", BULK_ROWS), as_records(with_ids(query_table("numbers", 1), count))
    recording(server, "full", single).send()
    (before,) = rates(recording(server, "full", single), repeats=repeats, seconds=1)
    earlier = recorded_count(server, "full")
    for first in range(0, count, BULK_ROWS):
        reply = recording(server, "full", as_arrow(with_ids(table, first)), ARROW).send()
    assert recorded_count(server, "full") == earlier + count
    (after,) = rates(recording(server, "full", single), repeats=repeats, seconds=1)
    yield Row(
        f"`record_by`, single row, beside {count:,} records", after, before, "before them", 0.9, "requests/s"
    )

    errors = np.random.default_rng(0).normal(size=count)
    truth = with_ids(pl.DataFrame({"y": np.tile(predictions(reply), count // BULK_ROWS) + errors}))
    for rows in (1000, count):
        sent = timed(
            server.post(
                "/models/full/actuals?id=id", as_arrow(truth.tail(rows)), "application/octet-stream"
            ).send
        )
        assert json.loads(sent.result)["matched"] == rows
        what = f"`actuals`, {rows:,} ids among {count:,} records"
        yield Row(
            what, sent.seconds, timed(lambda rows=rows: join(truth, rows)).seconds, "a polars join in memory"
        )

    (asked,) = alternate(lambda: server.http.get("/models/full/accuracy").json(), repeats=repeats)
    assert asked.result["row_count"] == count
    np.testing.assert_allclose(asked.result["scores"]["y"]["rmse"], np.sqrt(np.mean(errors**2)))
    yield Row(f"`accuracy` on {count:,} records", asked.seconds, ACCURACY_SECONDS, "the limit", 1)


def join(table: pl.DataFrame, rows: int) -> pl.DataFrame:
    return table.join(table.tail(rows), on="id")
