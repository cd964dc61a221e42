"""Versions, as callers see them."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any
from uuid import uuid4

import sqlalchemy as sa

from ordinate.names import LIVE
from ordinate.registry import aliases, blobs, changes, datasets, models, schema
from ordinate.registry.changes import VersionEntry
from ordinate.registry.errors import VersionNotFound
from ordinate.registry.paging import PageRequest, Row, page
from ordinate.registry.schema import now, versions
from ordinate.schemas.common import Page
from ordinate.schemas.requests import ImportRequest, Labels, TrainRequest
from ordinate.schemas.versions import UNFINISHED, ModelCard, Version

_DEFAULTS = TrainRequest().model_dump(mode="json", exclude=set(Labels.model_fields))
# For lists. `interface` is the largest column, and only a promotion needs it.
_LISTED = sa.select(*(column for column in versions.c if column is not versions.c.interface))


def add(
    connection: sa.Connection,
    name: str,
    card: ModelCard,
    request: TrainRequest | ImportRequest,
    **columns: object,
) -> VersionEntry:
    """The next version of `name`, queued."""
    entry = VersionEntry(uuid4().hex, name, models.take_number(connection, name), "queued")
    row = {
        **entry._asdict(),
        "progress": 0,
        "attempt": 0,
        "interruptions": 0,
        "created_at": now(),
        "card": card.model_dump(mode="json"),
        "request": request.model_dump(mode="json", exclude_unset=True, exclude={"wait"})
        | {"promote": request.promote},
        **columns,
    }
    connection.execute(versions.insert(), row)
    changes.announce(connection, name)
    return entry


def row_of(connection: sa.Connection, name: str, number: int) -> Row:
    query = versions.select().where(versions.c.model == name, versions.c.number == number)
    row = connection.execute(query).first()
    if row is None:
        models.get(connection, name)
        raise VersionNotFound(name, number)
    return row


def get(connection: sa.Connection, name: str, number: int) -> Version:
    return _version(row_of(connection, name, number), aliases.of_model(connection, name))


def list_page(connection: sa.Connection, name: str, window: PageRequest) -> Page[Version]:
    named = models.get(connection, name).aliases
    query = _LISTED.where(versions.c.model == name)
    return page(connection, query, versions.c.number, window, lambda rows: [_version(r, named) for r in rows])


def live_row(connection: sa.Connection, name: str) -> Row | None:
    number = aliases.of_model(connection, name).get(LIVE)
    return None if number is None else row_of(connection, name, number)


def live_rows(connection: sa.Connection, only: Collection[str] | None) -> list[Row]:
    query = _LISTED.join(schema.aliases).where(schema.aliases.c.alias == LIVE)
    if only is not None:
        query = query.where(versions.c.model.in_(only))
    return list(connection.execute(query.order_by(versions.c.model)))


def live_or_unfinished(connection: sa.Connection, name: str) -> dict[int, str | None]:
    """The datasets of the live version and of those that may yet go live, by version."""
    unfinished = _LISTED.where(versions.c.model == name, versions.c.status.in_(UNFINISHED))
    pending = [row for row in connection.execute(unfinished) if row.request.get("promote") != "never"]
    return {row.number: row.dataset_id for row in (*live_rows(connection, [name]), *pending)}


def active(
    connection: sa.Connection, only: Collection[str] | None, since: datetime, limit: int
) -> list[Version]:
    """Those that are unfinished, then those that failed after `since` and have no later version."""
    later = versions.alias()
    is_last = ~sa.exists().where(later.c.model == versions.c.model, later.c.number > versions.c.number)
    failed = (versions.c.status == "failed") & (versions.c.finished_at > since) & is_last
    query = _LISTED.where(versions.c.status.in_(UNFINISHED) | failed)
    if only is not None:
        query = query.where(versions.c.model.in_(only))
    # By the alphabet, `running` comes before `queued` and `failed`.
    ordered = query.order_by(versions.c.status.desc(), versions.c.created_at.desc())
    return [_version(row, {}) for row in connection.execute(ordered.limit(limit))]


def relabel(connection: sa.Connection, name: str, number: int, labels: Labels) -> None:
    """Change the labels that are given."""
    row = row_of(connection, name, number)
    request = row.request | labels.model_dump(exclude_unset=True)
    connection.execute(versions.update().where(versions.c.id == row.id).values(request=request))


def by_idempotency_key(connection: sa.Connection, name: str, key: str) -> Row | None:
    query = versions.select().where(versions.c.model == name, versions.c.idempotency_key == key)
    return connection.execute(query).first()


def stored_model(connection: sa.Connection, name: str, number: int) -> bytes:
    return blobs.get(connection, row_of(connection, name, number).blob_id, f"model {name}@{number}")


def count_by_status(connection: sa.Connection, only: Collection[str] | None) -> dict[str, int]:
    query = sa.select(versions.c.status, sa.func.count()).group_by(versions.c.status)
    if only is not None:
        query = query.where(versions.c.model.in_(only))
    return {row[0]: row[1] for row in connection.execute(query)}


def prune(connection: sa.Connection, name: str, spare: int | None = None) -> None:
    """Delete the versions that `keep_versions` does not keep. A failed one never displaces a ready one."""
    model = models.get(connection, name)
    if model.keep_versions is None:
        return
    finished = sa.select(versions.c.number, versions.c.status).where(
        versions.c.model == name, versions.c.status.not_in(UNFINISHED)
    )
    rows = connection.execute(finished.order_by(versions.c.number.desc())).all()
    numbers = [row.number for row in rows]
    ready = [row.number for row in rows if row.status == "ready"]
    newest = [*numbers[: model.keep_versions], *ready[: model.keep_versions]]
    needed = [*model.aliases.values(), aliases.version_before(connection, name), spare]
    if old := set(numbers).difference(newest, needed):
        delete(connection, name, old)


def delete(connection: sa.Connection, name: str, numbers: Collection[int] | None = None) -> None:
    """Some versions or all, with their stored models and the data that came inline with them."""
    deletion = versions.delete().where(versions.c.model == name)
    if numbers is not None:
        deletion = deletion.where(versions.c.number.in_(numbers))
    rows = connection.execute(deletion.returning(versions.c.blob_id, versions.c.dataset_id)).all()
    for blob_id in {row.blob_id for row in rows} - {None}:
        blobs.delete(connection, blob_id)
    for dataset_id in {row.dataset_id for row in rows} - {None}:
        datasets.free_if_unused(connection, dataset_id)
    changes.announce(connection, name)


def _without_labels(request: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in request.items() if field not in Labels.model_fields}


def _version(row: Row, named: Mapping[str, int]) -> Version:
    return Version.model_validate(
        {
            **row._mapping,
            **row.card,
            "version": row.number,
            "dataset": row.dataset_id,
            "aliases": [alias for alias, number in named.items() if number == row.number],
            "request": _DEFAULTS | _without_labels(row.request) if row.dataset_id else None,
            "description": row.request.get("description"),
            "tags": row.request.get("tags", {}),
        }
    )
