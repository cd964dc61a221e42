"""A version as its own job record. Each change is a compare-and-set, so a job ends exactly once."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from ordinate.names import LIVE
from ordinate.registry import aliases, changes, models
from ordinate.registry.paging import Row
from ordinate.registry.schema import now, versions
from ordinate.registry.versions import live_row, prune
from ordinate.schemas.common import Note
from ordinate.schemas.requests import TrainRequest
from ordinate.schemas.versions import UNFINISHED, Failure, ModelCard, Promotion, Status

_UNFINISHED = versions.c.status.in_(UNFINISHED)
_QUEUED_SIZES = sa.select(versions.c.is_small).where(versions.c.status == "queued").distinct()


@dataclass(frozen=True)
class Job:
    """One attempt at training a version."""

    version_id: str
    model: str
    number: int
    attempt: int
    interruptions: int
    is_small: bool
    dataset_id: str
    request: TrainRequest
    # Made when the request was accepted. They replace the table's notes with the same codes.
    notes: list[Note]


@dataclass(frozen=True)
class LiveState:
    """What a promotion is decided on. The decision holds only while this stays the same."""

    # The live version, if there is one.
    row: Row | None
    # Whether a person has moved `live` since the new version was accepted.
    overruled: bool


@dataclass(frozen=True)
class JobResult:
    """What is stored with a version's model."""

    card: ModelCard
    # What its callers rely on, as JSON.
    interface: dict[str, Any]
    promotion: Promotion


def unfinished(connection: sa.Connection) -> dict[str, bool]:
    """Whether each job is small, by its version's id, oldest first."""
    query = sa.select(versions.c.id, versions.c.is_small).where(_UNFINISHED).order_by(versions.c.created_at)
    return {row.id: row.is_small for row in connection.execute(query)}


def queued_sizes(connection: sa.Connection) -> list[bool]:
    """The distinct values of `is_small` among the queued jobs."""
    return list(connection.scalars(_QUEUED_SIZES))


def start(connection: sa.Connection, version_id: str) -> Job | None:
    """Begin a new attempt, which voids any earlier one. None if the job is over."""
    was_interrupted = sa.case((versions.c.status == "running", 1), else_=0)
    update = _update(version_id, None).values(
        status="running",
        progress=0,
        started_at=now(),
        attempt=versions.c.attempt + 1,
        interruptions=versions.c.interruptions + was_interrupted,
    )
    row = connection.execute(update.returning(versions)).first()
    if row is None:
        return None
    return Job(
        version_id=row.id,
        model=row.model,
        number=row.number,
        attempt=row.attempt,
        interruptions=row.interruptions,
        is_small=row.is_small,
        dataset_id=row.dataset_id,
        request=TrainRequest.model_validate(row.request),
        notes=[Note(**note) for note in row.card["notes"]],
    )


def is_current(connection: sa.Connection, job: Job) -> bool:
    query = sa.select(versions.c.attempt).where(versions.c.id == job.version_id, _UNFINISHED)
    return bool(connection.scalar(query) == job.attempt)


def set_progress(connection: sa.Connection, job: Job, progress: float) -> None:
    connection.execute(_update(job.version_id, job.attempt).values(progress=progress))


def requeue(connection: sa.Connection, job: Job) -> None:
    update = _update(job.version_id, job.attempt)
    connection.execute(update.values(status="queued", progress=0, started_at=None))


def live_state(connection: sa.Connection, name: str, number: int) -> LiveState:
    """What the promotion of `name@number` is decided on."""
    return LiveState(live_row(connection, name), models.is_overruled(connection, name, number))


def succeed(
    connection: sa.Connection, version_id: str, attempt: int | None, blob_id: str, outcome: JobResult
) -> bool:
    """Make the version ready, and live if it was promoted. False if this attempt no longer counts."""
    values = {
        "card": outcome.card.model_dump(mode="json"),
        "interface": outcome.interface,
        "promotion": outcome.promotion.model_dump(mode="json"),
        "blob_id": blob_id,
        "progress": 1,
    }
    why_live = outcome.promotion.reason if outcome.promotion.promoted else None
    return _finish(connection, version_id, attempt, "ready", values, why_live)


def fail(connection: sa.Connection, version_id: str, attempt: int | None, failure: Failure) -> None:
    _finish(connection, version_id, attempt, "failed", {"error": failure.model_dump()})


def cancel(connection: sa.Connection, version_id: str) -> bool:
    return _finish(connection, version_id, None, "cancelled", {})


def _update(version_id: str, attempt: int | None) -> sa.Update:
    """Matches only an unfinished version and, if `attempt` is given, only that attempt."""
    update = versions.update().where(versions.c.id == version_id, _UNFINISHED)
    return update if attempt is None else update.where(versions.c.attempt == attempt)


def _finish(
    connection: sa.Connection,
    version_id: str,
    attempt: int | None,
    status: Status,
    values: dict[str, Any],
    why_live: str | None = None,
) -> bool:
    update = _update(version_id, attempt).values(status=status, finished_at=now(), **values)
    row = connection.execute(update.returning(*versions.c["model", "number", "key_name"])).first()
    if row is None:
        return False
    if why_live is not None:
        aliases.move(
            connection, row.model, LIVE, row.number, action="promote", reason=why_live, key=row.key_name
        )
    # Someone may be waiting to read this version, however old its number is.
    prune(connection, row.model, spare=row.number)
    changes.announce(connection, row.model)
    return True
