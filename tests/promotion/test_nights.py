"""`if_sound` over simulated nights, in this process. `NIGHTS=365` runs a whole year of every case."""

import os
from itertools import product

import polars as pl
import pytest

from ordinate.promotion.compatibility import Interface
from ordinate.promotion.decision import Challenger, Incumbent, decide
from ordinate.promotion.inheritance import inherit_live_columns
from ordinate.schemas.requests import TrainRequest
from tests.support.businesses import BUSINESSES, as_table, energy, houses, shops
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
    interface = live.interface if live else Interface()
    table, request = inherit_live_columns(interface, as_table(rows), TrainRequest(target="y", **fields))
    fields = fields | {"features": request.features}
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


def test_a_cold_snap_and_a_day_of_closure_are_no_corruption():
    business = energy(241)
    rows = business.days(150, 240).with_columns(open=pl.lit("yes"))
    night = business.days(240, 241).with_columns(open=pl.lit("yes"))
    _, live = retrain(rows, None)
    temperature = pl.col("temperature")
    for change, is_clean in [
        (temperature - temperature.mean(), True),
        (temperature / 100, False),
        ([Y * 0, pl.lit("no").alias("open")], True),
        (Y * 0, False),
    ]:
        promotion, _ = retrain(pl.concat([rows, night.with_columns(change)]), live)
        assert promotion.promoted == is_clean, (change, promotion.reason)


def append_night(business, live, change):
    """The decision on the table of `FIRST_NIGHT` days, with one more that `change` has been made to."""
    night = business.days(FIRST_NIGHT, FIRST_NIGHT + 1).with_columns(change)
    return retrain(pl.concat([business.days(0, FIRST_NIGHT), night]), live)[0]


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (shops, [Y.shuffle(0), Y * 1.609]),
        (energy, [Y * 1.609, Y / 1.609]),
        (houses, [Y.shuffle(0)]),
    ],
)
def test_one_added_night_is_judged_by_the_live_versions_errors(make, changes):
    business = make(FIRST_NIGHT + 1)
    _, live = retrain(business.days(0, FIRST_NIGHT), None)
    for change in changes:
        assert append_night(business, live, change).reason.startswith("'y' "), change
    new_level = [Y * 1.609, pl.lit("new").alias(business.category)] if make is shops else Y
    for change in (Y * 1.3, new_level):
        assert append_night(business, live, change).promoted, change
