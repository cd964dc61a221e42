"""The example tables, and the figures that the manual reads from the curve."""

import numpy as np
import pytest

from examples import generate
from tests.support.calls import ROOT, predict, train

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
