"""Which rows and columns a training uses, and what it says about the rest."""

import numpy as np
import pytest

from tests.support.calls import post_train, train

ROWS = 100
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=ROWS).round(3)
BASE = {"x": X.tolist(), "y": (2 * X + RANDOM.normal(size=ROWS)).round(3).tolist()}
COUNTING = list(range(1, ROWS + 1))


def linear(api, name, table, **fields):
    return train(api, name, table, **{"target": "y", "algorithm": "linear", **fields})


def feature_names(version):
    return [feature["name"] for feature in version["features"]]


def noted(version, code):
    return [note for note in version["notes"] if note["code"] == code]


def test_rows_without_a_target_are_left_out_and_counted(api, name):
    version = linear(api, name, {**BASE, "y": [None] * 7 + BASE["y"][7:]})
    assert version["row_count"] == ROWS - 7
    assert "7 of 100" in noted(version, "missing_target")[0]["message"]


def test_useless_columns_are_left_out_and_named(api, name):
    useless = {
        "id": ("row_number", COUNTING),
        "OrderID": ("row_number", [7 * i + 1000 for i in COUNTING]),
        "rownames": ("row_number", COUNTING[::-1]),
        "code": ("identifier", [f"K-{i}" for i in COUNTING]),
        "remark": ("free_text", [f"the customer rang {i % 30} times about it" for i in COUNTING]),
        "year": ("constant_column", [2024] * ROWS),
        "country": ("constant_column", ["France"] * ROWS),
        "unused": ("empty_column", [None] * ROWS),
    }
    version = linear(api, name, BASE | {column: cells for column, (_, cells) in useless.items()})
    assert feature_names(version) == ["x"]
    reasons = {note["column"]: note["code"] for note in version["notes"]}
    assert reasons.items() >= {column: code for column, (code, _) in useless.items()}.items()


def test_columns_that_only_look_useless_are_kept(api, name):
    useful = {
        "step": COUNTING,
        "year": [1900 + i for i in COUNTING],
        "paid": COUNTING[::-1],
        "index": [100 + i / 7 for i in COUNTING],
        "store_id": [i % 4 for i in COUNTING],
        "ticked": ["x" if i % 3 else None for i in COUNTING],
    }
    assert feature_names(linear(api, name, BASE | useful)) == ["x", *useful]


def test_a_blank_name_makes_a_row_number_and_an_absent_header_does_not(api, name):
    rows = "".join(f"{i},{x},{y}\n" for i, x, y in zip(COUNTING, *BASE.values(), strict=True))
    assert feature_names(linear(api, name, f",x,y\n{rows}".encode())) == ["x"]
    assert feature_names(linear(api, name, rows.encode(), target="column_3")) == ["column_1", "column_2"]


def test_a_named_feature_is_always_used(api, name):
    table = BASE | {"id": COUNTING, "year": [2024] * ROWS, "other": COUNTING}
    assert feature_names(linear(api, name, table, features=["ID", "year", "x"])) == ["id", "year", "x"]


def test_a_sum_that_gives_the_target_away_is_flagged(api, name):
    casual, members, refunds, weather = np.random.default_rng(1).integers(0, 500, (4, ROWS))
    table = {"weather": weather, "casual": casual, "members": members, "refunds": refunds}
    table["y"] = casual + members - refunds
    [note] = noted(linear(api, name, {key: cells.tolist() for key, cells in table.items()}), "target_leak")
    assert "'casual', 'members', 'refunds'" in note["message"]
    assert "weather" not in note["message"]


def test_features_that_give_the_target_away_alone_are_flagged(api, name):
    y = np.array(BASE["y"])
    version = linear(api, name, BASE | {"taxed": (1.2 * y).round(2).tolist(), "exp": np.exp(y).tolist()})
    assert {note["column"] for note in noted(version, "target_leak")} == {"taxed", "exp"}


@pytest.mark.parametrize(
    "formula",
    [lambda a, b: a * b, lambda a, b: 100 * a / b, lambda a, b: a / b**2],
    ids=["product", "ratio", "index"],
)
def test_a_product_or_a_ratio_that_gives_the_target_away_is_flagged(api, name, formula):
    a, b, other = np.random.default_rng(0).uniform([[50], [1], [1]], [[120], [2], [9]], (3, 80))
    table = {"a": a.round(1), "b": b.round(3), "other": other, "y": formula(a, b).round(2)}
    [note] = noted(linear(api, name, table), "target_leak")
    assert "'a', 'b' give" in note["message"]


def test_a_clean_table_needs_no_notes(api, name):
    assert linear(api, name, BASE)["notes"] == []


@pytest.mark.parametrize(
    ("table", "fields", "code", "cause"),
    [
        (BASE, {"target": "yy"}, "unknown_column", "Did you mean 'y'"),
        (BASE, {"group_by": "shop"}, "unknown_column", "'shop'"),
        (BASE, {"features": ["x", "y"]}, "invalid_request", "`features` and `target`"),
        (BASE, {"exclude": ["x"]}, "no_features", "'y'"),
        ({"id": COUNTING, "y": BASE["y"]}, {}, "no_features", "numbers the rows"),
        ({"x": [1, 2, 3], "y": ["a", "b", "c"]}, {}, "target_not_numeric", "category"),
        ({"x": [1, 2, 3], "y": [1, 2, None]}, {}, "too_few_rows", "has 2"),
    ],
)
def test_a_request_that_cannot_be_trained_is_told_why(api, name, table, fields, code, cause):
    reply = post_train(api, name, table, **{"target": "y", **fields})
    assert (reply.status_code, reply.json()["code"]) == (422, code)
    assert cause in reply.json()["detail"]
