"""`if_sound` over simulated nights, in this process. `NIGHTS=365` runs a whole year of every case."""

import os
from itertools import product

import polars as pl
import pytest

from ordinate.promotion.compatibility import Interface
from ordinate.promotion.decision import Challenger, Incumbent, decide
from tests.support.businesses import BUSINESSES, as_table
from tests.support.fitted import fit

NIGHTS = int(os.environ.get("NIGHTS", 2))
FIRST_NIGHT = 150
LINEAR = {"algorithm": "linear", "params": {}, "folds": 2}
Y = pl.col("y")
# A table that grows, and one that holds the last so many days.
WINDOWS = [None, 120]
CASES = list(product(BUSINESSES, WINDOWS))


def corrupt_exports(business, rows):
    """Each with a word that its reason must hold."""
    key, measured = business.key, business.measured
    return {
        "shuffled": (rows.with_columns(Y.shuffle(0)), "'y'"),
        "zero": (rows.with_columns(Y * 0), "'y' is 0"),
        "cents": (rows.with_columns(Y * 100), "'y' seems to be in another unit"),
        "nine rows": (rows.tail(9), "9 rows"),
        "later half missing": (rows.head(len(rows) // 2), "rows"),
        "blank": (rows.with_columns(pl.lit(None, pl.Float64).alias(key)), f"'{key}'"),
        "absent": (rows.drop(key), f"'{key}' is absent"),
        "thousands": (rows.with_columns(pl.col(key) / 1000), f"'{key}' seems to be in another unit"),
        "miles": (rows.with_columns(pl.col(measured) * 1.609), f"'{measured}' seems to be in another unit"),
    }


def legitimate_exports(business, rows):
    """Each with the fields of its request."""
    is_recent = pl.int_range(pl.len()) >= len(rows) - 20
    new_level = pl.when(is_recent).then(pl.lit("new")).otherwise(business.category).alias(business.category)
    return {
        "30% higher": (rows.with_columns(Y * 1.3, pl.col(business.measured) * 1.3), LINEAR),
        "lately 30% higher": (rows.with_columns(Y * pl.when(is_recent).then(1.3).otherwise(1)), LINEAR),
        "new level": (rows.with_columns(new_level), LINEAR),
        "rounded": (rows.with_columns(pl.col(pl.Float64).round()), LINEAR),
        "a stump": (rows, {"algorithm": "tree", "params": {"max_depth": 1}, "folds": 2}),
    }


def retrain(rows, live, fields=LINEAR):
    """The decision, and what would be live after a promotion."""
    table = as_table(rows)
    model = fit(table, **fields)
    challenger = Challenger(2, "if_sound", model, table, lambda other: fit(other, **fields))
    incumbent = Incumbent(1, Interface.of(model), lambda: model, lambda: table)
    return decide(challenger, live, overruled=False), incumbent


@pytest.mark.parametrize(("make", "window"), CASES if NIGHTS > 2 else CASES[:: len(WINDOWS) + 1])
def test_corrupt_exports_are_held_and_legitimate_ones_go_live(make, window):
    business, live, wrong = make(FIRST_NIGHT + NIGHTS), None, []
    for count, night in enumerate(range(FIRST_NIGHT, FIRST_NIGHT + NIGHTS)):
        rows = business.days(night - (window or night), night)
        if count % 30 == 1:
            for what, (export, word) in corrupt_exports(business, rows).items():
                promotion, _ = retrain(export, live)
                if promotion.promoted or word not in promotion.reason:
                    wrong.append((night, what, promotion.reason))
            for what, (export, fields) in legitimate_exports(business, rows).items():
                if not (promotion := retrain(export, live, fields)[0]).promoted:
                    wrong.append((night, what, promotion.reason))
        promotion, tonight = retrain(rows, live)
        if promotion.promoted:
            live = tonight
        else:
            wrong.append((night, "clean", promotion.reason))
    assert wrong == []
