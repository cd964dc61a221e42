"""A worker: takes jobs from the queue and runs each in a warm fit process."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import LifoQueue

from dbos import DBOS, DBOSPortableJSONSerializer

from ordinate.errors import OrdinateError, StorageFull, Unavailable
from ordinate.logs import log
from ordinate.registry import jobs, processes
from ordinate.registry.database import Database
from ordinate.settings import Settings
from ordinate.worker.attempt import Attempt
from ordinate.worker.fit_process import FitProcess, FitProcessDied
from ordinate.worker.outages import PatientDatabase, Stopping
from ordinate.worker.queue import APPLICATION_VERSION, QUEUE, WORKFLOW, Queue
from ordinate.worker.recovery import WorkerLease, enqueue_unfinished, recover_jobs

# The queue's own poll is costly, so it is slow, and a cheap look at the registry wakes it for new jobs.
_POLL_SECONDS = 0.5
_WAKE_SECONDS = 0.015


class Worker:
    def __init__(self, database: Database, settings: Settings, stopping: threading.Event) -> None:
        self._database, self._settings, self._stopping = database, settings, stopping
        self._id = processes.new_id()
        self._lease = WorkerLease(database, self._id, settings.lease_seconds)
        # Last in, first out: the process that ran last is the warmest.
        self._idle: LifoQueue[FitProcess] = LifoQueue()

    def run(self) -> None:
        """Work until `stopping` is set, then requeue the running jobs. The process must exit afterwards."""
        for _ in range(self._settings.concurrent_jobs):
            self._idle.put(FitProcess())
        self._lease.renew()
        self._join_queue()
        threading.Thread(target=self._wake_for_jobs, daemon=True).start()
        log("worker ready", worker=self._id)
        while not self._stopping.wait(min(1, self._settings.lease_seconds / 4)):
            self._renew_and_recover()
        for _ in range(self._settings.concurrent_jobs):
            self._idle.get().kill()
        self._lease.release()
        log("worker stopped", worker=self._id)

    def _join_queue(self) -> None:
        queue = Queue(self._database)
        queue.configure(self._settings.concurrent_jobs, _POLL_SECONDS)
        enqueue_unfinished(self._database, queue)
        DBOS(
            config={
                "name": "ordinate",
                "system_database_url": self._database.url.render_as_string(hide_password=False),
                "system_database_engine": self._database.engine,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "run_migrations": False,
                "log_level": "ERROR",
            }
        )

        # It has no steps: a job that is recovered starts again, and its result is a compare-and-set.
        @DBOS.workflow(name=WORKFLOW)
        def train(version_id: str) -> None:
            self._train(version_id)

        DBOS.launch()

    def _wake_for_jobs(self) -> None:
        while not self._stopping.wait(_WAKE_SECONDS):
            try:
                with self._database.read() as connection:
                    if not self._idle.empty() and jobs.any_queued(connection):
                        DBOS.wake_queue(QUEUE)
            except OrdinateError:
                self._stopping.wait(_POLL_SECONDS)

    def _renew_and_recover(self) -> None:
        try:
            self._lease.renew()
            recover_jobs(self._database)
        except Exception as error:
            log("lease not renewed", level=logging.WARNING, error=error)

    def _train(self, version_id: str) -> None:
        try:
            while not self._attempt(version_id):
                log("fit process died", level=logging.WARNING)
        except Stopping:
            # Returning would tell the queue that the job is done.
            threading.Event().wait()

    def _attempt(self, version_id: str) -> bool:
        """Whether the job is over."""
        with self._fit_process() as process:
            if self._stopping.is_set():
                raise Stopping
            job = PatientDatabase(self._database, self._stopping).write(jobs.start, version_id)
            if job is None:
                return True
            try:
                Attempt(job, process, self._database, self._settings, self._stopping).run()
            except FitProcessDied:
                return False
            except Stopping:
                with suppress(Unavailable, StorageFull):
                    self._database.run_write(jobs.requeue, job)
                raise
            return True

    @contextmanager
    def _fit_process(self) -> Iterator[FitProcess]:
        process = self._idle.get()
        try:
            process = self._usable(process)
            yield process
            process = self._usable(process)
        finally:
            self._idle.put(process)

    def _usable(self, process: FitProcess) -> FitProcess:
        if process.is_reusable or self._stopping.is_set():
            return process
        process.kill()
        return FitProcess()
