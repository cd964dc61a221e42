"""DBOS does not notice dead workers, so each worker holds a lease and looks out for the others."""

import time
from contextlib import suppress

from dbos import DBOS

from ordinate.errors import OrdinateError, StorageFull, Unavailable
from ordinate.logs import log
from ordinate.registry import jobs, processes
from ordinate.registry.database import Database
from ordinate.schemas.versions import Failure

_GAVE_UP = ["ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_LOST = Failure(code=OrdinateError.code, detail="The queue gave this job up. See the worker's log.")


class Lookout:
    def __init__(self, database: Database, worker_id: str, lease_seconds: float) -> None:
        self._database, self._worker_id, self._lease_seconds = database, worker_id, lease_seconds
        self._renewed = self._connected_since = float("-inf")

    def renew(self) -> None:
        if time.monotonic() - self._renewed < self._lease_seconds / 4:
            return
        with self._database.write(locked=False) as connection:
            processes.renew(connection, self._worker_id, "worker", self._lease_seconds)
            now = time.monotonic()
            if now - self._renewed > self._lease_seconds / 1.5:
                self._connected_since = now
            # What kept this worker from the database may have kept the others too: give them one lease.
            if now - self._connected_since > self._lease_seconds:
                processes.drop_expired(connection)
        self._renewed = now

    def sweep(self) -> None:
        """Requeue the jobs of workers that are gone, and clear finished ones from the queue's tables."""
        entries = DBOS.list_workflows(
            status=["PENDING", "SUCCESS", *_GAVE_UP], load_input=False, load_output=False, limit=1000
        )
        if not entries:
            return
        with self._database.read() as connection:
            present = processes.listed(connection, "worker")
        if gone := {e.executor_id for e in entries if e.status == "PENDING" and e.executor_id} - present:
            log("jobs requeued", count=len(DBOS.recover_workflows(list(gone))))
        for lost in (entry for entry in entries if entry.status in _GAVE_UP):
            with self._database.write() as connection:
                jobs.fail(connection, lost.workflow_id, None, _LOST)
        if over := [entry.workflow_id for entry in entries if entry.status != "PENDING"]:
            DBOS.delete_workflows(over)

    def leave(self) -> None:
        """The next sweep of any worker takes over this one's jobs."""
        with suppress(Unavailable, StorageFull), self._database.write(locked=False) as connection:
            processes.leave(connection, self._worker_id)
