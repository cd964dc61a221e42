"""Recorded predictions, in batches. A batch is a row of facts, and a few named parts that hold its columns.

None of this needs the registry's write lock: a batch is changed only under a lock on its own row.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from ordinate.registry.schema import models, record_batches, record_parts, versions

PartName = Literal["ids", "inputs", "outputs", "actuals"]
Parts = dict[PartName, bytes]

_MAX_GROUP = 500
_batch = record_batches.c
_NEWEST_FIRST = (_batch.created_at.desc(), _batch.id)
# A batch that was being written while its model was deleted must not pass to a new model of that name.
_HAS_ITS_MODEL = sa.or_(
    sa.exists().where(models.c.name == _batch.model, models.c.created_at <= _batch.created_at),
    sa.exists().where(versions.c.model == _batch.model, versions.c.number == _batch.version),
)


@dataclass(frozen=True)
class RecordBatch:
    """Predictions of one version on one `day` since 1970, in UTC. It has `totals` once it has true values."""

    id: str
    model: str
    version: int
    day: int
    row_count: int
    byte_count: int
    created_at: datetime
    totals: dict[str, Any] | None = None


def add(connection: sa.Connection, batch: RecordBatch, parts: Parts) -> None:
    connection.execute(record_batches.insert(), asdict(batch))
    rows = [{"batch_id": batch.id, "name": name, "data": data} for name, data in parts.items()]
    connection.execute(record_parts.insert(), rows)


def is_wanted(connection: sa.Connection, batch: RecordBatch, version_id: str) -> bool:
    """Not if its model has been deleted since, or if a write that seemed to fail has stored it."""
    version_exists = sa.exists().where(versions.c.id == version_id)
    model_exists = sa.exists().where(models.c.name == batch.model, models.c.created_at <= batch.created_at)
    is_stored = sa.exists().where(_batch.id == batch.id)
    return bool(connection.scalar(sa.select((version_exists | model_exists) & ~is_stored)))


def of_model(connection: sa.Connection, name: str) -> list[RecordBatch]:
    """Newest first."""
    return _batches(connection, record_batches.select().where(_batch.model == name, _HAS_ITS_MODEL))


def with_actuals(connection: sa.Connection, name: str, first_day: int = 0) -> list[RecordBatch]:
    """Newest first."""
    query = record_batches.select().where(_batch.model == name, _batch.day >= first_day)
    return _batches(connection, query.where(_batch.totals.is_not(None), _HAS_ITS_MODEL))


def count_rows(connection: sa.Connection, name: str, first_day: int) -> int:
    query = sa.select(sa.func.sum(_batch.row_count)).where(_batch.model == name, _batch.day >= first_day)
    return int(connection.scalar(query.where(_HAS_ITS_MODEL)) or 0)


def last_days_with_actuals(connection: sa.Connection) -> dict[str, int]:
    """By model."""
    query = sa.select(_batch.model, sa.func.max(_batch.day)).where(_batch.totals.is_not(None))
    return {row[0]: row[1] for row in connection.execute(query.group_by(_batch.model))}


def parts_of(connection: sa.Connection, ids: Collection[str], *names: PartName) -> dict[str, Parts]:
    """By batch, for those that still exist."""
    query = record_parts.select().where(record_parts.c.batch_id.in_(ids), record_parts.c.name.in_(names))
    found: dict[str, Parts] = {}
    for row in connection.execute(query):
        found.setdefault(row.batch_id, {})[row.name] = row.data
    return found


def lock(connection: sa.Connection, ids: Collection[str], *, wait: bool = True) -> list[RecordBatch]:
    """Those that still exist, newest first. Without `wait`, those that another writer has are left out."""
    query = record_batches.select().where(_batch.id.in_(ids)).with_for_update(skip_locked=not wait)
    return _batches(connection, query)


def set_actuals(
    connection: sa.Connection, batch_id: str, data: bytes, totals: dict[str, Any] | None, added_bytes: int
) -> None:
    connection.execute(
        record_parts.delete().where(record_parts.c.batch_id == batch_id, record_parts.c.name == "actuals")
    )
    connection.execute(record_parts.insert(), {"batch_id": batch_id, "name": "actuals", "data": data})
    update = record_batches.update().where(_batch.id == batch_id)
    connection.execute(update.values(totals=totals, byte_count=_batch.byte_count + added_bytes))


def delete(connection: sa.Connection, ids: Collection[str]) -> None:
    connection.execute(record_batches.delete().where(_batch.id.in_(ids)))


def smaller_than(connection: sa.Connection, byte_count: int, row_count: int) -> list[RecordBatch]:
    """Those that share their version and day with another such batch, newest first."""
    key = (_batch.model, _batch.version, _batch.day)
    is_small = (_batch.byte_count < byte_count) & (_batch.row_count < row_count)
    shared = sa.select(*key).where(is_small).group_by(*key).having(sa.func.count() > 1)
    return _batches(connection, record_batches.select().where(is_small, sa.tuple_(*key).in_(shared)))


def expired(connection: sa.Connection, first_day: int, max_bytes: int) -> list[RecordBatch]:
    """Those that are too old, that their model's size limit has no room for, or whose model was deleted."""
    held = sa.func.sum(_batch.byte_count).over(partition_by=_batch.model, order_by=_NEWEST_FIRST)
    sizes = sa.select(_batch.id, held.label("held")).subquery()
    past_the_limit = _batch.id.in_(sa.select(sizes.c.id).where(sizes.c.held > max_bytes))
    is_expired = (_batch.day < first_day) | past_the_limit | ~_HAS_ITS_MODEL
    return _batches(connection, record_batches.select().where(is_expired))


def in_groups(batches: Sequence[RecordBatch], max_bytes: int) -> Iterator[list[str]]:
    """Their ids, in order, in groups that one short transaction can take."""
    group: list[str] = []
    size = 0
    for batch in batches:
        group.append(batch.id)
        size += batch.byte_count
        if size >= max_bytes or len(group) == _MAX_GROUP:
            yield group
            group, size = [], 0
    if group:
        yield group


def _batches(connection: sa.Connection, query: sa.Select[Any]) -> list[RecordBatch]:
    # One order for all, so that writers who lock several cannot deadlock.
    return [RecordBatch(**row._mapping) for row in connection.execute(query.order_by(*_NEWEST_FIRST))]
