"""Schemathesis, seeded, against the committed OpenAPI file."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.calls import ROOT, SUNGLASSES, train
from tests.support.server import Server

pytestmark = pytest.mark.slow

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_no_request_gives_a_5xx_or_a_reply_outside_its_schema(tmp_path):
    with Server(f"sqlite:///{tmp_path}/registry.db", job_seconds=5) as server:
        train(server.api, "sales", SUNGLASSES.read_bytes(), target="sales", algorithm="linear")
        run = [Path(sys.executable).with_name("schemathesis"), "run", ROOT / "openapi/openapi.json"]
        run += ["--url", server.url, "--checks", CHECKS, "--seed", "1", "--generation-database", "none"]
        run += ["--phases", "examples,fuzzing", "--max-examples", "15", "--suppress-health-check", "all"]
        # Deleting comes last, so that the other operations find the model.
        for methods in ("--exclude-method", "--include-method"):
            result = subprocess.run([*run, methods, "DELETE"], cwd=tmp_path, capture_output=True, text=True)
            assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
