"""Drift raises no false alarm, and finds a real change."""

import numpy as np
import pytest
from scipy.stats import chi2

from ordinate.monitoring.drift_report import measure_drift
from tests.support.fitted import algorithm_of, days, fit, source_of

FLEXIBLE = [
    {"algorithm": "linear"},
    {"algorithm": "svr", "params": {"C": 100, "gamma": 1}},
    {"algorithm": "tree", "params": {}},
]


def customers(rows, seed):
    """Smooth, skewed, nearly constant and often blank numbers; a small and a long-tailed category."""
    random = np.random.default_rng(seed)
    age, income = random.normal(40, 10, rows), random.lognormal(0, 1, rows)
    return {
        "age": age,
        "income": income,
        "active": (random.random(rows) < 0.95).astype(float),
        "visits": [None if random.random() < 0.2 else count for count in random.poisson(2, rows).tolist()],
        "region": random.choice(["north", "south", "east", "isle"], rows, p=[0.5, 0.3, 0.195, 0.005]),
        "town": [f"t{number}" for number in random.zipf(1.5, rows)],
        "y": age / 10 + np.log(income) + random.normal(size=rows),
    }


FEATURES = [name for name in customers(1, 0) if name != "y"]


@pytest.fixture(scope="module")
def model():
    return fit(customers(2000, 0), features=FEATURES, algorithm="linear")


def drift_of(model, *batches):
    counts = model.reference_bins.new_counts()
    for source in batches:
        model.screen(source, model.predict(source), counts)
    return measure_drift(model, counts)


def drifted(drift):
    return {column.name for column in drift.features + drift.predictions if column.verdict == "drifted"}


@pytest.mark.parametrize("fields", FLEXIBLE, ids=algorithm_of)
@pytest.mark.parametrize("training_rows", [100, 1000])
def test_no_alarm_on_100_samples_of_the_training_distribution(fields, training_rows):
    model = fit(customers(training_rows, 0), features=FEATURES, **fields)
    samples = np.split(source_of(model, customers(50_000, 1)), 100)
    assert {drift_of(model, sample).verdict for sample in samples} == {"stable"}


def test_a_shift_of_one_standard_deviation_is_found_in_the_column_and_the_prediction(model):
    for seed in range(1, 11):
        rows = customers(500, seed)
        drift = drift_of(model, source_of(model, rows | {"age": rows["age"] + 10}))
        assert (drift.verdict, drifted(drift)) == ("drifted", {"age", "y"})


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("active", [0, 1]),
        ("visits", [None]),
        ("region", ["north", "south", "abroad"]),
        ("town", ["t5", "t9"]),
    ],
)
def test_other_changes_are_found(model, column, values):
    rows = customers(600, 1) | {column: values * (600 // len(values))}
    assert drifted(drift_of(model, source_of(model, rows))) - {"y"} == {column}


def test_psi_and_its_threshold_are_the_textbooks():
    x = np.arange(1000.0)
    model, recent = fit({"x": x, "y": x}, algorithm="linear"), np.random.default_rng(0).uniform(50, 999, 400)
    shares = np.histogram(recent, [0, *range(99, 900, 100), 1000])[0] / 400
    (column,) = drift_of(model, recent[:, None]).features
    assert column.psi == pytest.approx(((shares - 0.1) * np.log(shares / 0.1)).sum())
    assert column.threshold == pytest.approx(chi2.isf(1e-4 / 2, 9) * (1 / 1000 + 1 / 400))


def test_missing_and_unseen_shares(model):
    rows = customers(400, 1) | {"region": ["north", None, "abroad", "abroad"] * 100}
    region = drift_of(model, source_of(model, rows)).features[FEATURES.index("region")]
    assert (region.missing_share, region.unseen_share, region.training_missing_share) == (0.25, 0.5, 0)


@pytest.mark.parametrize("rows", [0, 29])
def test_few_rows_get_no_verdict(model, rows):
    drift = drift_of(model, source_of(model, customers(30, 1))[:rows] + 1000)
    assert {drift.verdict, *(column.verdict for column in drift.features)} == {"too_few_rows"}


def test_a_sampled_batch_keeps_its_weight_and_its_total(model):
    source = source_of(model, customers(20_000, 1))
    blank = source[:500].copy()
    blank[:, 0] = np.nan
    drift = drift_of(model, source[1:], blank)
    assert drift.row_count == 20_499
    assert drift.features[0].missing_share == pytest.approx(500 / 20_499)


def test_sampling_does_not_keep_step_with_periodic_rows():
    hour = np.arange(64_000.0) % 32
    model = fit({"hour": hour[:3200], "y": hour[:3200]}, algorithm="linear")
    assert drift_of(model, hour[:, None].copy()).verdict == "stable"


def test_later_dates_are_no_drift_until_they_are_far_beyond_training():
    model = fit({"day": days(range(200)), "y": np.arange(200) % 7}, algorithm="linear")
    soon, late = (drift_of(model, source_of(model, {"day": days(range(at, at + 60))})) for at in (200, 400))
    assert (soon.features[0].verdict, late.features[0].verdict) == ("stable", "drifted")
