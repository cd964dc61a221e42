"""From a stopped server to its first prediction, and the memory that it then holds."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import ours, rivals
from benchmarks.harness import Row
from benchmarks.load import Call, rate
from benchmarks.processes import Process
from benchmarks.workloads import ALGORITHMS, as_records, query_table

CORES = 2
ROW = query_table("numbers", 1)
Started = tuple[Process, list[Call]]


def start_ours(worker: bool) -> Started:
    server = ours.Ordinate(ours.trained().folder, worker=worker)
    return server.process, [server.predict(f"numbers-{name}", as_records(ROW)) for name in ALGORITHMS]


def start_mlserver() -> Started:
    server = rivals.MLServer()
    return server.process, [server.tensor(algorithm, ROW) for algorithm in ALGORITHMS]


def seconds_and_memory(start: Callable[[], Started]) -> tuple[float, float]:
    """Seconds until each model has answered once; MiB after each has served a load."""
    began = time.perf_counter()
    process, calls = start()
    for call in calls:
        process.wait_for(call.send)
    seconds = time.perf_counter() - began
    for call in calls:
        rate(call, seconds=0.1)
    resident = process.resident()
    process.stop()
    return seconds, resident


def run(quick: bool) -> Iterator[Row]:
    ours.trained().process.stop()
    rivals.mlserver_repository()
    sides: dict[str, Callable[[], Started]] = {
        "`serve`": partial(start_ours, worker=True),
        "`serve --no-worker`": partial(start_ours, worker=False),
        "MLServer": start_mlserver,
    }
    rounds = [{name: seconds_and_memory(sides[name]) for name in sides} for _ in range(1 if quick else 3)]
    for index, (what, unit) in enumerate([("Restart to first predictions", "s"), ("Resident memory", "MiB")]):
        figures = {name: statistics.median(taken[name][index] for taken in rounds) for name in sides}
        mlserver = figures.pop("MLServer")
        for name, figure in figures.items():
            yield Row(f"{what}, {name}", figure, mlserver, "MLServer", 1 / 1.5, unit)
