"""DBOS does not notice dead workers, so each worker holds a lease and requeues the jobs of those without."""

import time
from contextlib import suppress

from dbos import DBOS

from ordinate.errors import OrdinateError, StorageFull, Unavailable
from ordinate.logs import log
from ordinate.registry import jobs, processes
from ordinate.registry.database import Database
from ordinate.schemas.versions import Failure
from ordinate.worker.queue import Queue

_GAVE_UP = ["ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_LOST = Failure(code=OrdinateError.code, detail="The queue gave this job up. See the worker's log.")


class WorkerLease:
    def __init__(self, database: Database, worker_id: str, seconds: float) -> None:
        self._database, self._worker_id, self._seconds = database, worker_id, seconds
        self._renewed = self._connected_since = float("-inf")

    def renew(self) -> None:
        """Also drops the leases of other processes that have run out."""
        if time.monotonic() - self._renewed < self._seconds / 4:
            return
        with self._database.write(locked=False) as connection:
            processes.renew(connection, self._worker_id, "worker", self._seconds)
            now = time.monotonic()
            if now - self._renewed > self._seconds / 1.5:
                self._connected_since = now
            # What kept this worker from the database may have kept the others too: give them one lease.
            if now - self._connected_since > self._seconds:
                processes.drop_expired(connection)
        self._renewed = now

    def release(self) -> None:
        """Lets any other worker take over this one's jobs at once."""
        with suppress(Unavailable, StorageFull), self._database.write(locked=False) as connection:
            processes.leave(connection, self._worker_id)


def enqueue_unfinished(database: Database, queue: Queue) -> None:
    """A restored backup has its versions but not the queue. Adding a job twice does nothing."""
    with database.write() as connection:
        for version_id in jobs.unfinished_ids(connection):
            queue.add(connection, version_id)


def recover_jobs(database: Database) -> None:
    """Requeue the jobs of workers that are gone, and clear finished ones from the queue's tables."""
    entries = DBOS.list_workflows(
        status=["PENDING", "SUCCESS", *_GAVE_UP], load_input=False, load_output=False, limit=1000
    )
    if not entries:
        return
    present = database.run_read(processes.listed, "worker")
    if gone := {e.executor_id for e in entries if e.status == "PENDING" and e.executor_id} - present:
        log("jobs requeued", count=len(DBOS.recover_workflows(list(gone))))
    for lost in (entry for entry in entries if entry.status in _GAVE_UP):
        database.run_write(jobs.fail, lost.workflow_id, None, _LOST)
    if over := [entry.workflow_id for entry in entries if entry.status != "PENDING"]:
        DBOS.delete_workflows(over)
