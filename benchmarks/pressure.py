"""What serving keeps of its speed beside a fit, a large request, many models, Postgres and a key."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any

import numpy as np

from benchmarks import ours
from benchmarks.harness import Row, Skipped, alternate, friedman, medians
from benchmarks.load import ARROW, JSON, Call, latencies, predictions, rate, rates, under_load
from benchmarks.processes import BOTH_CORES, CLIENT_CORE, MIB, SERVER_CORE, scratch
from benchmarks.serving import check_agreement
from benchmarks.workloads import as_arrow, as_csv, as_frame, as_matrix, as_records, query_table
from tests.support.postgres import Postgres, binaries

CORES = 2
MODEL = "numbers-linear"
ROW = as_records(query_table("numbers", 1))


def p99(call: Call) -> float:
    return float(np.percentile(latencies(call, seconds=1), 99))


def p99_beside_a_fit(server: ours.Ordinate, csv: bytes) -> float:
    query = "target=y&algorithm=svr&params.C=100&params.C=1000&wait=0"
    path = server.http.post(f"/models/slow/train?{query}", content=csv).raise_for_status().headers["Location"]
    while server.http.get(path).json()["status"] == "queued":
        time.sleep(0.05)
    seconds = p99(server.predict(MODEL, ROW))
    assert server.http.get(path).json()["status"] == "running", "The fit ended before the measurement did."
    server.http.post(f"{path}/cancel").raise_for_status()
    time.sleep(1)  # For the fit to die.
    return seconds


def run_beside_a_fit(quick: bool) -> Iterator[Row]:
    """There is no third core for the caller. On the fit's core, its own waits for the CPU count too."""
    server, csv = ours.trained(), as_csv(as_frame(*friedman(20_000)))
    sides = partial(p99_beside_a_fit, server, csv), partial(p99, server.predict(MODEL, ROW))
    worker = server.start_worker(CLIENT_CORE)
    try:
        for whose, core in {"server": SERVER_CORE, "fit": CLIENT_CORE}.items():
            os.sched_setaffinity(0, core)
            busy, idle = medians(*sides, repeats=1 if quick else 3)
            yield Row(
                f"p99 of a single row beside a fit, caller on the {whose}'s core", busy, idle, "idle", 0.5
            )
    finally:
        os.sched_setaffinity(0, CLIENT_CORE)
        worker.stop()


def longest_wait_behind(large: Call) -> float:
    return under_load(ours.trained().predict(MODEL, ROW), large.send, connections=1).worst


def run_behind_a_batch(quick: bool) -> Iterator[Row]:
    table = query_table("numbers", 100_000)
    formats = {"Arrow": (as_arrow, ARROW), "CSV": (as_csv, "text/csv"), "JSON": (as_matrix, JSON)}
    for name, (write, media_type) in formats.items():
        large = ours.trained().predict("numbers-svr", write(table), media_type)
        assert len(predictions(large.send())) == len(table)
        (worst,) = medians(partial(longest_wait_behind, large), repeats=1 if quick else 5)
        yield Row(f"Slowest single row behind 100,000 SVR rows as {name}", worst, 0.05, "limit", 1)


