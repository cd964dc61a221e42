"""The example tables, and the figures that the manual reads from them."""

import re

import numpy as np
import pytest

from examples import generate
from tests.support.calls import ROOT, predict, succeeded, train

CURVE = (ROOT / "examples" / "curve.csv").read_bytes()


@pytest.mark.parametrize("make", generate.TABLES)
def test_the_script_makes_the_files(make):
    assert make().write_csv() == (ROOT / "examples" / f"{make.__name__}.csv").read_text()


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("linear", {"loss": "max"}),
        ("svr", {"C": 10, "gamma": 2, "epsilon": 0.15}),
        ("tree", {"max_depth": 4}),
    ],
)
def test_the_manual_quotes_the_scores(api, name, algorithm, params):
    version = train(api, name, CURVE, target="y", algorithm=algorithm, params=params)
    r2 = version["metrics"]["validation"]["y"]["r2"]
    assert f"{r2:.2f}" in (ROOT / "docs" / "models.md").read_text().split("## One curve")[1].split("##")[0]


def test_a_tuned_svr_recovers_the_curve(api, name):
    train(api, name, CURVE, target="y", algorithm="svr")
    x = np.linspace(0.5, 9.5, 50)
    assert predict(api, name, {"x": x})["predictions"] == pytest.approx(np.sin(x) + x / 2, abs=0.15)


def test_the_manual_quotes_the_study(api, name):
    study = (ROOT / "docs" / "models.md").read_text().split("## A study")[1].split("##")[0]
    query = "&".join(re.findall(r"^\w+='(.*)'$", study, re.MULTILINE))
    table = (ROOT / "examples" / "claims.csv").read_bytes()
    succeeded(api.post(f"/models/{name}/train?target=charges&algorithm=linear&{query}", content=table), 201)
    [equation] = succeeded(api.get(f"/models/{name}/summary"))["targets"]
    rows = [
        f"| `{c['term']}` | {c['estimate']:.4f} | {c['std_error']:.4f} |" for c in equation["coefficients"]
    ]
    assert sum(row in study for row in rows) == 4
    [region] = [test for test in equation["category_tests"] if test["term"] == "region"]
    assert f"p = {region['p']:.2f}" in study
    assert equation["covariance"] == "classical"
