"""Putting a version on the queue, which lives in the registry's own database."""

import threading
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ordinate.registry import postgres
from ordinate.registry.database import Database

if TYPE_CHECKING:
    from dbos import DBOSClient

WORKFLOW = "train"
# DBOS runs only the jobs of its own version, so a changing one would strand them at an upgrade.
APPLICATION_VERSION = "1"
# By whether the job is small. Small ones have places of their own, so that they never wait for long ones.
QUEUE_NAMES = {False: "training", True: "small training"}


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client: DBOSClient | None = None
        self._opening = threading.Lock()
        self.schema = "dbos"

    def open(self) -> None:
        """Load DBOS and bring its tables up to date, once. A server that only predicts never does."""
        from dbos import DBOSClient, DBOSPortableJSONSerializer

        with self._opening, self._database.translated_errors():
            if self._client is not None:
                return
            self._migrate()
            self._client = DBOSClient(
                system_database_engine=self._database.engine,
                dbos_system_schema=self.schema,
                serializer=DBOSPortableJSONSerializer(),
                lazy=True,
                retry_connection_errors=False,
            )

    def configure(self, concurrent_jobs: int, poll_seconds: float) -> None:
        """Before a worker joins: it would take a second to notice a queue that came later."""
        self.open()
        assert self._client is not None
        with self._database.translated_errors():
            for name in QUEUE_NAMES.values():
                self._client.register_queue(
                    name, worker_concurrency=concurrent_jobs, polling_interval_sec=poll_seconds
                )

    def add(self, connection: sa.Connection, version_id: str, *, is_small: bool) -> None:
        """After `open`, in the caller's transaction. Adding a version twice does nothing."""
        assert self._client is not None
        self._client.enqueue_in_transaction(
            connection,
            {
                "queue_name": QUEUE_NAMES[is_small],
                "workflow_name": WORKFLOW,
                "workflow_id": version_id,
                "app_version": APPLICATION_VERSION,
            },
            version_id,
        )

    def _migrate(self) -> None:
        from dbos import DBOS

        url = self._database.url.render_as_string(hide_password=False)
        if self._database.is_sqlite:
            DBOS.migrate(url)
            return
        # DBOS's own lock belongs to a session, which a pooler may share or swap.
        with self._database.write(locked=False) as connection:
            self.schema = postgres.queue_schema(connection)
            postgres.wait_for_lock(connection, postgres.QUEUE_MIGRATION_LOCK)
            self._database.allow_pauses(connection)
            DBOS.migrate(url, schema=self.schema)
