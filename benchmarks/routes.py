"""Every route that reads, on a large registry against a small one, and the Prometheus page."""

from collections.abc import Iterator
from functools import cache, partial

from benchmarks import ours
from benchmarks.harness import Row, alternate, friedman
from benchmarks.processes import BOTH_CORES, scratch
from benchmarks.workloads import as_csv, as_frame
from tests.support.server import eventually

CORES = 2
FEATURES = 500
PATHS = [
    "/models",
    "/models?search=m-1",
    "/models/many",
    "/models/many/versions",
    "/models/many/versions/1",
    "/models/many/history",
    "/models/m-0/metrics",
    "/models/m-0/summary",
    "/models/m-0/schema",
    "/models/m-0/drift",
    "/models/m-0/accuracy",
    "/models/m-0/evaluations",
    "/models/m-0/export",
    "/models/m-0/plots/fit.svg",
    "/datasets",
    "/v1/models",
    "/v2/models/m-0",
]


@cache
def registry(models: int, features: int) -> ours.Ordinate:
    """Copies of a model that have each had traffic, and one model with as many versions."""
    server = ours.Ordinate(scratch(), cores=BOTH_CORES).ready()
    worker, table = server.start_worker(BOTH_CORES), as_frame(*friedman(1000, features))
    server.train("many", as_csv(table), target="y", algorithm="linear", params="{}")
    worker.stop()
    exported, rows = server.export("many"), {"columns": table.columns, "rows": table.head(50).rows()}
    for number in range(models):
        server.add("many", exported)
        server.add(f"m-{number}", exported)
        server.http.post(f"/models/m-{number}/predict", json=rows).raise_for_status()
    return server


def fetch(server: ours.Ordinate, path: str, **headers: str) -> int:
    return len(server.http.get(path, headers=headers).raise_for_status().content)


def run_prometheus(quick: bool) -> Iterator[Row]:
    count = 20 if quick else 200
    server = registry(count, FEATURES)
    scrape = partial(fetch, server, "/metrics")
    (first,) = alternate(scrape, repeats=1)
    # What drift is measured against loads in the background.
    eventually(lambda: server.http.get("/metrics").text.count("ordinate_drift_rows{") == count, 120)
    (later,) = alternate(scrape)
    note = f"{later.result / 1e6:.1f} MB; the first scrape took {first.seconds:.2f} s"
    yield Row(
        f"/metrics with {count} models of {FEATURES} features", later.seconds, 0.5, "limit", 1, note=note
    )


def run_reads(quick: bool) -> Iterator[Row]:
    count = 20 if quick else 200
    servers = registry(count, FEATURES), registry(1, 10)
    for path, accept in [*((path, "*/*") for path in PATHS), ("/metrics", "application/json")]:
        sides = [partial(fetch, server, path, accept=accept) for server in servers]
        alternate(*sides, repeats=1)
        large, small = alternate(*sides, budget=2)
        what = f"GET {path}, {count} models of {FEATURES} features"
        yield Row(what, large.seconds, small.seconds, "1 of 10", note=f"{large.result / 1e3:,.0f} kB")
