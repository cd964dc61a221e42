import os
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.postgres import Postgres, binaries
from tests.support.server import Server

pytest.register_assert_rewrite("tests.support.calls")

DATABASES = ["sqlite", "postgres"]


@pytest.fixture(scope="session")
def reference_data():
    if not os.environ.get("ORDINATE_REFERENCE_DATA"):
        pytest.skip("ORDINATE_REFERENCE_DATA does not name the folder of public reference files")
    return Path(os.environ["ORDINATE_REFERENCE_DATA"])


@pytest.fixture(scope="session")
def postgres_installed():
    if not binaries():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Postgres is not installed (no initdb)")


@pytest.fixture(scope="session")
def postgres(postgres_installed):
    with Postgres() as running:
        yield running


@pytest.fixture(params=DATABASES)
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").create_database()
    return f"sqlite:///{tmp_path}/registry.db"


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('shared')}/registry.db") as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(postgres):
    with Server(postgres.create_database()) as server:
        yield server


@pytest.fixture(params=DATABASES)
def each_server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def each_api(each_server):
    return each_server.api


@pytest.fixture(scope="session")
def api(sqlite_server):
    return sqlite_server.api


@pytest.fixture(scope="session")
def server_url(sqlite_server):
    return sqlite_server.url


@pytest.fixture
def name():
    return f"m{uuid4().hex[:12]}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A failure shows the end of the log of each server that the test used."""
    report = yield
    if report.failed:
        for fixture, value in getattr(item, "funcargs", {}).items():
            if isinstance(value, Server):
                report.sections.append((f"log of {fixture}", value.log[-2000:]))
    return report
