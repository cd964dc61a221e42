"""Aliases and the record of their moves."""

import sqlalchemy as sa

from ordinate.names import LIVE
from ordinate.registry import changes
from ordinate.registry.paging import PageRequest, page
from ordinate.registry.schema import alias_moves, aliases, models, now, versions
from ordinate.schemas.common import Page
from ordinate.schemas.versions import AliasAction, AliasMove


def of_model(connection: sa.Connection, name: str) -> dict[str, int]:
    rows = connection.execute(aliases.select().where(aliases.c.model == name).order_by(aliases.c.alias))
    return {row.alias: row.version for row in rows}


def move(
    connection: sa.Connection,
    name: str,
    alias: str,
    version: int | None,
    *,
    action: AliasAction,
    reason: str | None,
    key: str | None,
) -> None:
    """Point the alias at a version, or remove it, and record that."""
    removal = aliases.delete().where(aliases.c.model == name, aliases.c.alias == alias)
    previous = connection.scalar(removal.returning(aliases.c.version))
    place = {"model": name, "alias": alias, "version": version}
    if version is not None:
        connection.execute(aliases.insert(), place)
        if alias == LIVE:
            fix_layout(connection, name, version)
    last_position = sa.select(sa.func.max(alias_moves.c.position)).where(alias_moves.c.model == name)
    position = (connection.scalar(last_position) or 0) + 1
    record = {"previous_version": previous, "action": action, "reason": reason, "key": key, "at": now()}
    connection.execute(alias_moves.insert(), {**place, **record, "position": position})
    changes.announce(connection, name)


def layouts(connection: sa.Connection, name: str) -> dict[int, list[str]]:
    """By count of values: the columns that `live` takes them for, when they are sent without names."""
    orders = connection.scalar(sa.select(models.c.layouts).where(models.c.name == name))
    return {len(names): names for names in orders or ()}


def fix_layout(connection: sa.Connection, name: str, version: int, *, replace: bool = False) -> None:
    """Keep the order of a version's features, unless an earlier live one had as many and set that order."""
    card = sa.select(versions.c.card).where(versions.c.model == name, versions.c.number == version)
    names = [feature["name"] for feature in connection.execute(card).scalar_one()["features"]]
    orders = layouts(connection, name)
    if replace or len(names) not in orders:
        orders[len(names)] = names
        connection.execute(models.update().where(models.c.name == name).values(layouts=list(orders.values())))


def history(connection: sa.Connection, name: str, window: PageRequest) -> Page[AliasMove]:
    return page(
        connection,
        alias_moves.select().where(alias_moves.c.model == name),
        alias_moves.c.position,
        window,
        lambda rows: [AliasMove.model_validate(row, from_attributes=True) for row in rows],
    )


def version_before(connection: sa.Connection, name: str) -> int | None:
    """Where a rollback goes: the last version that was live, still exists and was not itself rolled back."""
    moves = alias_moves.select().where(alias_moves.c.model == name, alias_moves.c.alias == LIVE)
    stack: list[int] = []
    current = None
    for row in connection.execute(moves.order_by(alias_moves.c.position)):
        if row.action == "rollback":
            while stack.pop() != row.version:
                pass
        elif current is not None and current != row.version:
            stack.append(current)
        current = row.version
    existing = set(connection.scalars(sa.select(versions.c.number).where(versions.c.model == name)))
    return next((number for number in reversed(stack) if number in existing and number != current), None)
