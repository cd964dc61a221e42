"""Accepting a training, and waiting for it."""

import asyncio
import hashlib
from dataclasses import dataclass
from datetime import timedelta
from time import monotonic
from typing import Any

import orjson
import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate.errors import Busy, Conflict, InvalidInput, Unavailable
from ordinate.operations import dataset_preparation, request_reuse
from ordinate.operations.dataset_preparation import Prepared
from ordinate.operations.datasets import reading, require_one_table
from ordinate.operations.request_reuse import Recipe
from ordinate.operations.session import Session
from ordinate.registry import blobs, jobs, versions
from ordinate.registry.schema import now
from ordinate.schemas.requests import TrainRequest
from ordinate.schemas.tables import Dataset, ReadOptions
from ordinate.schemas.training import AUTO
from ordinate.schemas.versions import UNFINISHED, ModelCard, Version
from ordinate.settings import Settings
from ordinate.tables.source import Source
from ordinate.training.column_roles import check_request

_FIRST_PAUSE, _LONGEST_PAUSE = 0.004, 0.1
# Within all of these, a training takes seconds.
_SMALL_ROWS, _SMALL_CELLS, _SMALL_FITS = 2000, 100_000, 200
_LATELY = timedelta(days=1)


async def submit(
    session: Session,
    name: str,
    asked: TrainRequest,
    source: Source | None,
    idempotency_key: str | None = None,
    *,
    filename: str | None = None,
) -> Version:
    """Store the table, a queued version and its job together."""
    session.caller.require("admin", name)
    settings = session.services.settings
    recipe = await request_reuse.find(session, name, asked)
    _check_fields(asked, source, settings)
    request = request_reuse.apply(recipe, asked, await _reading_of_dataset(session, asked))
    await run_sync(session.services.queue.open)
    with request_reuse.naming_inherited_layout(asked, request):
        prepared = await _prepare(session, request, recipe, source)
        targets = check_request(request, prepared.dataset.columns, prepared.dataset.row_count, settings)
    submission = _Submission(
        session=session,
        name=name,
        request=request,
        targets=targets,
        prepared=prepared,
        dataset_name=recipe.dataset_name if recipe and request.append else filename or prepared.dataset.name,
        live_dataset_id=recipe.dataset_id if recipe and request.append and not asked.like else None,
        idempotency_key=idempotency_key or None,
        fingerprint=_fingerprint(prepared.sent_id, asked),
    )
    return await session.write_with(prepared.blob, submission.store)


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


async def activity(session: Session, limit: int = 100) -> list[Version]:
    """The trainings that wait or run, then each model's latest if it failed within a day."""
    session.caller.require("read")
    return await session.read(versions.active, session.caller.models, now() - _LATELY, limit)


def _check_fields(request: TrainRequest, source: Source | None, settings: Settings) -> None:
    require_one_table(source, request.dataset)
    if request.time_limit and request.time_limit > settings.job_seconds:
        raise InvalidInput(f"`time_limit` is at most {settings.job_seconds:g} s (ORDINATE_JOB_SECONDS).")


async def _reading_of_dataset(session: Session, request: TrainRequest) -> dict[str, Any]:
    """The options that the named dataset was read with. A request may repeat them, and change `types`."""
    if request.dataset is None:
        return {}
    used = await reading(session, request.dataset)
    for option in sorted(request.model_fields_set & ReadOptions.model_fields.keys() - {"types"}):
        if getattr(request, option) != getattr(used, option):
            raise InvalidInput(f"A dataset is already read, so give `{option}` when you upload it.")
    return used.model_dump(mode="json", exclude_defaults=True)


async def _prepare(
    session: Session, request: TrainRequest, recipe: Recipe | None, source: Source | None
) -> Prepared:
    dataset_id = request.dataset or ""
    if recipe and request.append:
        needed = _needed_to_append(request, recipe)
        options: ReadOptions = request
        if source is None:
            source, options = await dataset_preparation.as_source(session, dataset_id), ReadOptions()
        return await dataset_preparation.by_appending(session, recipe.dataset_id, source, options, needed)
    if source is None:
        return await dataset_preparation.from_stored(session, dataset_id, request)
    return await dataset_preparation.from_source(
        session, source, request, request.needed_columns(), request.exclude or ()
    )


