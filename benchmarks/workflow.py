"""From a posted file to a stored dataset or a live model, through HTTP and on both cores."""

import io
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from benchmarks import ours
from benchmarks.harness import Row, alternate, friedman, plane, reference_file, timed
from benchmarks.load import predictions
from benchmarks.processes import MIB
from benchmarks.workloads import as_csv, as_frame, training_table

CORES = 2
GRID = [
    {"model": [LinearRegression()]},
    {"model": [DecisionTreeRegressor(random_state=0)], "model__min_samples_leaf": [5, 10, 20, 40, 80]},
    {"model": [SVR()], "model__C": [1, 10], "model__gamma": [0.1, 0.3]},
]
shared_server = cache(ours.warm_server)


def grid_search_script(csv: bytes, target: str) -> Any:
    """What a data scientist writes in place of `auto`. Returns the function that predicts."""
    X = pd.read_csv(io.BytesIO(csv))
    y = X.pop(target)
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    pipeline = Pipeline([("prepare", prepare), ("model", LinearRegression())])
    search = GridSearchCV(pipeline, GRID, cv=KFold(5, shuffle=True, random_state=0), n_jobs=CORES)
    search.fit(X, (y - y.mean()) / y.std())
    return lambda rows: search.predict(pd.read_csv(io.BytesIO(rows))) * y.std() + y.mean()


def tuned_against_script(name: str, table: pl.DataFrame, target: str) -> Iterator[Row]:
    """Both sides learn from the same 80% of the rows and are scored on the rest."""
    table, cut = table.sample(fraction=1, shuffle=True, seed=0), len(table) * 4 // 5
    csv, unseen, truth = as_csv(table[:cut]), as_csv(table[cut:].drop(target)), table[cut:][target]
    server = shared_server()
    mine, script = alternate(
        lambda: server.train(name, csv, target=target), lambda: grid_search_script(csv, target), repeats=3
    )
    assert "live" in mine.result["aliases"]
    peer, note = "pandas + GridSearchCV", f"{cut:,} rows; chose {mine.result['algorithm']}"
    yield Row(f"{name}.csv to a tuned, live model", mine.seconds, script.seconds, peer, 10, note=note)
    my_r2 = r2_score(truth, predictions(server.predict(name, unseen, "text/csv").send()))
    yield r2_row(f"{name}.csv", my_r2, r2_score(truth, script.result(unseen)), peer)


def r2_row(what: str, mine: float, theirs: float, against: str) -> Row:
    target, note = (theirs - 0.01) / theirs, "the target is 0.01 below the peer"
    return Row(f"{what}, R² on unseen rows", mine, theirs, against, target, "", note, higher_is_better=True)


def run_abalone(quick: bool) -> Iterator[Row]:
    table = pl.read_csv(reference_file("abalone.csv"), has_header=False)
    yield from tuned_against_script("abalone", table, table.columns[-1])


def run_housing(quick: bool) -> Iterator[Row]:
    table = pl.read_csv(reference_file("housing.csv"))
    table = table.sample(4000, seed=0) if quick else table
    yield from tuned_against_script("housing", table, "median_house_value")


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
    csv, X, y = as_csv(table), table.drop("y").to_numpy(), table["y"].to_numpy()
    peak, mine = server.process.peak_during(lambda: timed(lambda: server.train("large", csv, target="y")))
    my_r2 = r2_score(unseen["y"], predictions(server.predict("large", as_csv(unseen), "text/csv").send()))
    server.process.stop()
    what, note = f"`auto` on {rows:,} x 20 as CSV", f"chose {mine.result['algorithm']}"
    yield Row(f"{what}, peak memory", peak, 4096, "limit", 1, "MiB", "all processes")
    one_tree = timed(lambda: DecisionTreeRegressor().fit(X, y)).seconds
    yield Row(what, mine.seconds, one_tree, "one scikit-learn tree", None if quick else 1 / 3, note=note)

    def score_tree(leaf: int) -> float:
        tree = DecisionTreeRegressor(min_samples_leaf=leaf).fit(X, y)
        return float(tree.score(unseen.drop("y").to_numpy(), unseen["y"]))

    with ThreadPoolExecutor(CORES) as pool:
        yield r2_row(what, my_r2, max(pool.map(score_tree, (15, 30))), "tuned scikit-learn tree")
