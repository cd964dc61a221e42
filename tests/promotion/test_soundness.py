"""The default rule, `if_sound`, through HTTP. `test_nights` tries it on many more tables."""

import numpy as np
import polars as pl
import pytest

from tests.support.businesses import energy, houses
from tests.support.calls import succeeded, train

LINEAR = {"target": "y", "algorithm": "linear", "params": {}}
ENERGY, HOUSES = energy(62), houses(62)
Y = pl.col("y")


def csv(frame):
    return frame.write_csv().encode()


@pytest.fixture(scope="module")
def live(api):
    """The name of a model whose live version has seen 60 days. It is only sent exports that are held."""
    train(api, "energy-nightly", csv(ENERGY.days(0, 60)), **LINEAR)
    return "energy-nightly"


def held(api, name, frame, **fields):
    version = train(api, name, csv(frame), **LINEAR | fields)
    assert (version["promotion"]["promoted"], version["aliases"]) == (False, [])
    return version["promotion"]["reason"]


@pytest.mark.parametrize(
    ("corrupt", "evidence"),
    [
        (lambda rows: rows.with_columns(Y.shuffle(0)), "'y' has other values in 1,4"),
        (lambda rows: rows.with_columns(pl.col("temperature").shuffle(0)), "'temperature' has other values"),
        (lambda rows: rows.with_columns(Y * 0), "'y' is 0 in 100% of the 1,464 rows"),
        (lambda rows: rows.with_columns(Y * 100), "'y' seems to be in another unit: in 1,440 rows"),
        (lambda rows: rows.head(9), "has 9 rows with a value for 'y', and version 1 had 1,440"),
        (lambda rows: rows.head(720), "'time' ends at 2021-01-30T23:00:00, but 50% of the rows"),
        (lambda rows: rows.gather_every(2), "the table has 720 rows, and version 1 had 1,440"),
        (lambda rows: rows.with_columns(temperature=None), "'temperature' has no usable value"),
        (lambda rows: rows.drop("temperature"), "'temperature' is absent"),
        (lambda rows: rows.with_columns(pl.col("wind") * 3.6), "it is now 3.6 times as large"),
        (lambda rows: rows.with_columns(pl.col("temperature") * 1.8 + 32), "'temperature' seems to be in"),
        (lambda rows: rows.with_columns(pl.col("tariff").str.head(1)), "'tariff' has none of the levels"),
    ],
)
def test_a_corrupt_export_is_held_with_its_evidence(api, live, corrupt, evidence):
    assert evidence in held(api, live, corrupt(ENERGY.days(0, 61)))


@pytest.mark.parametrize(
    ("corrupt", "evidence"),
    [
        (Y * 100, "'y' seems to be in another unit"),
        (Y * 0, "'y' is 0 in 100% of the 24 new rows"),
        (pl.lit(None).alias("temperature"), "'temperature' is blank in 100% of the 24 new rows"),
        (pl.col("wind") * 1000, "'wind' seems to be in another unit"),
    ],
)
def test_one_corrupt_night_is_held_though_it_is_appended_to_many_good_ones(api, live, corrupt, evidence):
    assert evidence in held(api, live, ENERGY.days(60, 61).with_columns(corrupt), append=True)


def test_an_imported_version_is_guarded_by_the_sample_that_it_keeps(api, live, name):
    succeeded(api.post(f"/models/{name}/import", content=api.get(f"/models/{live}/export").content), 201)
    assert "another unit" in held(api, name, ENERGY.days(0, 61).with_columns(Y * 100))
    assert "'time' ends at" in held(api, name, ENERGY.days(0, 30))
    assert train(api, name, csv(ENERGY.days(0, 61)), **LINEAR)["aliases"] == ["live"]


def test_undated_rows_are_judged_with_or_without_any_in_common(api, name):
    train(api, name, csv(HOUSES.frame), **LINEAR)
    swapped = HOUSES.frame.with_columns(area=pl.col("age").fill_null(45) + 50, age=pl.col("area") - 50)
    assert "'area' has other values" in held(api, name, swapped)
    fresh = houses(62, seed=1).frame
    assert "'y' no longer follows the features" in held(api, name, fresh.with_columns(Y.shuffle(0)))
    assert "'area' seems to be in another unit" in held(api, name, fresh.with_columns(pl.col("area") * 2.2))
    assert train(api, name, csv(fresh.with_columns(Y * 1.3)), **LINEAR)["aliases"] == ["live"]


def test_what_the_user_asks_for_goes_live(api, name):
    train(api, name, csv(HOUSES.frame), **LINEAR)
    in_cents = HOUSES.frame.with_columns(Y * 100)
    for frame, fields in [
        (HOUSES.frame, {"algorithm": "tree", "params": {"max_depth": 1}}),
        (HOUSES.frame, {"exclude": "area"}),
        (in_cents, {"exclude": "area", "promote": "if_compatible"}),
    ]:
        assert train(api, name, csv(frame), **LINEAR | fields)["aliases"] == ["live"]


def test_a_new_relation_that_the_new_version_learns_goes_live(api, name):
    first, second = np.random.default_rng(0).uniform(1, 2, (2, 2, 200))
    train(api, name, {"a": first[0], "b": first[1], "y": first[0] + first[1] / 9}, **LINEAR)
    table = {"a": second[0], "b": second[1], "y": second[1] + second[0] / 9}
    assert train(api, name, table, **LINEAR)["aliases"] == ["live"]


def test_one_bad_night_does_not_cost_a_minor_feature(api, name):
    x = np.arange(100.0)
    table = {"x": x, "wind": x % 7, "sky": ["clear", "wet"] * 50, "y": x + np.sin(x)}
    features = train(api, name, table, **LINEAR)["features"]
    assert "'wind' is absent" in held(api, name, pl.DataFrame(table).drop("wind"))
    garbled = pl.DataFrame(table).with_columns(wind=pl.format("error {}", "x"))
    assert "'wind' has no usable value" in held(api, name, garbled)
    for night in (table | {"sky": [None] * 100}, table):
        version = train(api, name, night, **LINEAR)
        assert (version["features"], version["aliases"]) == (features, ["live"])
    del table["wind"]
    assert train(api, name, table, features=["x", "sky"], **LINEAR)["aliases"] == ["live"]


def test_a_column_that_is_constant_on_some_nights_does_not_change_the_features(api, name):
    x = np.arange(100.0)
    rare = (x == 50).astype(float)
    first = train(api, name, {"x": x, "snow": rare, "strike": 0 * x, "y": x + np.sin(x)}, **LINEAR)
    for snow in (0 * x, [None] * 100, rare):
        again = train(api, name, {"x": x, "snow": snow, "strike": rare, "y": x + np.sin(x)}, **LINEAR)
        assert (again["features"], again["aliases"]) == (first["features"], ["live"])
        assert "strike" in [note["column"] for note in again["notes"]]
