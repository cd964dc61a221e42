"""A worker: takes jobs from the queue and runs each in a warm fit process."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dbos import DBOS, DBOSPortableJSONSerializer

from ordinate.errors import StorageFull, Unavailable
from ordinate.logs import log
from ordinate.registry import jobs, processes
from ordinate.registry.database import Database
from ordinate.settings import Settings
from ordinate.worker.attempt import Attempt
from ordinate.worker.fit_pool import FitPool, FitProcessDied
from ordinate.worker.outages import PatientDatabase, Stopping
from ordinate.worker.queue import APPLICATION_VERSION, QUEUE_NAMES, WORKFLOW, Queue
from ordinate.worker.recovery import JobRecovery, WorkerLease

# The queue's own poll is costly, so it is slow, and a cheap look at the registry wakes it for new jobs.
_POLL_SECONDS = 0.5
_WAKE_SECONDS = 0.015
# After a while with no job, it looks less often.
_IDLE_AFTER_SECONDS, _IDLE_WAKE_SECONDS = 20, 0.075


class Worker:
    def __init__(self, database: Database, settings: Settings, stopping: threading.Event) -> None:
        self._database, self._settings, self._stopping = database, settings, stopping
        self._patient = PatientDatabase(database, stopping)
        self._id = processes.new_id()
        self._lease = WorkerLease(database, self._id, settings.lease_seconds)
        self._queue = Queue(database)
        self._pool = FitPool(settings.concurrent_jobs)
        # Whether each job in hand is small, by its version's id.
        self._running: dict[str, bool] = {}
        self._busy_at = time.monotonic()

    def run(self) -> None:
        """Work until `stopping` is set, then requeue the running jobs. The process must exit afterwards."""
        self._pool.fill()
        self._database.even_if_full(self._lease.renew)
        seconds = min(1, self._settings.lease_seconds / 4)
        self._repeat("renewing the lease", seconds, self._lease.renew)
        self._join_queue()
        recovery = JobRecovery(self._database, self._queue, self._id, self._running)
        self._repeat("recovering jobs", seconds, recovery.sweep)
        self._repeat("looking for jobs", _WAKE_SECONDS, self._wake_queues)
        log("worker ready", worker=self._id)
        self._stopping.wait()
        while self._running:
            time.sleep(_WAKE_SECONDS)
        self._pool.close()
        self._lease.release()
        log("worker stopped", worker=self._id)

    def _join_queue(self) -> None:
        self._queue.configure(self._settings.concurrent_jobs, _POLL_SECONDS)
        DBOS(
            config={
                "name": "ordinate",
                "system_database_url": self._database.url.render_as_string(hide_password=False),
                "system_database_engine": self._database.engine,
                "dbos_system_schema": self._queue.schema,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                # A pooler cannot pass notifications on.
                "use_listen_notify": False,
                "log_level": "ERROR",
            }
        )

        # It has no steps: a job that is recovered starts again, and its result is a compare-and-set.
        @DBOS.workflow(name=WORKFLOW)
        def train(version_id: str) -> None:
            self._train(version_id)

        DBOS.launch()

    def _repeat(self, what: str, seconds: float, step: Callable[[], None]) -> None:
        """Run `step` in a thread until the worker stops, logging the first error of each streak."""

        def loop() -> None:
            failing = False
            while not self._stopping.wait(max(seconds, _POLL_SECONDS) if failing else seconds):
                try:
                    step()
                    failing = False
                except Exception as error:
                    if not failing:
                        log(f"{what} failed", level=logging.WARNING, error=error)
                    failing = True

        threading.Thread(target=loop, name=what, daemon=True).start()

    def _wake_queues(self) -> None:
        if self._running:
            self._busy_at = time.monotonic()
        elif time.monotonic() - self._busy_at > _IDLE_AFTER_SECONDS:
            self._stopping.wait(_IDLE_WAKE_SECONDS - _WAKE_SECONDS)
        running = list(self._running.values())
        for is_small in self._database.run_read(jobs.queued_sizes):
            if running.count(is_small) < self._settings.concurrent_jobs:
                DBOS.wake_queue(QUEUE_NAMES[is_small])

    def _train(self, version_id: str) -> None:
        self._running[version_id] = False
        self._busy_at = time.monotonic()
        try:
            with suppress(Stopping):
                while not self._attempt(version_id):
                    log("fit process died", level=logging.WARNING)
                return
        except Exception as error:
            log("training broke off", level=logging.ERROR, error=error)
            raise
        finally:
            self._running.pop(version_id, None)
        # The worker is stopping. Returning would tell the queue that the job is done.
        threading.Event().wait()

    def _attempt(self, version_id: str) -> bool:
        """Whether the job is over."""
        if self._stopping.is_set():
            raise Stopping
        job = self._patient.write(jobs.start, version_id)
        if job is None:
            return True
        self._running[version_id] = job.is_small
        try:
            with self._pool.borrow() as process:
                Attempt(job, process, self._database, self._settings, self._stopping).run()
        except FitProcessDied:
            return False
        except Stopping:
            with suppress(Unavailable, StorageFull):
                self._database.run_write(jobs.requeue, job)
            raise
        return True
