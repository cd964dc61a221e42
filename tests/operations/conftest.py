from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from tests.support.postgres import Postgres
from tests.support.server import Server, Worker

LEASE_SECONDS = 2


@dataclass
class Site:
    """A server and a worker that the tests of one module may kill, and must leave running."""

    server: Server
    worker: Worker
    postgres: Postgres | None

    @property
    def api(self):
        return self.server.api

    @property
    def database_url(self):
        return self.server.database_url


@contextmanager
def running(url, postgres):
    server = Server(url, "--no-worker", lease_seconds=LEASE_SECONDS)
    worker = Worker(url, lease_seconds=LEASE_SECONDS, job_memory_bytes=700 << 20)
    worker.launch()
    with server, worker:
        yield Site(server, worker, postgres)


@pytest.fixture(scope="module")
def sqlite_site(tmp_path_factory):
    with running(f"sqlite:///{tmp_path_factory.mktemp('site')}/registry.db", None) as site:
        yield site


@pytest.fixture(scope="module")
def postgres_site(postgres_installed):
    with Postgres() as postgres, running(postgres.create_database(), postgres) as site:
        yield site


@pytest.fixture(params=["sqlite", "postgres"])
def site(request):
    return request.getfixturevalue(f"{request.param}_site")
