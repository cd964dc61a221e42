import resource

import pytest

from tests.support.calls import line, succeeded, train
from tests.support.server import Server

MIB = 1 << 20


@pytest.fixture(scope="session")
def exported(api):
    """The model y = 1 + 2x."""
    train(api, "to-export", **line())
    return api.get("/models/to-export/export").content


@pytest.fixture(scope="session")
def bounded(tmp_path_factory, exported):
    """A server with the model `line`, short timeouts, a small budget, and a cap on its memory."""
    with Server(
        f"sqlite:///{tmp_path_factory.mktemp('bounded')}/registry.db",
        "--no-worker",
        stall_seconds=1,
        busy_seconds=0.001,
        work_memory_bytes=16 * MIB,
        max_file_bytes=8 * MIB,
        max_json_bytes=4 * MIB,
        cors_origins="https://shop.example, http://localhost:5173/",
    ) as server:
        succeeded(server.api.post("/models/line/import", content=exported), 201)
        cap = server.process.memory_info().data + 1024 * MIB
        server.process.rlimit(resource.RLIMIT_DATA, (cap, cap))
        yield server
