"""One attempt at one job: fit it in a child, hold it to its limits, and record how it ended."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import sqlalchemy as sa

from ordinate.errors import OrdinateError, StorageFull, Unavailable
from ordinate.logs import log
from ordinate.promotion.decision import VerdictNeeded, live_interface, promote
from ordinate.registry import blobs, datasets, jobs, versions
from ordinate.registry.database import Database
from ordinate.registry.paging import Row
from ordinate.schemas.versions import Failure, Promotion
from ordinate.settings import MIB, Settings
from ordinate.worker.child import Child
from ordinate.worker.messages import Report, Task

Result = TypeVar("Result")

MAX_INTERRUPTIONS = 3
_CHECK_SECONDS = 0.25
_RETRY_SECONDS = 0.5


class Stopping(Exception):
    """The worker is shutting down."""


class _Superseded(Exception):
    """The job was cancelled, deleted or given to another worker."""


def through_outages(
    action: Callable[[], Result], stopping: threading.Event, *also: type[Exception]
) -> Result:
    """Repeat `action` until the database takes it."""
    while True:
        with suppress(Unavailable, *also):
            return action()
        if stopping.wait(_RETRY_SECONDS):
            raise Stopping


class Attempt:
    def __init__(
        self, job: Row, child: Child, database: Database, settings: Settings, stopping: threading.Event
    ) -> None:
        self._job, self._child, self._database, self._stopping = job, child, database, stopping
        self._seconds: float = job.request.get("time_limit") or settings.job_seconds
        self._memory_bytes = settings.job_memory_bytes
        self._started = self._checked = time.monotonic()
        self._progress = self._stored_progress = 0.0

    def run(self) -> None:
        """Raises `ChildDied` or `Stopping` if the job is still to be done."""
        self._log("training started")
        try:
            self._succeed(*self._fit())
        except _Superseded:
            self._log("training abandoned")
        except OrdinateError as error:
            failure = Failure(code=error.code, detail=error.detail)
            through_outages(lambda: self._fail(failure), self._stopping, StorageFull)

    def _fit(self) -> tuple[Report, blobs.Blob]:
        if self._job.interruptions >= MAX_INTERRUPTIONS:
            raise OrdinateError(
                f"The process that ran this fit died {MAX_INTERRUPTIONS} times, as when a machine runs out "
                "of memory. Give the worker more, or train on fewer rows or columns.",
                code="interrupted",
            )
        task = Task(request=self._job.request, live=self._read(live_interface, self._job.model))
        report, data = self._child.run(task, self._read(datasets.content, self._job.dataset_id), self._watch)
        if report.failure:
            raise OrdinateError(report.failure.detail, code=report.failure.code)
        self._check_time()
        return report, blobs.Blob.of(data)

    def _succeed(self, fit: Report, blob: blobs.Blob) -> None:
        verdicts: dict[int, Promotion] = {}
        while True:
            try:
                return through_outages(lambda: self._commit(fit, blob, verdicts), self._stopping)
            except VerdictNeeded as need:
                verdicts[need.incumbent_version] = self._judge(need.incumbent_version)

    def _commit(self, fit: Report, blob: blobs.Blob, verdicts: dict[int, Promotion]) -> None:
        assert fit.card is not None
        with blobs.write_with(self._database, blob) as (connection, blob_id):
            if not jobs.succeed(connection, self._job.id, self._job.attempt, fit.card, blob_id):
                raise _Superseded
            promote(connection, self._job, fit.interface, verdicts)
        self._log("training ready")

    def _judge(self, incumbent: int) -> Promotion:
        try:
            stored = self._read(versions.stored_model, self._job.model, incumbent)
        except OrdinateError as error:
            return _no_verdict(error.detail)
        report, _ = self._child.run(Task(incumbent_version=incumbent), stored, self._watch)
        return report.verdict or _no_verdict(report.failure.detail if report.failure else "")

    def _fail(self, failure: Failure) -> None:
        with self._database.write() as connection:
            jobs.fail(connection, self._job.id, self._job.attempt, failure)
        self._log("training failed", code=failure.code)

    def _read(self, query: Callable[..., Result], *arguments: Any) -> Result:
        def read() -> Result:
            with self._database.read() as connection:
                return query(connection, *arguments)

        return through_outages(read, self._stopping)

    def _watch(self, progress: float | None) -> None:
        if self._stopping.is_set():
            raise Stopping
        self._check_time()
        if progress is None or time.monotonic() - self._checked > _CHECK_SECONDS:
            self._check_memory()
        self._progress = progress or self._progress
        if time.monotonic() - self._checked > _CHECK_SECONDS:
            # The fit goes on through an outage.
            with suppress(Unavailable, StorageFull):
                self._report()
            self._checked = time.monotonic()

    def _check_time(self) -> None:
        if time.monotonic() - self._started > self._seconds:
            raise OrdinateError(
                f"The fit passed its time limit of {self._seconds:g} s. Raise `time_limit`, or give "
                "`algorithm` and `params` to skip the search.",
                code="time_limit",
            )

    def _check_memory(self) -> None:
        if self._child.resident_bytes > self._memory_bytes:
            raise OrdinateError(
                f"The fit passed its memory limit of {self._memory_bytes // MIB} MiB. Train on fewer rows "
                "or columns, or raise ORDINATE_JOB_MEMORY_BYTES.",
                code="memory_limit",
            )

    def _report(self) -> None:
        moved = self._progress > self._stored_progress
        with self._database.write(locked=False) if moved else self._database.read() as connection:
            self._confirm(connection)
            if moved:
                jobs.set_progress(connection, self._job.id, self._job.attempt, self._progress)
        self._stored_progress = self._progress

    def _confirm(self, connection: sa.Connection) -> None:
        if not jobs.is_current(connection, self._job.id, self._job.attempt):
            raise _Superseded

    def _log(self, event: str, **fields: Any) -> None:
        seconds = round(time.monotonic() - self._started, 3)
        log(event, model=self._job.model, version=self._job.number, seconds=seconds, **fields)


def _no_verdict(cause: str) -> Promotion:
    return Promotion(promoted=False, reason=f"It could not be compared with the live version. {cause}")
