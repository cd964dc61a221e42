"""Putting a version on the queue, which lives in the registry's own database."""

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from ordinate.registry.database import Database
from ordinate.registry.migrate import migrate

QUEUE = "training"
WORKFLOW = "train"
# DBOS runs only the jobs of its own version, so a changing one would strand them at an upgrade.
APPLICATION_VERSION = "1"


def open_registry(url: str) -> Database:
    """Connect, and bring the registry's and the queue's tables up to date."""
    database = Database(url)
    migrate(database)
    DBOS.migrate(database.url.render_as_string(hide_password=False))
    return database


class Queue:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine, serializer=DBOSPortableJSONSerializer(), lazy=True
        )

    def add(self, connection: sa.Connection, version_id: str) -> None:
        """Part of the caller's transaction, so a version is never stored without its job."""
        options = EnqueueOptions(
            queue_name=QUEUE, workflow_name=WORKFLOW, workflow_id=version_id, app_version=APPLICATION_VERSION
        )
        self._client.enqueue_in_transaction(connection, options, version_id)
