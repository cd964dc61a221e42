"""Model names."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from ordinate.registry import changes
from ordinate.registry.errors import ModelNotFound
from ordinate.registry.paging import PageRequest, Row, page
from ordinate.registry.schema import alias_moves, aliases, models, now, record_batches, versions
from ordinate.schemas.common import Page
from ordinate.schemas.requests import ModelChanges
from ordinate.schemas.versions import ModelInfo

_LATEST = sa.select(sa.func.max(versions.c.number)).where(
    versions.c.model == models.c.name, versions.c.status == "ready"
)
_EXISTING = sa.select(
    models.c.name,
    models.c.created_at,
    models.c.keep_versions,
    _LATEST.scalar_subquery().label("latest_version"),
).where(models.c.created_at.is_not(None))


def take_number(connection: sa.Connection, name: str) -> int:
    """The next version number; makes the model if need be."""
    row = connection.execute(models.select().where(models.c.name == name)).first()
    if row is None:
        first = {"name": name, "last_number": 1, "overruled_up_to": 0, "revision": 0, "created_at": now()}
        connection.execute(models.insert(), first)
        return 1
    number: int = row.last_number + 1
    update = models.update().where(models.c.name == name)
    connection.execute(update.values(last_number=number, created_at=row.created_at or now()))
    return number


def get(connection: sa.Connection, name: str) -> ModelInfo:
    rows = connection.execute(_EXISTING.where(models.c.name == name)).all()
    if not rows:
        raise ModelNotFound(name)
    return _with_aliases(connection, rows)[0]


def list_page(
    connection: sa.Connection, only: Collection[str] | None, window: PageRequest, search: str = ""
) -> Page[ModelInfo]:
    query = _EXISTING if only is None else _EXISTING.where(models.c.name.in_(only))
    query = query.where(models.c.name.icontains(search, autoescape=True))
    return page(connection, query, models.c.name, window, lambda rows: _with_aliases(connection, rows))


def change(connection: sa.Connection, name: str, changed: ModelChanges) -> None:
    if values := changed.model_dump(exclude_unset=True):
        connection.execute(models.update().where(models.c.name == name).values(values))


def forget(connection: sa.Connection, name: str) -> None:
    """Removes the name, its settings, aliases, history and records. The caller deletes the versions."""
    connection.execute(aliases.delete().where(aliases.c.model == name))
    connection.execute(alias_moves.delete().where(alias_moves.c.model == name))
    update = models.update().where(models.c.name == name)
    connection.execute(update.values(created_at=None, keep_versions=None, layouts=None))
    connection.execute(record_batches.delete().where(record_batches.c.model == name))
    changes.announce(connection, name)


def overrule_jobs(connection: sa.Connection, name: str) -> None:
    """No job accepted until now may move `live`."""
    update = models.update().where(models.c.name == name)
    connection.execute(update.values(overruled_up_to=models.c.last_number))


def is_overruled(connection: sa.Connection, name: str, number: int) -> bool:
    return bool(connection.scalar(sa.select(models.c.overruled_up_to >= number).where(models.c.name == name)))


def _with_aliases(connection: sa.Connection, rows: Sequence[Row]) -> list[ModelInfo]:
    found = {row.name: ModelInfo(aliases={}, **row._mapping) for row in rows}
    for alias in connection.execute(aliases.select().where(aliases.c.model.in_(found)).order_by("alias")):
        found[alias.model].aliases[alias.alias] = alias.version
    return list(found.values())
