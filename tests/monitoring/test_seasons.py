"""Drift on seasonal rows: a clean week raises no alarm, and a broken one does."""

from functools import cache, partial

import numpy as np
import polars as pl
import pytest

from ordinate.model.features import source_matrix
from ordinate.monitoring.drift import DriftReference
from tests.support.businesses import as_table, energy, kiosk, shops
from tests.support.calls import predict, succeeded, train
from tests.support.fitted import fit
from tests.support.server import eventually

TEMPERATURE = pl.col("temperature")
reference_of = cache(DriftReference)


def drifted_in(model, rows):
    source, counts = source_matrix(as_table(rows), model.features), model.reference_bins.new_counts()
    model.screen(source, model.predict(source), counts)
    names = np.array([feature.name for feature in model.features] + model.targets)
    return set(names[reference_of(model).measure(counts).drifted])


@pytest.mark.parametrize("make", [energy, shops])
def test_half_a_year_of_weeks(make):
    business = make(730 + 182, seed=1)
    model = fit(as_table(business.days(0, 730)), algorithm="linear", params={}, folds=0)
    weeks = [business.days(first, first + 7) for first in range(730, 730 + 182, 7)]
    drifted = partial(drifted_in, model)
    assert sum(bool(drifted(week)) for week in weeks) <= len(weeks) / 10
    busy_days = [pl.concat([week.head(24)] * 200) for week in weeks]
    assert sum("temperature" in drifted(rows) for rows in busy_days) <= len(weeks) / 10
    measured = pl.col(business.measured)
    for change in (TEMPERATURE * 1.8 + 32, TEMPERATURE * None, measured * 3.6, measured / 1000):
        assert all(change.meta.output_name() in drifted(week.with_columns(change)) for week in weeks)


def test_a_daily_reading_in_a_larger_unit_shows_in_its_spread_or_its_season():
    business = shops(730 + 182, seed=1)
    model = fit(as_table(business.days(0, 730)), algorithm="linear", params={}, folds=0)

    def is_found(first, length):
        rows = business.days(first, first + length).with_columns(TEMPERATURE / 10)
        return "temperature" in drifted_in(model, rows)

    def spread(first):
        return business.days(first, first + 7)["temperature"].std()

    # In winter, a tenth of a changeable week can be much like a calm one.
    calmest = min(map(spread, range(730 - 6)))
    plain = [first for first in range(730, 905, 7) if first >= 821 or spread(first) / 10 < calmest / 2.5]
    assert len(plain) > 18
    assert all(is_found(first, 7) for first in plain)
    assert all(is_found(first, 3) for first in range(895, 909, 3))


def test_a_unit_that_looks_like_another_season_shows_beside_a_related_column():
    business = energy(240 + 28)
    noise = np.random.default_rng(0).normal(0, 1, len(business.day))
    frame = business.frame.with_columns(dew_point=TEMPERATURE - 6 + noise)
    model = fit(as_table(frame.head(240 * 24)), algorithm="linear", params={}, folds=0)
    for week in frame.slice(240 * 24).iter_slices(7 * 24):
        assert drifted_in(model, week) == set()
        assert drifted_in(model, week.with_columns(TEMPERATURE / 1.8)) - {"y"} == {"temperature"}


def test_the_date_and_the_year_may_count_on_for_as_long_again():
    business = kiosk(1700)
    frame = business.frame.with_columns(year=pl.col("date").dt.year().cast(pl.Float64))
    model = fit(as_table(frame.head(730)), algorithm="linear", params={}, folds=0)
    assert drifted_in(model, frame.slice(1000, 30)) == set()
    assert {"date", "year"} <= drifted_in(model, frame.slice(1600, 30))


def test_the_report_says_how_a_column_differs(api, name):
    business = energy(372)
    train(api, name, business.days(0, 365).write_csv().encode(), target="y", algorithm="linear", params={})
    week = business.days(365, 372)
    predict(api, name, week.with_columns(pl.col("wind") * 1000).write_csv().encode())
    eventually(lambda: api.get(f"/models/{name}/drift").json()["row_count"])
    drift = succeeded(api.get(f"/models/{name}/drift"))
    columns = {column["name"]: column for column in drift["features"]}
    assert [key for key, column in columns.items() if column["verdict"] == "drifted"] == ["wind"]
    assert columns["wind"]["description"].startswith("'wind' is higher: it is above")
    assert "seasons" in columns["temperature"]["description"]
    assert drift["predictions"][0]["description"].startswith("The prediction of 'y' is higher")
    assert columns["tariff"]["bins"] == [
        {
            "label": repr(level),
            "training_share": pytest.approx((business.days(0, 365)["tariff"] == level).mean()),
            "recent_share": pytest.approx((week["tariff"] == level).mean()),
        }
        for level in business.days(0, 365)["tariff"]
        .value_counts()
        .sort("count", "tariff", descending=[True, False])["tariff"]
    ]
    for column in columns.values():
        for side in ("training_share", "recent_share"):
            assert sum(entry[side] for entry in column["bins"]) == pytest.approx(1)
