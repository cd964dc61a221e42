"""The counter that serving processes poll, and what they read when it has moved."""

from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from ordinate.registry import schema
from ordinate.registry.schema import aliases, api_keys, models, versions
from ordinate.schemas.keys import Key
from ordinate.schemas.versions import Status

# How long a serving process trusts what it has read.
FRESH_SECONDS = 0.24

_STATE = sa.select(schema.state.c.revision, schema.state.c.closed)
_BUMP = schema.state.update().values(revision=schema.state.c.revision + 1).returning(schema.state.c.revision)


class VersionEntry(NamedTuple):
    id: str
    model: str
    number: int
    status: Status


@dataclass(frozen=True)
class ModelEntry:
    versions: dict[int, VersionEntry] = field(default_factory=dict)
    aliases: dict[str, int] = field(default_factory=dict)
    # The orders of columns in which `live` takes values that are sent without names.
    layouts: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Changes:
    revision: int
    closed: bool
    keys_by_digest: dict[str, Key]
    # None for a model that was deleted.
    models: dict[str, ModelEntry | None]
    # Whether `models` has them all, and not only those that changed.
    is_complete: bool


def announce(connection: sa.Connection, model: str | None = None) -> None:
    """Tell the serving processes that a model, or else the keys, changed."""
    revision = connection.scalar(_BUMP)
    if model:
        connection.execute(models.update().where(models.c.name == model).values(revision=revision))


def since(connection: sa.Connection, revision: int) -> Changes | None:
    """What changed after `revision`; everything if that is -1, or the registry was restored to before it."""
    state = connection.execute(_STATE).one()
    if state.revision == revision:
        return None
    keys = connection.execute(api_keys.select().where(api_keys.c.revoked_at.is_(None)))
    by_digest = {row.sha256: Key.model_validate(row, from_attributes=True) for row in keys}
    start = revision if revision < state.revision else -1
    return Changes(state.revision, state.closed, by_digest, _models_since(connection, start), start == -1)


def _models_since(connection: sa.Connection, revision: int) -> dict[str, ModelEntry | None]:
    changed = sa.select(models.c.name).where(models.c.revision > revision)
    rows = connection.execute(changed.add_columns(models.c.created_at, models.c.layouts)).all()
    entries = {row.name: ModelEntry(layouts=row.layouts or []) for row in rows if row.created_at}
    columns = sa.select(versions.c.id, versions.c.model, versions.c.number, versions.c.status)
    for row in connection.execute(columns.where(versions.c.model.in_(changed))):
        entries[row.model].versions[row.number] = VersionEntry(*row)
    for row in connection.execute(aliases.select().where(aliases.c.model.in_(changed))):
        entries[row.model].aliases[row.alias] = row.version
    return {row.name: entries.get(row.name) for row in rows}