def run_uploads(quick: bool) -> Iterator[Row]:
    """The budget is 1 GiB. Memory is sampled, since readers come and go."""
    size = (8 if quick else 77) * MIB
    header, _, rows = as_csv(as_frame(*friedman(5000))).partition(b"\n")
    csv = header + b"\n" + rows * (size // len(rows))
    server = ours.Ordinate(scratch(), cores=BOTH_CORES).ready()
    idle = peak = server.process.resident_with_children()
    with ThreadPoolExecutor(16) as pool:
        uploads = [pool.submit(server.http.post, "/datasets", content=csv) for _ in range(16)]
        while wait(uploads, timeout=0.05).not_done:
            peak = max(peak, server.process.resident_with_children())
    server.process.stop()
    statuses = [upload.result().status_code for upload in uploads]
    assert set(statuses) <= {201, 429}, statuses
    what = f"Memory that 16 uploads of {size // MIB} MiB at once add, with the readers"
    yield Row(what, peak - idle, 1024, "the budget", 1, "MiB", f"{statuses.count(429)} got 429")


def serving_copies(model: str, count: int, **settings: Any) -> tuple[ours.Ordinate, list[str]]:
    """A new server that has answered for each of `count` copies of a model, and their paths."""
    server, exported = ours.Ordinate(scratch(), **settings).ready(), ours.trained().export(model)
    names = [f"copy-{number}" for number in range(count)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(partial(server.add, exported=exported), names))
    calls = [server.predict(name, ROW) for name in names]
    reference = ours.trained().predict(model, ROW)
    check_agreement("linear", *(predictions(call.send()) for call in [reference, *calls]))
    return server, [call.path for call in calls]


def against_one_model(what: str, count: int, quick: bool, **settings: str) -> Iterator[Row]:
    (server, paths), (plain, _) = serving_copies(MODEL, count, **settings), serving_copies(MODEL, 1)
    spreads = {what: paths[:1]} | ({f"{what}, each called in turn": paths} if count > 1 else {})
    sides = [partial(rate, server.predict("copy-0", ROW), paths=spread) for spread in spreads.values()]
    baseline, *mine = medians(partial(rate, plain.predict("copy-0", ROW)), *sides, repeats=3 if quick else 7)
    note = f"{server.process.resident():.0f} MiB resident against {plain.process.resident():.0f}"
    server.process.stop()
    plain.process.stop()
    for name, per_second in zip(spreads, mine, strict=True):
        target = 0.9 if name == what else None
        yield Row(name, per_second, baseline, "one model on SQLite", target, "requests/s", note)


def run_many_models(quick: bool) -> Iterator[Row]:
    count = 200 if quick else 1000
    yield from against_one_model(f"Single row with {count:,} models loaded", count, quick)


def run_postgres(quick: bool) -> Iterator[Row]:
    if not binaries():
        raise Skipped("Install Postgres.")
    with Postgres() as postgres:
        yield from against_one_model(
            "Single row on Postgres", 1, quick, database_url=postgres.create_database()
        )


def run_cache_bound(quick: bool) -> Iterator[Row]:
    count, resident = 50 if quick else 200, []
    for settings in ({"cache_bytes": str(8 * MIB)}, {}):
        server, _ = serving_copies("numbers-svr", count, **settings)
        resident.append(server.process.resident())
        server.process.stop()
    what = f"Resident memory after serving {count} SVR models from an 8 MiB cache"
    yield Row(what, resident[0], resident[1], "all cached", unit="MiB")


def run_key(quick: bool) -> Iterator[Row]:
    calls = ours.keyed().predict(MODEL, ROW), ours.trained().predict(MODEL, ROW)
    keyed, plain = rates(*calls, repeats=3 if quick else 9)
    yield Row("Single row with a key", keyed, plain, "without", 0.95, "requests/s")


def screening_seconds(name: str, shape: str, rows: int) -> float:
    """The one pass that counts drift and also finds the warnings, so it overstates the cost of counting."""
    from ordinate.model.features import source_matrix
    from ordinate.model.storage import load
    from ordinate.schemas.tables import ReadOptions
    from ordinate.settings import Limits
    from ordinate.tables.read import read_batch

    model = load(ours.trained().export(name))
    columns = [feature.column for feature in model.features]
    batch = read_batch(as_arrow(query_table(shape, rows)), columns, ReadOptions(), Limits())
    source = source_matrix(batch.table, model.features)
    screen = partial(model.screen, source, model.predict(source), model.reference_bins.new_counts())
    screen()
    return alternate(lambda: [screen() for _ in range(1000)])[0].seconds / 1000


def run_drift(quick: bool) -> Iterator[Row]:
    for shape, rows, write in [
        ("numbers", 1, as_records),
        ("mixed", 1, as_records),
        ("numbers", 1000, as_matrix),
    ]:
        name, table = f"{shape}-linear", query_table(shape, rows)
        (per_second,) = rates(ours.trained().predict(name, write(table)), repeats=1 if quick else 3)
        request, screening = 1 / per_second, screening_seconds(name, shape, rows)
        what = f"A request with drift counting, {rows:,} x {table.width}, linear"
        note = f"the pass is {screening / request:.1%} of the request"
        yield Row(what, request, request - screening, "less that pass", 0.95, note=note)
