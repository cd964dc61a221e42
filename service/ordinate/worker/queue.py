"""Putting a version on the queue, which lives in the registry's own database."""

import threading
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ordinate.registry.database import Database, translated_errors

if TYPE_CHECKING:
    from dbos import DBOSClient

QUEUE = "training"
WORKFLOW = "train"
# DBOS runs only the jobs of its own version, so a changing one would strand them at an upgrade.
APPLICATION_VERSION = "1"


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client: DBOSClient | None = None
        self._opening = threading.Lock()

    def open(self) -> None:
        """Load DBOS and bring its tables up to date, once. A server that only predicts never does."""
        from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

        with self._opening, translated_errors():
            if self._client is not None:
                return
            DBOS.migrate(self._database.url.render_as_string(hide_password=False))
            serializer = DBOSPortableJSONSerializer()
            self._client = DBOSClient(
                system_database_engine=self._database.engine, serializer=serializer, lazy=True
            )

    def configure(self, concurrent_jobs: int, poll_seconds: float) -> None:
        """Before a worker joins: it would take a second to notice a queue that came later."""
        self.open()
        assert self._client is not None
        self._client.register_queue(
            QUEUE, worker_concurrency=concurrent_jobs, polling_interval_sec=poll_seconds
        )

    def add(self, connection: sa.Connection, version_id: str) -> None:
        """After `open`, in the caller's transaction, so that a version is never stored without its job."""
        assert self._client is not None
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": version_id,
                "app_version": APPLICATION_VERSION,
            },
            version_id,
        )
