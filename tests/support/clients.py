"""Other projects' clients, run in their own environment, and a model whose answers are known."""

import json
import os
import subprocess
from uuid import uuid4

import numpy as np
import pytest

from tests.support.calls import ROOT, train
from tests.support.server import environment

HOME = ROOT / ".venvs" / "clients"
CALLERS = ROOT / "tests" / "protocols" / "callers"
NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}
SHADES = {"red": 0.0, "grün": 10.0, "blue": -5.0}


def run_tool(program, *arguments, **variables):
    if not (HOME / "installed.txt").exists():
        missing = "the other clients are not installed: run tests/protocols/install-clients"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    path = {"PATH": f"{HOME / 'bin'}{os.pathsep}{os.environ['PATH']}", "NO_PROXY": "127.0.0.1"}
    result = subprocess.run(
        [HOME / "bin" / program, *arguments],
        env=environment() | NO_TELEMETRY | path | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def run_caller(script, *arguments, **variables):
    """The JSON on the last line that the script prints."""
    return json.loads(run_tool("python", CALLERS / script, *arguments, **variables).stdout.splitlines()[-1])


def truth(a, b, shade="red"):
    return 100 + 2 * np.asarray(a, float) - 3 * np.asarray(b, float) + np.vectorize(SHADES.get)(shade)


def train_known(api, *, shaded):
    """The name of an exact fit of `truth`, on a and b from 0 to 10."""
    name, random = f"m{uuid4().hex[:12]}", np.random.default_rng(0)
    table = {"a": random.uniform(0, 10, 60), "b": random.uniform(0, 10, 60)}
    if shaded:
        table["shade"] = list(SHADES) * 20
    train(api, name, table | {"y": truth(**table)}, target="y", algorithm="linear")
    return name
