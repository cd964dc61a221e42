"""The Python client and the command line, against the calls that people would write by hand."""

import io
import json
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import ours
from benchmarks.harness import Row, alternate, peer_python
from benchmarks.processes import BOTH_CORES, scratch
from benchmarks.workloads import as_csv, query_table, training_table
from ordinate import Client
from tests.support.server import ORDINATE, environment

CORES = 2
MODEL = "numbers-linear"


def post_as_json(frame: pd.DataFrame) -> list[float]:
    body = {"columns": list(frame.columns), "rows": frame.to_numpy().tolist()}
    return list(ours.trained().http.post(f"/models/{MODEL}/predict", json=body).json()["predictions"])


def run_python(quick: bool) -> Iterator[Row]:
    server = ours.trained()
    client, rows = Client(server.url, api_key=""), query_table("numbers", 1).to_dicts()
    mine, bare = alternate(
        lambda: client.predict(MODEL, rows).predictions,
        lambda: server.http.post(f"/models/{MODEL}/predict", json={"rows": rows}).json()["predictions"],
        repeats=500,
    )
    assert mine.result == bare.result
    yield Row("`Client.predict`, one row", mine.seconds, bare.seconds, "bare httpx")
    for count in (1000, 100_000):
        frame = pd.DataFrame(query_table("numbers", count).to_dict(as_series=False))
        sides = partial(client.predict, MODEL, frame), partial(post_as_json, frame)
        mine, bare = alternate(*sides, repeats=50, budget=1 if quick else 2)
        np.testing.assert_allclose(mine.result.predictions, bare.result)
        yield Row(
            f"`Client.predict`, {count:,} rows in pandas", mine.seconds, bare.seconds, "httpx with JSON"
        )


def output_of(*command: object) -> bytes:
    return subprocess.run([*map(str, command)], env=environment(), capture_output=True, check=True).stdout


def run_help(quick: bool) -> Iterator[Row]:
    sides = [
        partial(output_of, name, "--help") for name in (ORDINATE, peer_python("mlflow").with_name("mlflow"))
    ]
    mine, mlflow = alternate(*sides, repeats=3 if quick else 5)
    assert b"predict" in mine.result
    yield Row("`ordinate --help`", mine.seconds, 0.5, "limit", 1)
    yield Row("`ordinate --help`", mine.seconds, mlflow.seconds, "`mlflow --help`", 2)


def saved(csv: bytes) -> Path:
    (file := scratch() / "table.csv").write_bytes(csv)
    return file


def curl(file: Path, url: str, *options: str) -> bytes:
    return output_of("curl", "--fail", "--noproxy", "*", "--data-binary", f"@{file}", *options, url)


def run_predict_command(quick: bool) -> Iterator[Row]:
    url = ours.trained().url
    for count in (10, 100_000 if quick else 1_000_000):
        file = saved(as_csv(query_table("numbers", count)))
        mine, bare = alternate(
            partial(output_of, ORDINATE, "predict", MODEL, file, "--url", url),
            partial(curl, file, f"{url}/models/{MODEL}/predict", "-HAccept: text/csv"),
            repeats=3,
        )
        np.testing.assert_allclose(
            *(pd.read_csv(io.BytesIO(side.result))["prediction"] for side in (mine, bare))
        )
        yield Row(f"`ordinate predict`, {count:,} rows of CSV", mine.seconds, bare.seconds, "curl")


def run_train_command(quick: bool) -> Iterator[Row]:
    server = ours.trained()
    worker, options = server.start_worker(BOTH_CORES), ["--target", "y", "--algorithm", "linear", "--json"]
    server.train("warm", as_csv(training_table("numbers")), target="y", algorithm="linear")
    for count in (200, 100_000):
        file = saved(as_csv(training_table("numbers").sample(count, with_replacement=True, seed=0)))
        mine, bare = alternate(
            partial(output_of, ORDINATE, "train", file, *options, "--url", server.url),
            partial(curl, file, f"{server.url}/models/table/train?target=y&algorithm=linear"),
            repeats=3,
        )
        assert json.loads(mine.result)["row_count"] == json.loads(bare.result)["row_count"] == count
        yield Row(f"`ordinate train`, linear, {count:,} rows of CSV", mine.seconds, bare.seconds, "curl")
    worker.stop()
