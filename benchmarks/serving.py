"""Predictions per second against other servers: one process on one core, the client on the other."""

import statistics
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

import numpy as np

from benchmarks import ours, rivals
from benchmarks.harness import Floats, Row, Timing, timed
from benchmarks.load import ARROW, Call, predictions, rates
from benchmarks.workloads import (
    ALGORITHMS,
    BOOSTED_TREES,
    DAY_FORMAT,
    SHAPES,
    as_arrow,
    as_csv,
    as_json,
    as_matrix,
    as_records,
    as_tensor,
    query_table,
    training_table,
)

CORES = 2
ONNX = "FastAPI + ONNX Runtime"


def check_agreement(algorithm: str, first: Floats, *others: Floats) -> None:
    """ONNX Runtime works in float32, and two SVR solvers stop at different points within their tolerance."""
    spread = training_table("numbers")["y"].to_numpy().std()
    for other in others:
        np.testing.assert_allclose(other, first, rtol=0, atol=spread * (5e-3 if algorithm == "svr" else 1e-4))


def checked_rates(
    algorithm: str, calls: list[Call], quick: bool, seconds: float = 0.4, connections: int = 16
) -> list[float]:
    check_agreement(algorithm, *(predictions(call.send()) for call in calls))
    return rates(*calls, repeats=1 if quick else 3, seconds=seconds, connections=connections)


def run_single(quick: bool) -> Iterator[Row]:
    row = query_table("numbers", 1)
    for algorithm in ALGORITHMS:
        calls = [
            ours.trained().predict(f"numbers-{algorithm}", as_records(row)),
            ours.keyed().predict(f"numbers-{algorithm}", as_records(row)),
            rivals.handwritten("numbers").records("onnx", algorithm, row),
            rivals.handwritten("numbers").records("sklearn", algorithm, row),
            rivals.mlserver().tensor(algorithm, row),
        ]
        plain, with_key, onnx, sklearn, mlserver = checked_rates(algorithm, calls, quick)
        what = f"Single row, {algorithm}"
        yield Row(what, plain, onnx, ONNX, 2.8, "requests/s")
        yield Row(f"{what}, with a key", with_key, onnx, ONNX, 2, "requests/s")
        yield Row(what, plain, sklearn, "FastAPI + scikit-learn", 2, "requests/s")
        yield Row(what, plain, mlserver, "MLServer", 5, "requests/s")


def run_single_ensembles(quick: bool) -> Iterator[Row]:
    """No peer fits our ensembles. Theirs are as many CatBoost trees, and the mean of those and an SVR."""
    row, server, app = query_table("numbers", 1), ours.with_more_models(), rivals.handwritten("numbers")
    engines = {"onnx": ONNX, "catboost": "FastAPI + CatBoost"}
    ensembles = [
        ("boosted", f"{BOOSTED_TREES:,} boosted trees", ["onnx", "catboost"], 3),
        ("blend", "a blend", ["onnx"], 2.8),
    ]
    for algorithm, description, peers, target in ensembles:
        calls = [server.predict(f"numbers-{algorithm}", as_records(row))]
        calls += [app.records(engine, algorithm, row) for engine in peers]
        mine, *theirs = (predictions(call.send()).item() for call in calls)
        np.testing.assert_allclose(theirs, mine, rtol=0, atol=training_table("numbers")["y"].to_numpy().std())
        my_rate, *their_rates = rates(*calls, repeats=1 if quick else 3)
        for engine, rate in zip(peers, their_rates, strict=True):
            yield Row(f"Single row, {description}", my_rate, rate, engines[engine], target, "requests/s")


def run_ways_of_calling(quick: bool) -> Iterator[Row]:
    """Each way of sending one row, as a share of the rate of a plain one to the same model."""
    server, table = ours.with_more_models(), query_table("dated", 1)
    (row,) = table.to_dicts()
    written = row["day"]
    row["day"] = datetime.strptime(written, DAY_FORMAT).date().isoformat()
    as_text = {name: str(cell) for name, cell in row.items()}
    ways = {
        "numbers as text": ("", as_json({"rows": [as_text]}), 0.7),
        "a date spelt as in training": ("", as_json({"rows": [row | {"day": written}]}), 0.7),
        "as CSV": ("", as_csv(table), 0.3),
        "with a null": ("", as_json({"rows": [row | {"x0": None}]}), 0.85),
        "with an unseen level": ("", as_json({"rows": [row | {"kind": "new kind"}]}), 0.85),
        "with `interval`": ("?interval=0.9", as_json({"rows": [row]}), 0.8),
        "with `explain`": ("?explain=true", as_json({"rows": [row]}), 0.5),
    }
    for algorithm in ("linear",) if quick else ("linear", "boosted"):
        path = f"/models/dated-{algorithm}/predict"
        plain = server.post(path, as_json({"rows": [row]}))
        calls = {way: server.post(path + query, body) for way, (query, body, _) in ways.items()}
        for way in calls.keys() - {"with a null", "with an unseen level"}:
            np.testing.assert_array_equal(predictions(calls[way].send()), predictions(plain.send()))
        plain_rate, *others = rates(plain, *calls.values(), repeats=1 if quick else 3)
        for (way, (_, _, target)), rate in zip(ways.items(), others, strict=True):
            yield Row(
                f"Single row, {algorithm}, {way}", rate, plain_rate, "a plain row", target, "requests/s"
            )


