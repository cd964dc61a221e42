"""Accepting a training, and waiting for it."""

import asyncio
import hashlib
from dataclasses import dataclass
from time import monotonic

import orjson
import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate.errors import Busy, Conflict, InvalidInput, Unavailable
from ordinate.operations.datasets import prepare
from ordinate.operations.session import Session
from ordinate.registry import blobs, datasets, jobs, versions
from ordinate.schemas.requests import TrainRequest
from ordinate.schemas.tables import Dataset, ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.schemas.versions import UNFINISHED, ModelCard, Version
from ordinate.settings import Settings
from ordinate.tables.source import Source
from ordinate.training.roles import check_request

_FIRST_PAUSE, _LONGEST_PAUSE = 0.004, 0.1


async def submit(
    session: Session,
    name: str,
    request: TrainRequest,
    source: Source | None,
    idempotency_key: str | None = None,
) -> Version:
    """Store the table, a queued version and its job together."""
    session.caller.require("admin", name)
    settings = session.services.settings
    _check_fields(request, source, settings)
    await run_sync(session.services.queue.open)
    if source is None:
        dataset, blob = await session.read(datasets.get, request.dataset or "", session.caller.viewer), None
    else:
        only, ignore = _needed_columns(request), request.exclude or ()
        dataset, blob = await run_sync(prepare, source, request, settings, only, ignore)
    targets = check_request(request, dataset.columns, dataset.row_count, settings)
    submission = _Submission(session, name, request, targets, dataset, idempotency_key or None)
    if blob is None:
        return await session.write(submission.store, None)
    return await session.write_with(blob, submission.store)


async def wait(session: Session, name: str, number: int, seconds: float) -> Version:
    """The version when it has ended, or as it is after `seconds`."""
    session.caller.require("read", name)
    services, started = session.services, monotonic()
    while (left := started + seconds - monotonic()) > 0 and not services.stopping:
        await services.catalog.catch_up()
        model = services.catalog.models.get(name)
        version = model.versions.get(number) if model else None
        if version is None or version.status not in UNFINISHED:
            break
        await asyncio.sleep(min(left, _LONGEST_PAUSE, _FIRST_PAUSE + (monotonic() - started) / 50))
    found = await session.read(versions.get, name, number)
    return found if found.status in UNFINISHED else await session.once_visible(name, found)


async def follow(session: Session, accepted: Version, seconds: float) -> Version:
    """`wait`, for the request that started the training: an outage must not hide that it was accepted."""
    try:
        return await wait(session, accepted.model, accepted.version, seconds)
    except Unavailable:
        return accepted


async def cancel(session: Session, name: str, number: int) -> Version:
    session.caller.require("admin", name)

    def stop(connection: sa.Connection) -> Version:
        row = versions.row_of(connection, name, number)
        if not jobs.cancel(connection, row.id) and row.status != "cancelled":
            raise Conflict(f"{name}@{number} has already ended as {row.status!r}.", code="already_finished")
        return versions.get(connection, name, number)

    return await session.write(stop)


def _check_fields(request: TrainRequest, source: Source | None, settings: Settings) -> None:
    if (source is None) == (request.dataset is None):
        raise InvalidInput("Send one table: a file, JSON `rows`, or the id of a `dataset`.", code="no_table")
    if request.dataset and (given := request.model_fields_set & ReadOptions.model_fields.keys()):
        raise InvalidInput(f"A dataset is already read, so give `{min(given)}` when you upload it.")
    if request.time_limit and request.time_limit > settings.job_seconds:
        raise InvalidInput(f"`time_limit` is at most {settings.job_seconds:g} s (ORDINATE_JOB_SECONDS).")


def _needed_columns(spec: TrainSpec) -> list[str] | None:
    return spec.features and [*spec.target, *spec.features, *(spec.order_by or ()), *(spec.group_by or ())]


@dataclass(frozen=True)
class _Submission:
    """A checked request, ready to be stored."""

    session: Session
    name: str
    request: TrainRequest
    targets: list[str]
    dataset: Dataset
    idempotency_key: str | None

    @property
    def fingerprint(self) -> str:
        fields = self.request.model_dump(mode="json", exclude_unset=True, exclude={"wait"})
        return hashlib.sha256(
            orjson.dumps([self.dataset.id, fields], option=orjson.OPT_SORT_KEYS)
        ).hexdigest()

    def store(self, connection: sa.Connection, blob_id: str | None) -> Version:
        if (number := self._earlier_number(connection)) is not None:
            if blob_id:
                blobs.delete(connection, blob_id)
            return versions.get(connection, self.name, number)
        self._check_room(connection)
        if blob_id:
            datasets.add(connection, self.dataset, blob_id)
        else:
            datasets.get(connection, self.dataset.id, self.session.caller.viewer)
        version = versions.add(
            connection,
            self.name,
            ModelCard(algorithm=self.request.algorithm, targets=self.targets),
            self.request,
            dataset_id=self.dataset.id,
            key_name=self.session.caller.key_name,
            idempotency_key=self.idempotency_key,
            fingerprint=self.fingerprint,
        )
        self.session.services.queue.add(connection, version.id)
        return versions.get(connection, self.name, version.number)

    def _earlier_number(self, connection: sa.Connection) -> int | None:
        first = self.idempotency_key and versions.by_idempotency_key(
            connection, self.name, self.idempotency_key
        )
        if not first:
            return None
        if first.fingerprint != self.fingerprint:
            raise InvalidInput(
                f"This Idempotency-Key made {self.name}@{first.number} from another request. Use a new key.",
                code="idempotency_key_reused",
            )
        return int(first.number)

    def _check_room(self, connection: sa.Connection) -> None:
        limit = self.session.services.settings.max_queued_jobs
        if len(jobs.unfinished_ids(connection)) >= limit:
            raise Busy(f"The queue is at its limit of {limit} trainings. Try again later, or add a worker.")
