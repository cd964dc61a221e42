"""The shipped alert rules, run by Prometheus's own tool on what a real server exports."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.calls import ROOT, post_table, post_train, predict, prometheus, succeeded, train
from tests.support.server import eventually

RULES = ROOT / "deploy" / "alerts.yml"
X = np.arange(100.0)
TABLE = {"x": X, "y": 50 + 2 * X + 5 * np.sin(X)}


def promtool(*arguments):
    if not shutil.which("promtool"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("promtool is not installed")
    result = subprocess.run(["promtool", *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def assert_firing(api, name, folder, expected):
    """As if two servers had shown the model's present figures for two hours."""
    series = [
        {"series": metric + label_set([*labels, ("instance", server)]), "values": f"{value}+0x120"}
        for (metric, *labels), value in prometheus(api).items()
        if ("model", name) in labels
        for server in "ab"
    ]
    samples = [
        {"labels": label_set([("alertname", alert)]), "value": count} for alert, count in expected.items()
    ]
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    test = {
        "input_series": series,
        "promql_expr_test": [{"expr": query, "eval_time": "2h", "exp_samples": samples}],
    }
    file = folder / "test.json"
    file.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{"interval": "1m", **test}]}))
    promtool("test", "rules", file)


def label_set(labels):
    return "{" + ",".join(f'{key}="{value}"' for key, value in labels) + "}"


def test_the_rules_are_valid():
    promtool("check", "rules", RULES)


def test_each_alert_fires_on_its_cause_and_none_before(api, name, tmp_path):
    def send_actuals(factor):
        succeeded(
            post_table(api, f"/models/{name}/actuals", {"n": range(100), "y": factor * TABLE["y"]}, id="n")
        )

    train(api, name, TABLE, target="y", algorithm="linear")
    predict(api, name, {"n": range(100), "x": X}, record_by="n")
    send_actuals(1)
    train(api, name, TABLE, target="y", algorithm="linear", promote="never")
    assert_firing(api, name, tmp_path, {})

    train(api, name, TABLE | {"y": 100 * TABLE["y"]}, target="y", algorithm="linear")
    predict(api, name, {"x": np.tile(X, 3) * 1000})
    eventually(lambda: api.get(f"/models/{name}/drift").json()["row_count"] == 400)
    send_actuals(1.2)
    expected = {"OrdinateRetrainingHeld": 1, "OrdinateDrift": 2, "OrdinateAccuracyFalling": 1}
    assert_firing(api, name, tmp_path, expected)

    assert post_train(api, name, TABLE, target="y", time_limit=1e-6).is_error
    del expected["OrdinateRetrainingHeld"]
    assert_firing(api, name, tmp_path, expected | {"OrdinateRetrainingFailed": 1})
