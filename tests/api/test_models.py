import pytest

from tests.support.calls import line, post_table, predict, prometheus, refused, slope, succeeded, train


def test_versions_come_newest_first_in_pages(each_api, name):
    for k in (1, 2, 3):
        train(each_api, name, **line(k))
    first = succeeded(each_api.get(f"/models/{name}/versions?limit=2"))
    rest = succeeded(each_api.get(f"/models/{name}/versions", params={"limit": 2, "cursor": first["next"]}))
    assert [version["version"] for version in first["items"] + rest["items"]] == [3, 2, 1]
    assert rest["next"] is None
    refused(each_api.get(f"/models/{name}/versions?cursor=abc"), 422)
    listed = succeeded(each_api.get("/models", params={"cursor": name[:-1], "limit": 1}))["items"][0]
    assert (listed["name"], listed["aliases"], listed["latest_version"]) == (name, {"live": 3}, 3)


def test_deleting_needs_force_and_numbers_are_not_used_again(each_api, name):
    train(each_api, name, **line(1))
    train(each_api, name, **line(2))
    assert slope(each_api, f"{name}@1") == 1
    refused(each_api.delete(f"/models/{name}/versions/2"), 409, "version_in_use")
    succeeded(each_api.delete(f"/models/{name}/versions/1"), 204)
    refused(post_table(each_api, f"/models/{name}@1/predict", []), 404)
    refused(each_api.delete(f"/models/{name}"), 409, "model_in_use")
    succeeded(each_api.delete(f"/models/{name}?force=true"), 204)
    refused(post_table(each_api, f"/models/{name}/predict", []), 404, "model_not_found")
    assert train(each_api, name, **line(3))["version"] == 3
    assert len(succeeded(each_api.get(f"/models/{name}/history"))["items"]) == 1


def test_aliases_move_at_once_and_are_recorded(each_api, name):
    train(each_api, name, **line(1))
    train(each_api, name, **line(2, promote="never"))
    for alias in ("staging", "live"):
        succeeded(each_api.put(f"/models/{name}/aliases/{alias}", json={"version": 2, "reason": "checked"}))
        assert slope(each_api, f"{name}@{alias}") == 2
    succeeded(each_api.delete(f"/models/{name}/aliases/staging"), 204)
    refused(each_api.delete(f"/models/{name}/aliases/staging"), 404, "alias_not_found")
    refused(each_api.put(f"/models/{name}/aliases/latest", json={"version": 1}), 422)
    refused(each_api.put(f"/models/{name}/aliases/live", json={"version": 9}), 404, "version_not_found")
    moves = succeeded(each_api.get(f"/models/{name}/history"))["items"]
    assert [(m["alias"], m["action"], m["previous_version"], m["version"]) for m in moves] == [
        ("staging", "remove", 2, None),
        ("live", "set", 1, 2),
        ("staging", "set", None, 2),
        ("live", "promote", None, 1),
    ]
    assert moves[1]["reason"] == "checked"


def test_each_rollback_goes_one_further_back(each_api, name):
    def roll_back():
        succeeded(each_api.post(f"/models/{name}/rollback"))
        return slope(each_api, name)

    for k in (1, 2, 3, 4):
        train(each_api, name, **line(k))
    assert roll_back() == 3
    train(each_api, name, **line(5))
    succeeded(each_api.delete(f"/models/{name}/versions/2"), 204)
    assert [roll_back(), roll_back()] == [3, 1]
    refused(each_api.post(f"/models/{name}/rollback"), 409, "nothing_to_roll_back")


def test_metrics_in_every_form(each_api, name):
    version = train(each_api, name, **line())
    metrics = {"model": name, "version": 1, **version["metrics"]}
    assert (metrics["method"], metrics["validation"]["y"]["r2"]) == ("5-fold", pytest.approx(1))
    assert succeeded(each_api.get(f"/models/{name}/metrics")) == metrics
    assert succeeded(each_api.get(f"/metrics?model={name}@1")) == metrics
    assert metrics in succeeded(each_api.get("/metrics", headers={"Accept": "application/json"}))["items"]

    predict(each_api, name, [{"x": 1}, {"x": None}])
    each_api.post("/models/ghost/predict", json={"rows": []})
    samples, model = prometheus(each_api), ("model", name)
    assert samples["ordinate_predicted_rows_total", model, ("version", "1")] == 2
    assert samples["ordinate_prediction_seconds_count", model] == 1
    assert samples["ordinate_prediction_warnings_total", ("code", "missing_value"), model] == 1
    assert samples["ordinate_live_version", model] == 1
    assert (
        samples["ordinate_validation_score", model, ("score", "r2"), ("target", "y"), ("version", "1")] > 0.99
    )
    assert samples["ordinate_versions", ("status", "ready")] >= 1
    assert "ghost" not in str(samples)


def test_a_column_name_stays_text_for_prometheus(api, name):
    odd = 'a"} 1\\ {b'
    train(api, name, {"x": range(20), odd: range(20, 40)}, target=odd, algorithm="linear")
    assert any(("target", odd) in key for key in prometheus(api))
