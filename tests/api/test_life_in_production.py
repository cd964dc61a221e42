import numpy as np
import pytest
from sklearn.metrics import r2_score

from tests.support.calls import SUNGLASSES, post_table, predict, prometheus, refused, succeeded, train


def season(seed, rows, *, warmer=0.0, effect=3.0):
    rng = np.random.default_rng(seed)
    heat, price = rng.normal(20 + warmer, 4, rows), rng.uniform(2, 5, rows)
    return {"heat": heat, "price": price, "sold": 100 + effect * heat - 8 * price + rng.normal(0, 3, rows)}


def verdicts(drift):
    return {column["name"]: column["verdict"] for column in drift["features"]}


def test_train_serve_drift_evaluate_retrain_and_roll_back(each_api, name):
    api, fields = each_api, {"target": "sold", "algorithm": "linear"}
    train(api, name, season(0, 600), **fields)
    predict(api, name, season(1, 500))
    assert succeeded(api.get(f"/models/{name}/drift"))["verdict"] == "stable"

    summer = season(2, 600, warmer=8, effect=5)
    predicted = predict(api, name, summer)["predictions"]
    drift = succeeded(api.get(f"/models/{name}/drift?hours=1"))
    assert (drift["row_count"], verdicts(drift)) == (1100, {"heat": "drifted", "price": "stable"})

    evaluation = succeeded(post_table(api, f"/models/{name}/evaluate", summer))
    assert evaluation["scores"]["sold"]["r2"] == pytest.approx(r2_score(summer["sold"], predicted))
    assert evaluation["change"]["sold"]["r2"] < -1
    assert evaluation["coverage"]["sold"] < 0.1
    assert verdicts(evaluation["drift"]) == verdicts(drift)
    assert succeeded(api.get(f"/models/{name}/evaluations"))["items"] == [evaluation]

    samples, model, version = prometheus(api), ("model", name), ("version", "1")
    assert samples["ordinate_drifted", ("column", "heat"), ("kind", "feature"), model, version] == 1
    assert samples["ordinate_evaluation_score", model, ("score", "r2"), ("target", "sold"), version] < 0

    shuffled = summer | {"sold": np.random.default_rng(3).permutation(summer["sold"])}
    assert not train(api, name, shuffled, promote="if_better", **fields)["promotion"]["promoted"]
    promotion = train(api, name, summer, promote="if_better", **fields)["promotion"]
    assert promotion["promoted"]
    assert promotion["comparison"]["incumbent_r2"] == pytest.approx(evaluation["scores"]["sold"]["r2"])
    assert promotion["comparison"]["challenger_r2"] > 0.9
    assert predict(api, name, summer)["version"] == 3

    succeeded(api.post(f"/models/{name}/rollback", json={"reason": "autumn"}))
    assert predict(api, name, summer)["predictions"] == predicted
    history = succeeded(api.get(f"/models/{name}/history"))["items"]
    assert [(move["action"], move["version"]) for move in history] == [
        ("rollback", 1),
        ("promote", 3),
        ("promote", 1),
    ]


@pytest.mark.parametrize("algorithm", ["linear", "svr", "tree"])
def test_a_model_is_the_same_on_another_server(api, postgres_server, name, algorithm):
    there, rows = postgres_server.api, SUNGLASSES.read_bytes()
    train(api, name, rows, target="sales", algorithm=algorithm)
    exported = api.get(f"/models/{name}/export").content
    imported = succeeded(there.post(f"/models/{name}/import", files={"file": exported}), 201)
    assert (imported["aliases"], imported["dataset"]) == (["live"], None)
    for path in ("metrics", "summary"):
        assert succeeded(there.get(f"/models/{name}/{path}")) == succeeded(api.get(f"/models/{name}/{path}"))
    options = {"interval": 0.9, "explain": True}
    assert predict(there, name, rows, **options) == predict(api, name, rows, **options)
    for broken in (exported[:-1], b"", b'{"rows": []}', rows):
        refused(there.post(f"/models/{name}/import", content=broken), 422, "invalid_model")
