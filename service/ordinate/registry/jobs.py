"""A version as its own job record. Each change is a compare-and-set, so a job ends exactly once."""

from typing import Any

import sqlalchemy as sa

from ordinate.registry import changes
from ordinate.registry.paging import Row
from ordinate.registry.tables import now, versions
from ordinate.schemas.versions import UNFINISHED, Card, Failure, Promotion, Status

_UNFINISHED = versions.c.status.in_(UNFINISHED)
_ANY_QUEUED = sa.select(versions.c.number).where(versions.c.status == "queued").limit(1)


def unfinished_ids(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(versions.c.id).where(_UNFINISHED).order_by("created_at")))


def any_queued(connection: sa.Connection) -> bool:
    return connection.scalar(_ANY_QUEUED) is not None


def start(connection: sa.Connection, version_id: str) -> Row | None:
    """Begin a new attempt, which voids any earlier one. None if the job is over."""
    was_interrupted = sa.case((versions.c.status == "running", 1), else_=0)
    update = _open(version_id, None).values(
        status="running",
        progress=0,
        started_at=now(),
        attempt=versions.c.attempt + 1,
        interruptions=versions.c.interruptions + was_interrupted,
    )
    return connection.execute(update.returning(versions)).first()


def is_current(connection: sa.Connection, version_id: str, attempt: int) -> bool:
    query = sa.select(versions.c.attempt).where(versions.c.id == version_id, _UNFINISHED)
    return bool(connection.scalar(query) == attempt)


def set_progress(connection: sa.Connection, version_id: str, attempt: int, progress: float) -> None:
    connection.execute(_open(version_id, attempt).values(progress=progress))


def hand_back(connection: sa.Connection, version_id: str, attempt: int) -> None:
    connection.execute(_open(version_id, attempt).values(status="queued", progress=0, started_at=None))


def succeed(connection: sa.Connection, version_id: str, attempt: int, card: Card, blob_id: str) -> bool:
    stored = {"card": card.model_dump(mode="json"), "blob_id": blob_id, "progress": 1}
    return _finish(connection, version_id, attempt, "ready", stored)


def fail(connection: sa.Connection, version_id: str, attempt: int | None, failure: Failure) -> bool:
    return _finish(connection, version_id, attempt, "failed", {"error": failure.model_dump()})


def cancel(connection: sa.Connection, version_id: str) -> bool:
    return _finish(connection, version_id, None, "cancelled", {})


def record_promotion(
    connection: sa.Connection, version_id: str, promotion: Promotion, interface: Any
) -> None:
    update = versions.update().where(versions.c.id == version_id)
    connection.execute(update.values(promotion=promotion.model_dump(mode="json"), interface=interface))


def _open(version_id: str, attempt: int | None) -> sa.Update:
    update = versions.update().where(versions.c.id == version_id, _UNFINISHED)
    return update if attempt is None else update.where(versions.c.attempt == attempt)


def _finish(
    connection: sa.Connection, version_id: str, attempt: int | None, status: Status, values: dict[str, Any]
) -> bool:
    update = _open(version_id, attempt).values(status=status, finished_at=now(), **values)
    model = connection.scalar(update.returning(versions.c.model))
    if model:
        changes.announce(connection, model)
    return model is not None
