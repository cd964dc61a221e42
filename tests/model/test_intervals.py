"""Prediction intervals hold as often as they say, and are wider where errors are larger."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from ordinate.monitoring.evaluation import assess
from ordinate.schemas.tables import ReadOptions
from ordinate.settings import Limits
from ordinate.tables.read import read_table
from tests.support.calls import post_table, predict, refused, train
from tests.support.fitted import coverage, fit, shops

RIDGE = {"algorithm": "linear", "params": {"alpha": 1e-3}}
TREE = {"algorithm": "tree", "params": {"min_samples_leaf": 10}}


def bounds(api, name, table, level=0.9):
    reply = predict(api, name, table, interval=level)
    return np.array(reply["lower"]), np.array(reply["upper"])


def noisy(seed, noise):
    random = np.random.default_rng(seed)
    x, other = random.uniform(0, 1, (2, 3000))
    return {"x": x, "other": other, "y": 10 * x + noise(x, other) * random.normal(size=3000)}


@pytest.mark.parametrize("driver", ["x", "other"])
def test_it_holds_where_errors_are_small_and_where_they_are_large(api, name, driver):
    def noise(x, other):
        return 0.2 + 2 * (x if driver == "x" else other)

    train(api, name, noisy(0, noise), target="y", **RIDGE)
    new = noisy(1, noise)
    lower, upper = bounds(api, name, new)
    held, calm, wild = (lower <= new["y"]) & (new["y"] <= upper), new[driver] < 0.25, new[driver] > 0.75
    assert [held[calm].mean(), held[wild].mean()] == pytest.approx([0.9, 0.9], abs=0.04)
    assert (upper - lower)[wild].mean() > 3 * (upper - lower)[calm].mean()


@pytest.mark.parametrize(("level", "deviate"), [(0.5, 0.674), (0.9, 1.645), (0.99, 2.576)])
def test_even_normal_errors_give_the_normal_quantile(api, name, level, deviate):
    table = noisy(0, lambda x, other: 1)
    train(api, name, table, target="y", **RIDGE)
    lower, upper = bounds(api, name, table, level)
    assert (upper - lower) / 2 == pytest.approx(deviate, rel=0.07)


def test_each_tail_of_a_skewed_target_misses_equally(api, name):
    def claims(seed, rows):
        random = np.random.default_rng(seed)
        x = random.uniform(1, 5, rows)
        return {"x": x, "y": x * random.lognormal(0, 1, rows)}

    train(api, name, claims(0, 2000), target="y", **RIDGE)
    new = claims(1, 5000)
    lower, upper = bounds(api, name, new)
    assert [(new["y"] < lower).mean(), (new["y"] > upper).mean()] == pytest.approx([0.05, 0.05], abs=0.015)


def test_least_squares_is_conformal_where_errors_differ_in_size(api, name):
    def fan(x, other):
        return 0.1 + 3 * x

    train(
        api, name, {key: cells[:400] for key, cells in noisy(0, fan).items()}, target="y", algorithm="linear"
    )
    new = noisy(1, fan)
    fifths = np.split(coverage(api, name, new)[np.argsort(new["x"])], 5)
    assert min(fifth.mean() for fifth in fifths) >= 0.85


def test_least_squares_keeps_students_t_where_they_do_not(api, name):
    table = {key: cells[:100] for key, cells in noisy(0, lambda x, other: 3).items()}
    train(api, name, table, target="y", algorithm="linear")
    X = sm.add_constant(np.column_stack([table["x"], table["other"]]))
    expected = sm.OLS(table["y"], X).fit().get_prediction().conf_int(obs=True, alpha=0.1)
    assert np.column_stack(bounds(api, name, table)) == pytest.approx(expected)


def test_the_interval_of_a_log_target_grows_in_proportion(api, name):
    x, noise = np.random.default_rng(0).uniform([[0], [-0.1]], [[1], [0.1]], (2, 50))
    train(api, name, {"x": x, "y": np.exp(x + noise)}, target="y", transforms={"y": "log"}, **RIDGE)
    lower, upper = bounds(api, name, {"x": [0.5, 6]})
    assert upper / lower == pytest.approx([np.exp(0.18)] * 2, rel=0.04)


def test_exact_zeros_do_not_narrow_the_interval_of_other_rows(api, name):
    def sales(seed, rows):
        random = np.random.default_rng(seed)
        x = random.uniform(0, 10, rows)
        return {"x": x, "y": np.maximum(0, 6 * (x - 6) + random.normal(0, 3, rows))}

    train(api, name, sales(0, 300), target="y", **TREE)
    new = sales(1, 2000)
    assert coverage(api, name, new)[new["x"] > 6].mean() >= 0.84


def related(seed, blank_share=0.0):
    """Six correlated numbers and a category, all of which matter."""
    random = np.random.default_rng(seed)
    X, kind = random.normal(size=(6, 1500)) + random.normal(size=1500), random.integers(0, 5, 1500)
    y = X.sum(axis=0) + 4 * kind + random.normal(size=1500)
    cells = np.where(random.random(X.shape) < blank_share, None, X)
    return dict(zip("abcdef", cells, strict=True)) | {"kind": np.array(list("vwxyz"))[kind], "y": y}


@pytest.mark.parametrize("blank_share", [0, 0.05])
@pytest.mark.parametrize("fields", [{"algorithm": "linear"}, RIDGE, TREE], ids=["Student", "ridge", "tree"])
def test_less_knowledge_widens_it(api, name, fields, blank_share):
    train(api, name, related(0, blank_share), target="y", **fields)
    new = related(1)
    widths = []
    for unknown in ({}, {"a": None}, dict.fromkeys("abcde"), dict.fromkeys("abcdef") | {"kind": "new"}):
        table = new | {column: [value] * 1500 for column, value in unknown.items()}
        assert coverage(api, name, table).mean() >= 0.83
        widths.append(-np.subtract(*bounds(api, name, table)).mean())
    assert widths == sorted(widths)
    assert widths[-1] < 4 * new["y"].std()


def test_what_a_blank_adds_grows_with_a_target_that_multiplies(api, name):
    def prices(seed):
        a, b, noise = np.random.default_rng(seed).normal(size=(3, 2000))
        return {"a": a, "b": b, "y": np.exp(5 + 0.6 * a + 0.5 * b + 0.2 * noise)}

    train(api, name, prices(0), target="y", algorithm="linear", transforms={"y": "log"})
    new = prices(1)
    held = coverage(api, name, new | {"b": [None] * 2000})[new["a"].argsort()]
    assert [fifth.mean() for fifth in np.split(held, 5)] == pytest.approx([0.9] * 5, abs=0.06)


def test_few_rows_still_give_wider_intervals_at_higher_levels(api, name):
    train(api, name, shops(12), target=["y", "z"], features=["size"], **RIDGE)
    uppers = [bounds(api, name, [{"size": 50}], level)[1] for level in (0.5, 0.9, 0.99, 1 - 1e-16)]
    assert uppers[0].shape == (1, 2)
    assert (np.diff(uppers, axis=0) > 0).all()


def test_a_model_that_was_not_validated_says_why_it_has_none(api, name):
    train(api, name, shops(), target="y", folds=0, **TREE)
    problem = refused(post_table(api, f"/models/{name}/predict", shops(1), interval=0.9), 422, "no_interval")
    assert "`folds`" in problem["detail"]


@pytest.mark.parametrize("fields", [{"algorithm": "linear"}, TREE], ids=["Student", "conformal"])
@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("abalone.csv", -1),
        ("Concrete_Data.csv", -1),
        ("diamonds.csv", "price"),
        ("housing.csv", "median_house_value"),
        ("SeoulBikeData.csv", "Rented Bike Count"),
        ("winequality-red.csv", "quality"),
    ],
)
def test_a_90_percent_interval_covers_held_out_rows_of_real_files(reference_data, file, target, fields):
    table = read_table((reference_data / "real" / file).read_bytes(), ReadOptions(), Limits())
    target = table.columns[target].name if target == -1 else target
    held = []
    for seed in range(10):
        rows = np.random.default_rng(seed).permutation(table.row_count)[:10_000]
        test, training = (
            replace(table, frame=table.frame[part]) for part in np.split(rows, [len(rows) // 5])
        )
        held.append(assess(fit(training, target, **fields), test, None).coverage[target])
    assert 0.87 <= np.mean(held) <= 0.95
