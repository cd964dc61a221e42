"""Every release opens, whole, what the earlier ones stored. The folders beside this file never change."""

import json
import shutil
from pathlib import Path

import pytest

from tests.stored.write import ROWS, answer
from tests.support.calls import predict, succeeded
from tests.support.server import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/registry.sqlite"))


def assert_holds(found, stored):
    """A later release may add fields, and another processor may round differently."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value)
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(stored, rel=1e-9, abs=1e-9) if isinstance(stored, float) else stored)


def test_there_is_a_release_to_open():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_stored_registry_opens_whole(release, tmp_path):
    expected = json.loads((release / "expected.json").read_text())
    with Server(f"sqlite:///{shutil.copy(release / 'registry.sqlite', tmp_path)}") as server:
        api = server.client(expected["key"])
        for path, stored in expected["answers"].items():
            assert_holds(answer(api, path), stored)
        names = [
            model["name"] for model in succeeded(api.get("/models"))["items"] if model["name"] != "waiting"
        ]
        assert all(api.get(f"/models/{name}/plots/fit.svg").is_success for name in names)
        assert succeeded(api.get("/models/svr/drift"))["row_count"] >= len(ROWS)

        # Its queued job runs, on its stored dataset.
        assert succeeded(api.get("/models/waiting/versions/1?wait=60"))["row_count"] == 60
        succeeded(api.post("/models/copy/import", content=(release / "tree.safetensors").read_bytes()), 201)
        assert predict(api, "copy", ROWS)["predictions"] == predict(api, "tree", ROWS)["predictions"]
