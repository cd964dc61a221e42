"""One attempt at one job: fit it in a fit process, hold it to its limits, and record how it ended."""

import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

from ordinate.errors import OrdinateError, StorageFull, Unavailable
from ordinate.logs import log
from ordinate.registry import blobs, jobs
from ordinate.registry.database import Database
from ordinate.registry.jobs import Job, JobResult, LiveState
from ordinate.schemas.versions import Failure
from ordinate.settings import MIB, Settings
from ordinate.worker.fit_pool import FitProcess
from ordinate.worker.outages import PatientDatabase, Stopping

_MAX_INTERRUPTIONS = 3
_CHECK_SECONDS = 0.25


class _Superseded(Exception):
    """The job was cancelled, deleted or given to another worker."""


class Attempt:
    def __init__(
        self, job: Job, process: FitProcess, database: Database, settings: Settings, stopping: threading.Event
    ) -> None:
        self._job, self._process, self._database, self._stopping = job, process, database, stopping
        self._patient = PatientDatabase(database, stopping)
        self._time_limit = job.request.time_limit or settings.job_seconds
        self._memory_limit = settings.job_memory_bytes
        self._started = self._step_started = self._checked = time.monotonic()
        self._progress = self._stored_progress = 0.0

    def run(self) -> None:
        """Raises `FitProcessDied` or `Stopping` if the job is still to be done."""
        self._log("training started")
        try:
            self._publish(self._fit())
            self._log("training ready")
        except _Superseded:
            self._log("training abandoned")
        except OrdinateError as error:
            failure = Failure.of(error)
            self._patient.write(jobs.fail, self._job.version_id, self._job.attempt, failure)
            self._log("training failed", code=failure.code)

    def _fit(self) -> blobs.Blob:
        if self._job.interruptions >= _MAX_INTERRUPTIONS:
            raise OrdinateError(
                f"The process that ran this fit died {_MAX_INTERRUPTIONS} times, as when a machine runs out "
                "of memory. Give the worker more, or train on fewer rows or columns.",
                code="interrupted",
            )
        stored = self._process.fit(self._job, self._watch)
        self._check_time()
        return blobs.Blob.of(stored)

    def _publish(self, blob: blobs.Blob) -> None:
        """The promotion is decided outside the write lock, and again if `live` has moved meanwhile."""
        while True:
            live = self._patient.read(jobs.live_state, self._job.model, self._job.number)
            self._step_started = time.monotonic()
            outcome = self._process.decide(live, self._watch)
            if self._patient.retry(partial(self._commit, blob, live, outcome)):
                return

    def _commit(self, blob: blobs.Blob, live: LiveState, outcome: JobResult) -> bool:
        job = self._job
        with blobs.write_with(self._database, blob) as (connection, blob_id):
            if jobs.live_state(connection, job.model, job.number) != live:
                blobs.delete(connection, blob_id)
                return False
            if not jobs.succeed(connection, job.version_id, job.attempt, blob_id, outcome):
                raise _Superseded
            return True

    def _watch(self, progress: float | None) -> None:
        if self._stopping.is_set():
            raise Stopping
        self._check_time()
        is_due = time.monotonic() - self._checked > _CHECK_SECONDS
        if progress is None or is_due:
            self._check_memory()
        self._progress = progress or self._progress
        if is_due:
            # The fit goes on through an outage.
            with suppress(Unavailable, StorageFull):
                self._report_progress()
            self._checked = time.monotonic()

    def _check_time(self) -> None:
        if time.monotonic() - self._step_started > self._time_limit:
            raise OrdinateError(
                f"The fit passed its time limit of {self._time_limit:g} s. Raise `time_limit`, or give "
                "`algorithm` and `params` to skip the search.",
                code="time_limit",
            )

    def _check_memory(self) -> None:
        if self._process.resident_bytes > self._memory_limit:
            raise OrdinateError(
                f"The fit passed its memory limit of {self._memory_limit // MIB} MiB. Train on fewer rows "
                "or columns, or raise ORDINATE_JOB_MEMORY_BYTES.",
                code="memory_limit",
            )

    def _report_progress(self) -> None:
        if not self._database.run_read(jobs.is_current, self._job):
            raise _Superseded
        if self._progress > self._stored_progress:
            with self._database.write(locked=False) as connection:
                jobs.set_progress(connection, self._job, self._progress)
            self._stored_progress = self._progress

    def _log(self, event: str, **fields: Any) -> None:
        seconds = round(time.monotonic() - self._started, 3)
        log(event, model=self._job.model, version=self._job.number, seconds=seconds, **fields)
