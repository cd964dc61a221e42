"""One slipped cell does not spoil a model unnoticed, and a heavy tail is no slip."""

import numpy as np
import pytest

from tests.support.calls import predict, train
from tests.support.fitted import fit, note_codes

CHOOSING = {"target": "y", "algorithm": ["linear", "tree"]}


def plane(column=None, times=1000):
    """As CSV, with one cell of row 40 slipped."""
    random = np.random.default_rng(0)
    table = dict(zip("ab", random.uniform(1, 10, (2, 120)), strict=True))
    table["y"] = 5 * table["a"] + 2 * table["b"] + random.normal(size=120)
    if column:
        table[column][40] *= times
    return "\n".join(
        ["a,b,y", *(f"{a:.3f},{b:.3f},{y:.3f}" for a, b, y in zip(*table.values(), strict=True))]
    )


@pytest.mark.parametrize(("column", "times"), [("y", 1000), ("a", 1000), ("y", -100)])
def test_a_search_comes_out_as_if_the_row_were_not_there(api, name, column, times):
    lines = plane().splitlines()
    clean = train(api, f"{name}-clean", "\n".join(lines[:41] + lines[42:]).encode(), **CHOOSING)
    version = train(api, name, plane(column, times).encode(), **CHOOSING)
    assert (version["row_count"], version["metrics"]) == (119, clean["metrics"])
    (note,) = [note for note in version["notes"] if note["code"] == "slipped_cell"]
    assert note["column"] == column
    assert "row 40 (line 42)" in note["message"]


def test_a_named_algorithm_keeps_the_row_but_not_its_range(api, name):
    version = train(api, name, plane("a").encode(), target="y", algorithm="linear")
    assert (version["row_count"], "slipped_cell" in note_codes(version)) == (120, True)
    warnings = predict(api, name, [{"a": 500, "b": 5}])["warnings"]
    assert [(warning["code"], warning["column"]) for warning in warnings] == [("out_of_range", "a")]


def has_slip(table):
    return any(note.code == "slipped_cell" for note in fit(table, algorithm="linear", folds=0).card.notes)


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.pareto(1.1, 500),
        lambda random: random.lognormal(8, 2.5, 60),
        lambda random: random.lognormal(7, 1.5, 500) * (random.random(500) < 0.1),
        lambda random: random.standard_cauchy(300),
        lambda random: random.poisson(0.2, 500),
    ],
    ids=["Pareto", "lognormal", "mostly zero", "Cauchy", "counts"],
)
def test_a_heavy_tail_is_kept_whole(draw):
    """By chance, about one such column in 200 has a gap that only a slip would explain."""
    columns = (draw(np.random.default_rng(seed)) for seed in range(20))
    assert sum(has_slip({"x": np.arange(len(y)) % 7, "y": y}) for y in columns) <= 1


def test_a_row_that_is_large_throughout_is_no_slip():
    people = np.append(np.random.default_rng(0).uniform(1, 10, 99), 9000)
    assert not has_slip({"people": people, "y": 3 * people + np.arange(100) % 3})
