"""Blanks, levels and dates, as a user meets them."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import TargetEncoder
from statsmodels.api import MixedLM

from ordinate.model.encoding.encoder import Encoder
from ordinate.model.encoding.learning import Scheme, TermChoices, learn_encoder
from ordinate.model.encoding.target_means import target_means
from ordinate.model.features import Feature
from ordinate.tables.columns import Column
from tests.support.calls import predict, succeeded, train
from tests.support.fitted import EVERY_ALGORITHM, algorithm_of, days, shops

LINEAR = {"target": "y", "algorithm": "linear"}
INDEX = np.arange(100.0)


def predictions(api, name, table):
    return predict(api, name, table)["predictions"]


def terms(api, name):
    summary = succeeded(api.get(f"/models/{name}/summary"))
    return [coefficient["term"] for coefficient in summary["targets"][0]["coefficients"]]


def note(version, code):
    (found,) = [entry for entry in version["notes"] if entry["code"] == code]
    return found


def test_blanks_are_filled_and_marked_as_scikit_learn_does(api, name):
    table = {column: shops()[column] for column in ("size", "staff", "y")}
    version = train(api, name, table, **LINEAR)
    numbers = np.array([table["size"], table["staff"]], dtype=float).T
    X = SimpleImputer(strategy="median", add_indicator=True).fit_transform(numbers)
    assert predictions(api, name, table) == pytest.approx(LinearRegression().fit(X, table["y"]).predict(X))
    assert note(version, "blanks_filled")["column"] == "staff"


@pytest.mark.parametrize(
    "fields", [*EVERY_ALGORITHM[:2], {"algorithm": "tree", "params": {}}], ids=algorithm_of
)
def test_a_null_gives_a_central_value_though_training_had_none(api, name, fields):
    train(api, name, {"x": INDEX, "y": INDEX}, target="y", **fields)
    assert predictions(api, name, [{"x": None}]) == pytest.approx([49.5], abs=3)


def test_an_outlier_does_not_move_the_fill(api, name):
    train(api, name, {"x": [*INDEX, 1e12], "y": [*INDEX, 100]}, target="y", algorithm="tree", params={})
    assert predictions(api, name, [{"x": None}]) == [50]


def test_a_null_category_is_what_a_blank_was_in_training(api, name):
    train(api, name, {"garage": ["one", "two", None] * 10, "y": [10, 20, 70] * 10}, **LINEAR)
    assert predictions(api, name, [{"garage": None}]) == pytest.approx([70])


@pytest.mark.parametrize("level", ["east", None])
def test_an_unknown_level_is_the_average_one(api, name, level):
    train(api, name, {"region": ["north"] * 30 + ["south"] * 10, "y": [10] * 30 + [50] * 10}, **LINEAR)
    assert predictions(api, name, [{"region": level}]) == pytest.approx([20])


def test_levels_match_whatever_their_case_spaces_or_form(api, name):
    train(api, name, {"town": ["Orléans", "Paris"] * 10, "y": [1, 2] * 10}, **LINEAR)
    reply = predict(api, name, {"town": [" ORLE\u0301ANS ", "paris"]})
    assert (reply["predictions"], reply["warnings"]) == (pytest.approx([1, 2]), [])


@pytest.mark.parametrize("algorithm", ["linear", "svr"])
def test_every_one_of_many_levels_keeps_its_effect(api, name, algorithm):
    random = np.random.default_rng(0)
    shop, x, effects = np.repeat(np.arange(150), 5), random.normal(size=750), random.normal(0, 10, 150)
    table = {"shop": [f"s{number}" for number in shop], "x": x, "y": 100 + effects[shop] + 9 * x}
    version = train(api, name, table, target="y", features=["shop", "x"], algorithm=algorithm)
    assert version["metrics"]["validation"]["y"]["r2"] > 0.95
    rows = {"shop": ["s7", "s149", "new"], "x": [0, 0, 0]}
    assert predictions(api, name, rows) == pytest.approx(
        [*(100 + effects[[7, 149]]), table["y"].mean()], abs=1.5
    )


def encoded(columns, y, scheme, weights=None):
    features = [Feature(Column(name, "datetime" if name == "t" else "number")) for name in columns]
    source = np.column_stack(list(columns.values())).astype(float)
    return learn_encoder(features, source, y[:, None], weights, TermChoices(), scheme)


def by_term(encoder, *columns):
    X = encoder.encode(np.column_stack(columns).astype(float))
    return {term.name: values for term, values in zip(encoder.terms, X.T, strict=True)}


def test_a_target_mean_is_shrunk_as_a_random_effect_is():
    random = np.random.default_rng(0)
    levels = np.repeat(np.arange(80), 4)
    y = random.normal(size=80)[levels] + random.normal(size=320)
    means = target_means([levels], np.empty((320, 0)), y, None, seed=0)
    mixed = MixedLM(y, np.ones(320), levels).fit(reml=False)
    smoothing = mixed.scale / np.asarray(mixed.cov_re).item()
    expected = TargetEncoder(smooth=smoothing).fit(levels[:, None], y).encodings_[0]
    assert means.by_level[0] == pytest.approx(expected, abs=0.02)


def test_a_code_gets_a_mean_that_does_not_give_away_its_own_row_and_a_measurement_none():
    random = np.random.default_rng(0)
    code, size, noise = np.arange(2000) // 2, random.integers(0, 50, 2000), random.normal(size=2000)
    y = random.normal(size=1000)[code] + size + noise
    encoder, X = encoded({"code": code, "size": size}, y, Scheme(codes=True))
    assert [term.name for term in encoder.terms] == ["code", "code (target mean)", "size"]
    assert abs(np.corrcoef(X[:, 1], noise)[0, 1]) < 0.1
    means = by_term(encoder, [0, 999, -1, 0.5, 1000], np.zeros(5))["code (target mean)"]
    assert np.isclose(means, y.mean()).tolist() == [False, False, True, True, True]


def test_a_skewed_number_is_logged_or_clipped_for_any_input():
    x = np.random.default_rng(0).lognormal(size=500)
    logged, clipped = (
        encoded({"x": x}, x, scheme)[0] for scheme in (Scheme(skewed="log"), Scheme(clip=True))
    )
    assert by_term(logged, x)["log(x)"] == pytest.approx(np.log(x))
    union, columns = Encoder.union([logged, clipped, logged])
    assert [places.tolist() for places in columns] == [[0], [1], [0]]
    X = union.encode(np.array([[-1e308], [0], [np.nan], [1e308]]))
    assert np.isfinite(X).all()
    assert X[-1, 1] == pytest.approx(x.max() + np.ptp(x) / 4)


def test_calendar_positions_are_the_calendars():
    times = pd.date_range("1890-01-01", "2110-01-01", freq="173h", unit="s")
    seconds = times.astype(np.int64).to_numpy()
    found = by_term(encoded({"t": seconds}, seconds * 1.0, Scheme(calendar=True))[0], seconds)
    day_of_year = times.day_of_year - (times.is_leap_year & (times.month > 2))
    expected = {
        "hour": times.hour,
        "weekday": times.day_of_week + 1,
        "month": times.month,
        "day of year": day_of_year,
    }
    for label, values in expected.items():
        assert found[f"t ({label})"].tolist() == values.tolist()


def test_a_whole_weight_fills_blanks_and_picks_the_reference_as_copies_do(api, name):
    table = pd.DataFrame(shops(60)).drop(columns=["z", "opened"])
    table["n"] = np.where(table["region"] == "south", 3, 1)
    train(api, name, table.to_csv(index=False).encode(), weight="n", **LINEAR)
    copies = table.loc[table.index.repeat(table["n"])].to_csv(index=False).encode()
    train(api, f"{name}-copies", copies, exclude="n", **LINEAR)
    rows = [{"size": None, "staff": None, "region": "new"}]
    assert predictions(api, name, rows) == pytest.approx(predictions(api, f"{name}-copies", rows))
    assert terms(api, name) == terms(api, f"{name}-copies")


def test_a_date_teaches_its_trend_and_seasons(api, name):
    def sales(day):
        return 100 + 0.1 * day + 20 * np.sin(2 * np.pi * day / 365.2425) + 5 * np.cos(2 * np.pi * day / 7)

    past, future = np.arange(800), np.arange(800, 1000)
    version = train(api, name, {"day": days(past), "y": sales(past)}, **LINEAR)
    assert predictions(api, name, {"day": days(future)}) == pytest.approx(sales(future), abs=1e-4)
    assert "week, year" in note(version, "date_expanded")["message"]


def hours(offsets):
    return [(datetime(2024, 1, 1) + timedelta(hours=int(offset))).isoformat() for offset in offsets]


@pytest.mark.parametrize(
    ("times", "cycles"),
    [
        pytest.param(days(range(90)), {"week"}, id="three months of days"),
        pytest.param(days(range(0, 1000, 7)), {"year"}, id="Wednesdays"),
        pytest.param(
            [f"{y}-{m:02}-01" for y in range(2020, 2024) for m in range(1, 13)], {"year"}, id="months"
        ),
        pytest.param([f"{year}-01-01" for year in range(1980, 2020)], set(), id="years"),
        pytest.param(hours(range(72)), {"day"}, id="three days of hours"),
    ],
)
def test_only_cycles_that_vary_and_are_covered_are_used(api, name, times, cycles):
    train(api, name, {"t": times, "y": np.random.default_rng(0).normal(size=len(times))}, **LINEAR)
    found = {cycle for cycle in ("day", "week", "year") for term in terms(api, name) if f"{cycle} " in term}
    assert found == cycles


def test_office_hours_do_not_swing_wildly_at_night(api, name):
    office = [24 * day + hour for day in range(5) for hour in range(9, 15)]
    train(api, name, {"t": hours(office), "y": np.random.default_rng(0).normal(size=len(office))}, **LINEAR)
    assert np.abs(predictions(api, name, {"t": hours(range(120))})).max() < 3


@pytest.mark.parametrize("fields", EVERY_ALGORITHM, ids=algorithm_of)
def test_the_order_of_columns_cannot_change_a_model(api, name, fields):
    table = shops()
    train(api, name, table, target="y", **fields)
    train(api, name, dict(reversed(table.items())), target="y", **fields)
    assert predictions(api, f"{name}@1", shops(seed=1)) == predictions(api, f"{name}@2", shops(seed=1))
