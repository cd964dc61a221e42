import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.calls import ROOT
from tests.support.clients import run_caller, run_tool, truth

pytestmark = pytest.mark.slow

PLANE = truth([1, 3], [2, 5])
SHADED = truth([1, 3], [2, 5], ["grün", "blue"])


def test_tritonclient(server_url, plane, shaded):
    got = run_caller("by_triton.py", server_url, plane, shaded)
    assert (got["probes"], got["absent"]) == ([True] * 3, [False] * 2)
    assert got["server"]["extensions"] == ["binary_tensor_data"]
    inputs = [(tensor["name"], tensor["datatype"]) for tensor in got["model"]["inputs"]]
    assert inputs == [("a", "FP64"), ("b", "FP64"), ("shade", "BYTES")]
    assert_allclose(got["matrices"], [PLANE[:, None]] * 8)
    assert_allclose(got["columns"], [SHADED[:, None]] * 2)
    assert_allclose(got["many"], np.tile(SHADED, 5000)[:, None])
    for reply in got["blanks"]:
        assert (reply["id"], reply["model_version"]) == ("7", "1")
        assert json.loads(reply["parameters"]["warnings"])[0]["column"] == "a"
    assert got["strict"][0] == "400"
    assert "missing_value" in got["strict"][1]
    assert got["unknown"][0] == "404"
    assert got["unknown"][1].startswith("There is no model")


def test_kserve(server_url, plane, shaded):
    got = run_caller("by_kserve.py", server_url, plane, shaded)
    assert got["probes"] == [True] * 4
    assert_allclose(got["v2"], [PLANE[:, None]] * 2)
    assert_allclose(got["v1"]["predictions"], PLANE)
    assert got["warned"]["warnings"][0]["code"] == "unseen_category"
    assert "in this order: 'a', 'b'" in got["refused"]


def test_mlflow(server_url, plane, shaded):
    got = run_caller("by_mlflow.py", server_url, plane, shaded)
    assert_allclose(got["plane"], [PLANE] * 4)
    assert_allclose(got["shaded"], [SHADED] * 2)
    assert got["blank"]["warnings"] == [{"code": "missing_value", "column": "a", "count": 1, "rows": [1]}]
    assert "error code 400" in got["strict"]
    assert "BAD_REQUEST" in got["strict"]


def test_a_generated_client_trains_and_predicts(server_url, name, tmp_path):
    generated = run_tool(
        *("openapi-python-client", "generate", "--fail-on-warning", "--meta", "none"),
        *("--path", ROOT / "openapi" / "openapi.json", "--output-path", tmp_path / "generated"),
        RUFF_NO_CACHE="true",
    )
    assert "warning" not in (generated.stdout + generated.stderr).lower()
    got = run_caller("by_generated.py", server_url, name, PYTHONPATH=str(tmp_path))
    assert [version.get("status", version) for version in got["versions"]] == ["ready"] * 3
    assert [version["params"]["degree"] for version in got["versions"]] == [2] * 3
    assert got["versions"][0]["metrics"]["method"] == "3-fold"
    assert_allclose(got["prediction"]["predictions"], [1 + 2.5**2])
    assert list(got["prediction"]["explanations"][0]["contributions"]) == ["x"]
    assert (got["summary"], got["absent"]) == ("linear", "model_not_found")
    assert "<svg" in got["plot"]
