"""From a posted file to a stored dataset or a live model, through HTTP and on both cores."""

import io
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_validate

from benchmarks import ours
from benchmarks.accuracy_tables import SOURCES, peer_results, rmse, splits
from benchmarks.harness import Row, alternate, friedman, plane, timed
from benchmarks.load import predictions
from benchmarks.processes import MIB
from benchmarks.workloads import as_csv, as_frame, training_table

CORES = 2
# From 300 to 15,000 rows, with and without categories. The peers would take many minutes on all fifteen.
TIMED_TABLES = ("Auto", "Concrete_Data", "SaratogaHouses", "abalone", "SeoulBikeData", "housing")
TIMED_PEERS = {"catboost_validated": ("CatBoost, five folds and a refit", 3), "autogluon": ("AutoGluon", 8)}
shared_server = cache(ours.warm_server)


def run_tuned(quick: bool) -> Iterator[Row]:
    titles = TIMED_TABLES[:1] if quick else TIMED_TABLES
    folders = [splits(source)[0] for source in SOURCES if source.title in titles]
    mine = [time_to_live(folder) for folder in folders]
    for peer, (name, target) in TIMED_PEERS.items():
        theirs = [
            each["read_seconds"] + each["fit_seconds"] for each in peer_results(peer, folders, fresh=True)
        ]
        for folder, my_seconds, their_seconds in zip(folders, mine, theirs, strict=True):
            yield Row(f"{folder.parent.name} to a validated, live model", my_seconds, their_seconds, name)
        what = f"File to a validated, live model, geometric mean of {len(folders)}"
        yield Row(what, geometric_mean(mine), geometric_mean(theirs), name, target)


def time_to_live(folder: Path) -> float:
    csv = (folder / "train.csv").read_bytes()
    server, target = shared_server(), pl.read_csv(csv, n_rows=0).columns[-1]
    timing = timed(lambda: server.train(folder.parent.name.lower(), csv, target=target))
    assert "live" in timing.result["aliases"]
    return timing.seconds


def validate_and_fit(frame: Any) -> Any:
    X, y = frame.drop(columns="y"), frame["y"]
    cross_validate(LinearRegression(), X, y, cv=5)
    return LinearRegression().fit(X, y)


def run_small(quick: bool) -> Iterator[Row]:
    server, tables = shared_server(), [as_frame(*plane(200, 5, seed=seed)) for seed in range(21)]
    files = [
        as_csv(table) for table in tables
    ]  # All differ, since a known dataset would not be stored again.
    frames = [pd.read_csv(io.BytesIO(file)) for file in files]
    next_file, next_frame = iter(files).__next__, iter(frames).__next__
    mine, theirs = alternate(
        lambda: server.train("small", next_file(), target="y", algorithm="linear"),
        lambda: validate_and_fit(next_frame()),
        repeats=len(files),
    )
    served = predictions(server.predict("small", files[0], "text/csv").send())
    np.testing.assert_allclose(served, theirs.result.predict(frames[0].drop(columns="y")), atol=1e-9)
    yield Row(
        "200-row linear model, request to live", mine.seconds, theirs.seconds, "scikit-learn, warm", 0.1
    )


def large_csv(megabytes: int) -> bytes:
    block = training_table("mixed")
    rows = megabytes * 10**6 * len(block) // len(as_csv(block))
    columns = {
        name: block[name].sample(rows, with_replacement=True, seed=i) for i, name in enumerate(block.columns)
    }
    return as_csv(pl.DataFrame(columns))


def run_upload(quick: bool) -> Iterator[Row]:
    csv, server = large_csv(20 if quick else 100), ours.warm_server()
    upload, idle = server.post("/datasets", csv, "text/csv"), server.process.resident()
    rounds = []
    for _ in range(3):
        mine, theirs = timed(upload.send), timed(lambda: len(pd.read_csv(io.BytesIO(csv))))
        dataset = json.loads(mine.result)
        assert dataset["row_count"] == theirs.result
        server.http.delete(f"/datasets/{dataset['id']}").raise_for_status()
        rounds.append((mine.seconds, theirs.seconds))
    growth = server.process.peak() - idle
    server.process.stop()
    what, (mine_seconds, their_seconds) = f"{len(csv) / 1e6:.0f} MB CSV stored", np.median(rounds, axis=0)
    yield Row(what, mine_seconds, their_seconds, "pandas.read_csv", 1 / 5)
    note = f"above {idle:.0f} MiB at rest"
    yield Row(f"{what}, peak memory", growth, len(csv) / MIB, "the file", 1 / 8, "MiB", note)


def run_million(quick: bool) -> Iterator[Row]:
    rows, server = 100_000 if quick else 1_000_000, ours.warm_server()
    table, unseen = as_frame(*friedman(rows, 20)), as_frame(*friedman(50_000, 20, seed=1))
    csv = as_csv(table)
    peak, mine = server.process.peak_during(lambda: timed(lambda: server.train("large", csv, target="y")))
    predicted = predictions(server.predict("large", as_csv(unseen), "text/csv").send())
    server.process.stop()
    what, note = f"`auto` on {rows:,} x 20 as CSV", f"chose {mine.result['algorithm']}"
    yield Row(f"{what}, peak memory", peak, 4096, "limit", 1, "MiB", "all processes")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "train.csv").write_bytes(csv)
        unseen.write_csv(folder / "test.csv")
        [peer] = peer_results("catboost", [folder])
        yield Row(
            what, mine.seconds, peer["fit_seconds"], "one CatBoost fit", None if quick else 0.5, note=note
        )
        errors = rmse(folder, predicted), rmse(folder, peer["predictions"])
        yield Row(f"{what}, RMSE on unseen rows", *errors, "CatBoost", 1, "")