def run_single_mixed(quick: bool) -> Iterator[Row]:
    row = query_table("mixed", 1)
    for algorithm in ALGORITHMS:
        calls = [
            ours.trained().predict(f"mixed-{algorithm}", as_records(row)),
            rivals.handwritten("mixed").records("onnx", algorithm, row),
        ]
        mine, onnx = checked_rates(algorithm, calls, quick)
        yield Row(f"Single row, {algorithm}, {SHAPES['mixed']}", mine, onnx, ONNX, 2.8, "requests/s")


def run_v2(quick: bool) -> Iterator[Row]:
    for algorithm, rows, target in [*((algorithm, 1, 4) for algorithm in ALGORITHMS), ("linear", 1000, 2)]:
        table = query_table("numbers", rows)
        calls = [
            ours.trained().post(f"/v2/models/numbers-{algorithm}/infer", as_tensor(table)),
            rivals.mlserver().tensor(algorithm, table),
        ]
        mine, mlserver = checked_rates(algorithm, calls, quick)
        yield Row(f"V2 request, {rows:,} x 10, {algorithm}", mine, mlserver, "MLServer", target, "requests/s")


def run_invocations(quick: bool) -> Iterator[Row]:
    for rows in (1, 1000):
        theirs = rivals.mlflow("linear").inputs(query_table("numbers", rows))
        calls = [ours.trained().post("/models/numbers-linear/invocations", theirs.body), theirs]
        mine, mlflow = checked_rates("linear", calls, quick)
        yield Row(f"`/invocations`, {rows:,} x 10, linear", mine, mlflow, "MLflow", 2, "requests/s")


def run_batch(quick: bool) -> Iterator[Row]:
    for shape, description in SHAPES.items():
        table = query_table(shape, 1000)
        for algorithm in ALGORITHMS:
            calls = [
                ours.trained().predict(f"{shape}-{algorithm}", as_matrix(table)),
                rivals.handwritten(shape).matrix("onnx", algorithm, table),
            ]
            # A window must hold many replies, or the one that it cuts off would count against the slow side.
            seconds, target = (1.5, 4) if algorithm == "svr" else (0.4, 2)
            mine, onnx = checked_rates(algorithm, calls, quick, seconds, connections=2)
            what = f"1,000-row JSON, {algorithm}, {description}"
            yield Row(what, mine * len(table), onnx * len(table), ONNX, target, "rows/s")


def time_call(call: Call) -> Timing:
    """The second of two calls, as with gRPC: the side before has left the caches cold."""
    call.send()
    timing = timed(call.send)
    return Timing(timing.seconds, predictions(timing.result))


def run_bulk(quick: bool) -> Iterator[Row]:
    table = query_table("numbers", 100_000)
    for algorithm in ("linear", "tree"):
        calls = {
            "ours": ours.trained().predict(f"numbers-{algorithm}", as_arrow(table), ARROW),
            f"{ONNX}, JSON": rivals.handwritten("numbers").matrix("onnx", algorithm, table),
            "MLServer, JSON": rivals.mlserver().tensor(algorithm, table),
            "MLflow, Parquet": rivals.mlflow(algorithm).parquet(table),
        }
        sides: dict[str, Callable[[], Timing]] = {name: partial(time_call, calls[name]) for name in calls}
        sides["MLServer, raw gRPC"] = partial(rivals.mlserver().time_grpc, algorithm, table)
        speeds = dict(zip(sides, rows_per_second(algorithm, [*sides.values()], quick), strict=True))
        mine, best = speeds.pop("ours"), max(speeds, key=speeds.__getitem__)
        others = "; ".join(f"{name}: {mine / speed:.3g}x" for name, speed in speeds.items() if name != best)
        yield Row(f"100,000 rows as Arrow, {algorithm}", mine, speeds[best], best, 5, "rows/s", others)


def rows_per_second(algorithm: str, sides: list[Callable[[], Timing]], quick: bool) -> list[float]:
    rounds = [[side() for side in sides] for _ in range(1 if quick else 5)]
    for timings in rounds:
        check_agreement(algorithm, *(timing.result for timing in timings))
    return [
        statistics.median(len(timing.result) / timing.seconds for timing in side)
        for side in zip(*rounds, strict=True)
    ]
