"""DBOS does not notice dead workers, so each worker holds a lease and requeues the jobs of those without."""

import time
from collections.abc import Container
from contextlib import suppress

import sqlalchemy as sa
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


class JobRecovery:
    """Sees that every unfinished version is either on the queue or in the hands of a living worker."""

    def __init__(self, database: Database, queue: Queue, worker_id: str, running: Container[str]) -> None:
        self._database, self._queue, self._worker_id, self._running = database, queue, worker_id, running
        self._idle_claims: set[str] = set()

    def sweep(self) -> None:
        # First, so that a version which is accepted meanwhile is not taken for one without an entry.
        unfinished = self._database.run_read(jobs.unfinished)
        entries = DBOS.list_workflows(load_input=False, load_output=False)
        claims = {entry.workflow_id: entry.executor_id for entry in entries if entry.status == "PENDING"}
        self._requeue_from_dead_workers(claims)
        for entry in entries:
            if entry.status in _GAVE_UP:
                self._database.run_write(jobs.fail, entry.workflow_id, None, _LOST)
        ended = [entry.workflow_id for entry in entries if entry.status in ("SUCCESS", *_GAVE_UP)]
        if useless := [*ended, *self._stale_claims(claims)]:
            DBOS.delete_workflows(useless)
        if unqueued := unfinished.keys() - {entry.workflow_id for entry in entries}:
            self._database.run_write(self._enqueue, unqueued)

    def _requeue_from_dead_workers(self, claims: dict[str, str | None]) -> None:
        if holders := {worker_id for worker_id in claims.values() if worker_id} - {self._worker_id}:
            dead = holders - self._database.run_read(processes.listed, "worker")
            if dead:
                log("jobs requeued", count=len(DBOS.recover_workflows(list(dead))))

    def _stale_claims(self, claims: dict[str, str | None]) -> set[str]:
        """This worker's claims that it has not worked on for two sweeps: DBOS failed to start or end them."""
        before = self._idle_claims
        self._idle_claims = {
            version_id
            for version_id, worker_id in claims.items()
            if worker_id == self._worker_id and version_id not in self._running
        }
        return before & self._idle_claims

    def _enqueue(self, connection: sa.Connection, version_ids: set[str]) -> None:
        """Versions have no entry in a restored backup, or after the queue has moved to another schema."""
        for version_id, is_small in jobs.unfinished(connection).items():
            if version_id in version_ids:
                self._queue.add(connection, version_id, is_small=is_small)
