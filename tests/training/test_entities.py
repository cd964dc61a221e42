"""Rows that repeat an entity or follow a date are scored on what a new row will be like."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from tests.support.calls import train
from tests.support.fitted import coverage, days, fit, note_codes

TREE = {"target": "y", "algorithm": "tree", "params": {"min_samples_leaf": 2}}
LINEAR = {"target": "y", "algorithm": "linear"}


def visits(people, seed, each=8, digits=1):
    """Each person has a level of their own, which their age and height do not explain."""
    random = np.random.default_rng(seed)
    person, visit = np.divmod(random.permutation(people * each), each)
    levels = random.permutation(norm.ppf((np.arange(people) + 0.5) / people, 100, 10))
    return {
        "patient": np.char.add(f"P{seed}-", person.astype(str)),
        "age": random.uniform(20, 80, people).round(digits)[person],
        "height": random.normal(170, 10, people).round(digits)[person],
        "visit": visit,
        "y": levels[person] + 0.3 * visit + random.normal(size=len(visit)),
    }


def without(table, column):
    return {name: cells for name, cells in table.items() if name != column}


def r2(metrics):
    return metrics["validation"]["y"]["r2"]


@pytest.mark.parametrize(
    ("people", "each", "digits", "fields"),
    [(40, 8, 1, {"target": "y"}), (150, 3, 0, TREE), (1500, 4, 0, TREE), (40, 8, 1, LINEAR)],
)
def test_entities_that_only_their_measurements_identify_are_held_out(api, name, people, each, digits, fields):
    version = train(api, name, without(visits(people, 0, each, digits), "patient"), **fields)
    assert version["metrics"]["method"] == "5-fold by group"
    assert r2(version["metrics"]) < 0.3
    (note,) = [note for note in version["notes"] if note["code"] == "repeated_entities"]
    assert "'age'" in note["message"]
    assert "'height'" in note["message"]
    assert coverage(api, name, visits(200, 1, each, digits)).mean() > 0.8


def test_entities_whose_attributes_all_have_few_values_are_held_out(api, name):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(80), random.integers(2, 12, 80))
    counts = {"decade": 6, "sex": 2, "region": 5, "plan": 3, "children": 4}
    table = {column: random.integers(0, count, 80)[person] for column, count in counts.items()}
    table["dose"] = random.uniform(0, 5, len(person))
    table["y"] = table["dose"] + random.normal(0, 3, 80)[person] + random.normal(0, 0.5, len(person))
    metrics = train(api, name, table, **TREE)["metrics"]
    assert (metrics["method"], r2(metrics) < 0.3) == ("5-fold by group", True)


def test_an_id_that_is_no_feature_finds_entities_whose_measurements_vary(api, name):
    table = visits(60, 0)
    for column in ("age", "height"):
        table[column] = table[column] + np.random.default_rng(1).normal(0, 0.05, 480)
    assert train(api, name, table, exclude="patient", **TREE)["metrics"]["method"] == "5-fold by group"


def test_a_shuffled_split_that_was_asked_for_is_kept(api, name):
    metrics = train(api, name, without(visits(40, 0), "patient"), split="shuffle", **TREE)["metrics"]
    assert (metrics["method"], r2(metrics) > 0.8) == ("5-fold", True)
    assert [(other["method"], r2(other) < 0.3) for other in metrics["other_splits"]] == [
        ("5-fold by group", True)
    ]


@pytest.mark.parametrize("as_number", [False, True])
def test_an_entity_that_is_a_feature_has_both_scores_and_both_intervals(api, name, as_number):
    known, new = visits(40, 0, each=16), visits(200, 1)
    if as_number:
        for offset, table in enumerate((known, new)):
            table["patient"] = 1000 * offset + np.unique(table["patient"], return_inverse=True)[1]
    first, later = (
        {key: cells[rows] for key, cells in known.items()} for rows in np.split(np.arange(640), [440])
    )
    metrics = train(api, name, first, **TREE)["metrics"]
    (other,) = metrics["other_splits"]
    assert (metrics["method"], other["method"]) == ("5-fold", "5-fold by group")
    assert r2(metrics) > 0.85 > 0.3 > r2(other)
    assert 0.8 < coverage(api, name, later).mean() < 0.97
    assert coverage(api, name, new).mean() > 0.8


def test_a_designed_experiment_is_not_taken_for_entities(api, name):
    heat, pressure, _ = np.array(list(product(np.geomspace(1, 50, 12).round(2), range(6), range(3)))).T
    y = np.sin(heat) * pressure + np.random.default_rng(0).normal(0, 0.1, len(heat))
    version = train(api, name, {"heat": heat, "pressure": pressure, "y": y}, **TREE)
    assert (version["metrics"]["method"], version["metrics"]["other_splits"]) == ("5-fold", [])


def test_a_few_shapes_crossed_with_other_factors_are_an_experiment(api, name):
    shape, glazing, side = np.array(list(product(range(12), range(4), range(4)))).T
    wall, roof, loss = np.random.default_rng(0).uniform(1, 9, (3, 12)).round(2)[:, shape]
    table = {"wall": wall, "roof": roof, "glazing": glazing, "side": side, "y": loss + glazing + side / 9}
    assert train(api, name, table, **TREE)["metrics"]["method"] == "5-fold"


def test_repeats_that_the_features_explain_are_no_entities(api, name):
    table = without(visits(40, 0), "patient")
    table["y"] = table["age"] + table["visit"] + np.random.default_rng(0).normal(size=320)
    version = train(api, name, table, **LINEAR)
    assert version["metrics"]["method"] == "5-fold"
    assert "repeated_entities" not in note_codes(version)


def walk(count=600):
    return {"day": np.array(days(range(count))), "y": np.random.default_rng(3).normal(0.1, 1, count).cumsum()}


def test_a_dated_table_has_the_same_scores_in_any_order(api, name):
    order = np.random.default_rng(0).permutation(600)
    tables = walk(), {key: cells[order] for key, cells in walk().items()}
    first, second = (train(api, name, table, **TREE)["metrics"] for table in tables)
    assert r2(first) == pytest.approx(r2(second))
    assert r2(first["other_splits"][0]) == pytest.approx(r2(second["other_splits"][0]))


@pytest.mark.parametrize("split", ["auto", "shuffle"])
def test_a_later_date_gets_the_errors_of_later_rows(api, name, split):
    table, rows = walk(), np.arange(600)
    parts = (rows < 520) & (rows % 4 > 0), (rows < 520) & (rows % 4 == 0), rows >= 520
    past, between, later = ({key: cells[part] for key, cells in table.items()} for part in parts)
    train(api, name, past, split=split, **TREE)
    assert 0.82 < coverage(api, name, between).mean() < 0.98
    assert coverage(api, name, later).mean() > 0.8


@pytest.mark.parametrize(("column", "span"), [("birthDate", 3000), ("DOB", 3000), ("d1", 20_000)])
def test_a_date_of_birth_is_not_followed_even_when_sorted(api, name, column, span):
    offsets = -np.sort(np.random.default_rng(0).integers(0, span, 100))
    version = train(api, name, {column: days(offsets), "y": offsets}, **LINEAR)
    assert (version["metrics"]["method"], version["metrics"]["other_splits"]) == ("5-fold", [])
    assert "shuffled_dates" in note_codes(version)


def test_the_limits_of_r2_hold_the_true_value_nine_times_in_ten():
    held = []
    for seed in range(60):
        x, noise = np.random.default_rng(seed).normal(size=(2, 200))
        scores = fit({"x": x, "y": x + noise}, algorithm="linear").card.metrics.validation["y"]
        assert scores.r2_lower < scores.r2 < scores.r2_upper
        held.append(scores.r2_lower < 0.5 < scores.r2_upper)
    assert 0.8 <= np.mean(held) < 1
