"""What a request cannot vary or see: the worker's threads, its limits, and each step of progress."""

import pytest
from sklearn.datasets import make_friedman1

from ordinate.errors import TooLarge
from ordinate.model.storage import dump
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_table
from ordinate.tables.source import ParsedJson
from ordinate.training.train import train


@pytest.fixture(scope="module")
def table():
    X, y = make_friedman1(2500, 5, noise=1, random_state=0)
    rows = [
        [*row, f"shop {i % 20}", target]
        for i, (row, target) in enumerate(zip(X.tolist(), y.tolist(), strict=True))
    ]
    return read_table(ParsedJson([*"abcde", "shop", "y"], rows), ReadOptions(), Limits())


@pytest.mark.parametrize("algorithm", ["auto", "tree", "svr"])
def test_the_number_of_threads_changes_nothing(table, algorithm):
    spec, steps = TrainSpec(target="y", algorithm=algorithm, exclude="shop"), {1: [], 4: []}
    one, four = (train(table, spec, Limits(), threads=n, progress=steps[n].append) for n in steps)
    assert dump(one) == dump(four)
    assert steps[1] == steps[4] == sorted(steps[1])
    assert 0 < steps[1][0] < 0.5 < steps[1][-1] <= 1


def test_cells_are_counted_after_encoding(table):
    with pytest.raises(TooLarge, match="2,500 x 25"):
        train(table, TrainSpec(target="y"), Limits(max_cells=20_000), threads=1, progress=lambda _: None)
