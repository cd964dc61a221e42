"""What `auto` adds to the named algorithms: blends, better inputs and its guards, on synthetic tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score, root_mean_squared_error

from ordinate.algorithms import trainer
from ordinate.algorithms.base import FitFailed
from ordinate.model.storage import dump, load
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_table
from ordinate.tables.source import ParsedJson
from ordinate.training import train as training
from tests.support.calls import as_json, predict, succeeded, train
from tests.support.fitted import fit, source_of


def codes(version):
    return {note["code"] for note in version["notes"]}


def predicted(api, name, table):
    return np.array(predict(api, name, {k: v for k, v in table.items() if k != "y"})["predictions"])


def mixed(rows, seed):
    """A smooth wave, which suits an SVR, and steps, which suit trees."""
    random = np.random.default_rng(seed)
    a, b, c, d = random.uniform(-2, 2, (4, rows))
    region = random.integers(0, 4, rows)
    y = 2 * np.sin(a + b) + 1.5 * (c > 0.3) * (d < 0.5) + region + random.normal(0, 0.3, rows)
    return {"a": a, "b": b, "c": c, "d": d, "region": np.array(list("NESW"))[region], "y": y}


@pytest.fixture(scope="module")
def blended():
    return fit(mixed(300, 0))


def test_a_blend_wins_where_it_beats_each_model_and_says_what_it_is_made_of(api, name):
    version = train(api, name, mixed(300, 0), target="y")
    winner, *others = version["leaderboard"]
    assert version["algorithm"] == winner["algorithm"] == "blend"
    assert winner["r2"] > max(entry["r2"] for entry in others)
    members = succeeded(api.get(f"/models/{name}/summary"))["members"]
    assert {"svr", "boosted"} <= {member["algorithm"] for member in members}
    assert sum(member["weight"] for member in members) == pytest.approx(1)
    new = mixed(2000, 1)
    held_out = r2_score(new["y"], predicted(api, name, new))
    assert version["metrics"]["validation"]["y"]["r2"] == pytest.approx(held_out, abs=0.06)


def test_a_stored_blend_predicts_the_same_and_its_explanations_add_up(blended):
    source = source_of(blended, mixed(20, 1))
    stored = load(dump(blended))
    assert_array_equal(stored.predict(source), blended.predict(source))
    encoded = stored.encoder.encode(source)
    base, parts = stored.predictor.contributions(encoded, stored.encoder.terms, len(stored.features))
    assert_allclose(base + parts.sum(axis=2), stored.predict(source))


def test_the_model_is_the_same_on_any_number_of_cores_and_progress_never_falls(blended):
    table, shares = read_table(ParsedJson(**as_json(mixed(300, 0))), ReadOptions(), Limits()), []
    threaded = training.train(table, TrainSpec(target="y"), Limits(), threads=3, progress=shares.append)
    assert dump(threaded) == dump(blended)
    assert np.diff(shares).min() > -1e-9


def test_a_blend_stays_tame_on_far_rows_while_a_straight_line_extrapolates(api, name, blended):
    far = {column: [1e6, -1e6] for column in "abcd"} | {"region": ["N", "S"]}
    assert np.abs(blended.predict(source_of(blended, far))).max() < 10
    x = np.arange(100.0)
    version = train(api, name, {"x": x, "y": 2 * x + np.random.default_rng(0).normal(size=100)}, target="y")
    assert version["algorithm"] == "linear"
    assert predicted(api, name, {"x": [1e4]}) == pytest.approx([2e4], rel=0.01)


def test_a_list_keeps_the_choice_to_its_algorithms(api, name):
    version = train(api, name, mixed(100, 0), target="y", algorithm=["tree", "linear"])
    assert {entry["algorithm"] for entry in version["leaderboard"]} == {"linear", "tree"}


def test_a_skewed_target_is_fitted_on_a_log_scale_and_predicted_as_its_mean(api, name):
    random = np.random.default_rng(0)
    x, z = random.uniform(0, 3, (2, 600))
    table = {"x": x, "z": z, "y": np.exp(x + z / 2 + random.normal(0, 0.5, 600))}
    assert "target_transformed" in codes(train(api, name, table, target="y", algorithm=["linear", "tree"]))
    true_means = np.exp(x + z / 2 + 0.5**2 / 2)
    assert np.mean(predicted(api, name, table) / true_means) == pytest.approx(1, abs=0.06)
    assert predicted(api, name, {"x": [1e3], "z": [1e3]}) < 2 * table["y"].max()
    plain = train(api, name, table, target="y", algorithm=["linear", "tree"], transforms={"y": "none"})
    assert "target_transformed" not in codes(plain)


def test_one_large_target_among_few_rows_does_not_inflate_every_prediction():
    table = {"a": [0, 0, 0, 0, 0, 5, 0], "b": [4.6, 3.6, 3.9, 2.7, 3.7, 4.8, 5.5], "y": [0] * 5 + [64, 1]}
    model = fit(table)
    assert model.predict(source_of(model, table))[:, 0] == pytest.approx(table["y"], abs=2)
    [note] = [note for note in model.card.notes if note.code == "target_transformed"]
    assert "the log of ('y' + 1)" in note.message


@pytest.mark.parametrize(("count", "label"), [(300, "S{}".format), (30, lambda level: 10_000 + 2711 * level)])
def test_many_stores_and_postcodes_keep_their_own_effects(api, name, count, label):
    random = np.random.default_rng(0)
    effects = random.normal(0, 10, count)

    def stores(levels):
        x = random.normal(size=len(levels))
        y = effects[levels] + 3 * x + random.normal(size=len(levels))
        return {"store": [label(level) for level in levels.tolist()], "x": x, "y": y}

    version = train(api, name, stores(np.arange(1200 if count > 100 else 300) % count), target="y")
    new = stores(np.arange(600) % count)
    assert r2_score(new["y"], predicted(api, name, new)) > 0.97
    assert version["metrics"]["validation"]["y"]["r2"] > 0.95


def test_a_trend_and_a_yearly_peak_are_carried_into_the_next_year(api, name):
    months = np.arange(108)
    dates = np.array([f"{2015 + month // 12}-{month % 12 + 1:02}-01" for month in months])
    y = 100 + months + 100 * (months % 12 == 11) + np.random.default_rng(0).normal(0, 2, len(months))
    train(api, name, {"date": dates[:96], "y": y[:96]}, target="y")
    assert root_mean_squared_error(y[96:], predicted(api, name, {"date": dates[96:]})) < 4


def test_the_bias_of_early_periods_does_not_scale_a_log_targets_predictions(api, name):
    day = np.arange(200)
    table = {"day": day, "y": np.exp(day / 50 + np.random.default_rng(0).normal(0, 0.05, 200))}
    fields = {"algorithm": "tree", "params": {}, "order_by": "day", "transforms": {"y": "log"}}
    train(api, name, table, target="y", **fields)
    assert_allclose(predicted(api, name, table), table["y"], rtol=0.05)


def test_on_noise_auto_predicts_the_mean_and_says_so(api, name):
    a, b, y = np.random.default_rng(0).normal(size=(3, 80))
    assert "no_better_than_mean" in codes(train(api, name, {"a": a, "b": b, "y": y}, target="y"))
    assert_allclose(predicted(api, name, {"a": [0, 50], "b": [3, -9]}), y.mean())


def test_the_runner_up_is_fitted_when_the_winner_fails_on_all_the_rows(monkeypatch):
    def fail(problem, params):
        raise FitFailed("It did not converge.")

    monkeypatch.setattr(trainer("svr"), "fit", fail)
    x = np.linspace(0, 6, 60)
    model = fit({"x": x, "y": np.sin(2 * x)}, algorithm=["tree", "svr"])
    assert model.card.algorithm == "tree"
    assert any(note.code == "runner_up" and "converge" in note.message for note in model.card.notes)


def test_boosting_stops_early_on_a_noisy_target_and_goes_on_for_an_exact_one(api, name):
    table = mixed(200, 0)
    noisy = table | {"y": table["y"] + np.random.default_rng(1).normal(0, 4, 200)}
    exact = table | {"y": table["a"] * table["b"]}
    few, many = (
        train(api, name, each, target="y", algorithm="boosted", params={}) for each in (noisy, exact)
    )
    assert 4 * few["params"]["n_estimators"] < many["params"]["n_estimators"]


def test_quantile_candidates_are_ranked_by_their_pinball_loss(api, name):
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 400)
    # The mean is flat, so the squared error prefers the straight line; the 0.9 quantile is a V.
    table = {"x": x, "y": 10 * np.abs(x) * random.choice([-1, 1], 400)}
    params = {"loss": "quantile", "quantile": 0.9, "fit_intercept": [False, True], "knots": [0, 1]}
    version = train(api, name, table, target="y", algorithm="linear", params=params)
    assert (version["params"]["knots"], version["params"]["fit_intercept"]) == (1, True)


def test_the_search_scores_rows_by_their_weights(api, name):
    x = np.random.default_rng(0).uniform(0, 1, 200)
    light = np.arange(200) % 4 > 0
    table = {"x": x, "w": np.where(light, 1e-4, 1.0), "y": np.where(light, 50 * np.sin(9 * x), 3 * x)}
    version = train(api, name, table, target="y", weight="w", algorithm=["linear", "tree"])
    assert version["leaderboard"][0]["r2"] > 0.5
    assert predicted(api, name, {"x": [0.2, 0.8]}) == pytest.approx([0.6, 2.4], abs=0.1)
