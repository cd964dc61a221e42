"""The synthetic tables that the servers learn from, and the request bodies cut from them."""

import io
import json
from datetime import date, timedelta
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Floats, friedman

ALGORITHMS = ("linear", "tree", "svr")
SHAPES = {"numbers": "10 numbers", "mixed": "24 numbers and 6 categories"}
BOOSTED_TREES = 1000
DAY_FORMAT = "%d/%m/%Y"


def as_frame(X: Floats, y: Floats) -> pl.DataFrame:
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(X.round(6).T)} | {"y": y.round(6)})


@cache
def training_table(shape: str) -> pl.DataFrame:
    if shape == "numbers":
        return as_frame(*friedman(5000))
    if shape == "dated":
        days = [(date(2023, 1, 1) + timedelta(n % 700)).strftime(DAY_FORMAT) for n in range(2000)]
        kinds = [f"kind {n % 5}" for n in range(2000)]
        return as_frame(*friedman(2000, 8)).with_columns(day=pl.Series(days), kind=pl.Series(kinds))
    X, y = friedman(3000, 24, seed=1)
    rng = np.random.default_rng(2)
    codes = {f"c{levels}": rng.integers(levels, size=len(y)) for levels in (3, 4, 5, 6, 8, 12)}
    categories = {name: pl.Series([f"kind {code}" for code in column]) for name, column in codes.items()}
    return as_frame(X, y + codes["c4"] + codes["c12"] % 3).with_columns(**categories)


def query_table(shape: str, rows: int) -> pl.DataFrame:
    """Training rows drawn at random: two full trees that broke a tie differently agree only on those."""
    return training_table(shape).drop("y").sample(rows, with_replacement=True, seed=0)


def as_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def as_records(table: pl.DataFrame) -> bytes:
    return as_json({"rows": table.to_dicts()})


def as_matrix(table: pl.DataFrame) -> bytes:
    return as_json({"columns": table.columns, "rows": table.rows()})


def as_tensor(table: pl.DataFrame) -> bytes:
    """One flat tensor of the Open Inference Protocol, the JSON that MLServer reads fastest."""
    data = table.to_numpy().ravel().tolist()
    return as_json({"inputs": [{"name": "rows", "shape": table.shape, "datatype": "FP64", "data": data}]})


def as_csv(table: pl.DataFrame) -> bytes:
    return table.write_csv().encode()


def as_arrow(table: pl.DataFrame) -> bytes:
    return table.write_ipc_stream(None).getvalue()


def as_parquet(table: pl.DataFrame) -> bytes:
    table.write_parquet(file := io.BytesIO(), compression="uncompressed")
    return file.getvalue()
