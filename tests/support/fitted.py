"""Models trained in this process, for tests that need hundreds of calls or a look inside."""

from datetime import date, timedelta

import numpy as np

from ordinate.model.features import source_matrix
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_batch, read_table
from ordinate.tables.source import ParsedJson
from ordinate.training.train import train
from tests.support.calls import as_json, predict

EVERY_ALGORITHM = [
    {"algorithm": "linear"},
    {"algorithm": "svr", "params": {}},
    {"algorithm": "tree", "params": {"max_depth": 4}},
]


def algorithm_of(fields):
    return fields["algorithm"]


def fit(table, target="y", **fields):
    """`table` is a `Table` or a dict of columns."""
    if isinstance(table, dict):
        table = read_table(ParsedJson(**as_json(table)), ReadOptions(), Limits())
    return train(table, TrainSpec(target=target, **fields), Limits(), threads=1, progress=lambda _: None)


def source_of(model, columns):
    wanted = [feature.column for feature in model.features]
    batch = read_batch(ParsedJson(**as_json(columns)), wanted, ReadOptions(), Limits())
    return source_matrix(batch.table, model.features)


def days(offsets):
    return [str(date(2020, 1, 1) + timedelta(days=int(offset))) for offset in offsets]


def shops(rows=150, seed=0):
    """A synthetic table with a number, blanks, a category, a date, and the targets `y` and `z`."""
    random = np.random.default_rng(seed)
    size, staff, region = random.uniform(10, 90, rows), random.normal(8, 2, rows), random.integers(0, 3, rows)
    return {
        "size": size,
        "staff": [None if random.random() < 0.1 else value for value in staff.tolist()],
        "region": np.array(["north", "south", "west"])[region],
        "opened": days(random.integers(0, 800, rows)),
        "y": 3 * size + 20 * region + size * random.normal(0, 0.2, rows),
        "z": 5 * staff + random.normal(size=rows),
    }


def note_codes(version):
    return {note["code"] for note in version["notes"]}


def coverage(api, ref, table, level=0.9):
    """By row, whether the interval holds `y`."""
    reply = predict(api, ref, table, interval=level)
    return (reply["lower"] <= np.array(table["y"])) & (np.array(table["y"]) <= reply["upper"])
