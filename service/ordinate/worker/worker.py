"""A worker: takes jobs from the queue and runs each in a warm child process."""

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
from ordinate.registry.paging import Row
from ordinate.settings import Settings
from ordinate.worker.attempt import Attempt, Stopping, through_outages
from ordinate.worker.child import Child, ChildDied
from ordinate.worker.queue import APPLICATION_VERSION, QUEUE, WORKFLOW, Queue
from ordinate.worker.recovery import Lookout

# The queue's own poll is costly, so it is slow, and a cheap look at the registry wakes it for new jobs.
_POLL_SECONDS = 0.5
_LOOK_SECONDS = 0.015


class Worker:
    def __init__(self, database: Database, settings: Settings, stopping: threading.Event) -> None:
        self._database, self._settings, self._stopping = database, settings, stopping
        self._id = processes.new_id()
        self._lookout = Lookout(database, self._id, settings.lease_seconds)
        # Last in, first out: the child that ran last is the warmest.
        self._idle: LifoQueue[Child] = LifoQueue()

    def run(self) -> None:
        """Work until `stopping` is set, then hand running jobs back. The process must exit afterwards."""
        for _ in range(self._settings.concurrent_jobs):
            self._idle.put(Child())
        self._lookout.renew()
        self._join_queue()
        threading.Thread(target=self._wake_for_jobs, daemon=True).start()
        log("worker ready", worker=self._id)
        while not self._stopping.wait(min(1, self._settings.lease_seconds / 4)):
            self._look_out()
        for _ in range(self._settings.concurrent_jobs):
            self._idle.get().kill()
        self._lookout.leave()
        log("worker stopped", worker=self._id)

    def _join_queue(self) -> None:
        Queue(self._database).configure(self._settings.concurrent_jobs, _POLL_SECONDS)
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
        while not self._stopping.wait(_LOOK_SECONDS):
            try:
                with self._database.read() as connection:
                    if not self._idle.empty() and jobs.any_queued(connection):
                        DBOS.wake_queue(QUEUE)
            except OrdinateError:
                self._stopping.wait(_POLL_SECONDS)

    def _look_out(self) -> None:
        try:
            self._lookout.renew()
            self._lookout.sweep()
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
        with self._child() as child:
            job = through_outages(lambda: self._start(version_id), self._stopping, StorageFull)
            if job is None:
                return True
            try:
                Attempt(job, child, self._database, self._settings, self._stopping).run()
            except ChildDied:
                return False
            except Stopping:
                with suppress(Unavailable, StorageFull), self._database.write() as connection:
                    jobs.hand_back(connection, job.id, job.attempt)
                raise
            return True

    def _start(self, version_id: str) -> Row | None:
        if self._stopping.is_set():
            raise Stopping
        with self._database.write(locked=False) as connection:
            return jobs.start(connection, version_id)

    @contextmanager
    def _child(self) -> Iterator[Child]:
        child = self._idle.get()
        try:
            child = self._renewed(child)
            yield child
            child = self._renewed(child)
        finally:
            self._idle.put(child)

    def _renewed(self, child: Child) -> Child:
        if child.is_reusable or self._stopping.is_set():
            return child
        child.kill()
        return Child()