def _needed_to_append(request: TrainRequest, recipe: Recipe) -> list[str]:
    """The columns that the new rows must have: those that a fit reads, going by the earlier one."""
    spec = request.model_copy(update={"features": request.features or recipe.used_columns, "exclude": None})
    excluded = set(request.exclude or ())
    return [name for name in spec.needed_columns() or () if name not in excluded]


def _fingerprint(sent_id: str, asked: TrainRequest) -> str:
    """Of what was sent, not of what it came to: a repeat may find another version live."""
    sent = orjson.dumps([sent_id, asked.given_fields()], option=orjson.OPT_SORT_KEYS)
    return hashlib.sha256(sent).hexdigest()


def _is_small(request: TrainRequest, dataset: Dataset) -> bool:
    fits = max(request.folds, 1) * (request.params.candidate_count() if request.params else 1)
    cells = dataset.row_count * len(dataset.columns)
    return dataset.row_count <= _SMALL_ROWS and cells <= _SMALL_CELLS and fits <= _SMALL_FITS


@dataclass(frozen=True)
class _Submission:
    """A checked request, ready to be stored."""

    session: Session
    name: str
    request: TrainRequest
    targets: list[str]
    prepared: Prepared
    dataset_name: str | None
    # If the rows were appended to the live version's table: that table.
    live_dataset_id: str | None
    idempotency_key: str | None
    fingerprint: str

    def store(self, connection: sa.Connection, blob_id: str | None) -> Version:
        if (number := self._earlier_number(connection)) is not None:
            if blob_id:
                blobs.delete(connection, blob_id)
            return versions.get(connection, self.name, number)
        self._check_room(connection)
        self._check_no_rows_are_lost(connection)
        self.prepared.store(connection, blob_id)
        algorithm = self.request.algorithm
        is_small = _is_small(self.request, self.prepared.dataset)
        version = versions.add(
            connection,
            self.name,
            ModelCard(
                algorithm=algorithm if isinstance(algorithm, str) else AUTO,
                targets=self.targets,
                notes=list(self.prepared.notes),
            ),
            self.request,
            is_small=is_small,
            dataset_id=self.prepared.dataset.id,
            dataset_name=self.dataset_name,
            key_name=self.session.caller.key_name,
            idempotency_key=self.idempotency_key,
            fingerprint=self.fingerprint,
        )
        self.session.services.queue.add(connection, version.id, is_small=is_small)
        return versions.get(connection, self.name, version.number)

    def _earlier_number(self, connection: sa.Connection) -> int | None:
        if self.idempotency_key is None:
            return None
        first = versions.by_idempotency_key(connection, self.name, self.idempotency_key)
        if first is None:
            return None
        if first.fingerprint != self.fingerprint:
            raise InvalidInput(
                f"This Idempotency-Key made {self.name}@{first.number} from another request. Use a new key.",
                code="idempotency_key_reused",
            )
        return int(first.number)

    def _check_room(self, connection: sa.Connection) -> None:
        limit = self.session.services.settings.max_queued_jobs
        if len(jobs.unfinished(connection)) >= limit:
            raise Busy(f"The queue is at its limit of {limit} trainings. Try again later, or add a worker.")

    def _check_no_rows_are_lost(self, connection: sa.Connection) -> None:
        """Two appends to one table would each lack the other's rows, and the later would go live."""
        if self.live_dataset_id is None:
            return
        for number, dataset_id in versions.live_or_unfinished(connection, self.name).items():
            if dataset_id not in (self.live_dataset_id, self.prepared.dataset.id):
                raise Conflict(
                    f"{self.name}@{number} has other rows, which this `append` would leave out. "
                    "Send it again once that version has ended.",
                    code="append_in_conflict",
                )
