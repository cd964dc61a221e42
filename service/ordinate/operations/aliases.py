"""Moving aliases by hand. A version is loaded first, so that a damaged one is never swapped in."""

import sqlalchemy as sa

from ordinate.errors import Conflict, InvalidInput
from ordinate.names import LATEST, LIVE
from ordinate.operations.session import Session
from ordinate.registry import aliases, models, versions
from ordinate.registry.errors import AliasNotFound
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import Page
from ordinate.schemas.versions import AliasAction, AliasMove, ModelInfo


async def put(session: Session, name: str, alias: str, number: int, reason: str | None) -> ModelInfo:
    session.caller.require("admin", name)
    if alias == LATEST:
        raise InvalidInput("`latest` always means the newest ready version. Choose another alias.")
    await _check_loadable(session, name, number)

    def point(connection: sa.Connection) -> ModelInfo:
        versions.row_of(connection, name, number)
        return _move(connection, session, name, alias, number, "set", reason)

    return await session.once_visible(name, await session.write(point))


async def remove(session: Session, name: str, alias: str) -> None:
    session.caller.require("admin", name)

    def drop(connection: sa.Connection) -> None:
        if alias not in models.get(connection, name).aliases:
            raise AliasNotFound(name, alias)
        _move(connection, session, name, alias, None, "remove", None)

    await session.write(drop)
    await session.services.catalog.wait_until_visible(name)


async def rollback(session: Session, name: str, reason: str | None) -> ModelInfo:
    session.caller.require("admin", name)
    await _check_loadable(session, name, await session.read(_rollback_target, name))

    def go_back(connection: sa.Connection) -> ModelInfo:
        return _move(connection, session, name, LIVE, _rollback_target(connection, name), "rollback", reason)

    return await session.once_visible(name, await session.write(go_back))


async def history(session: Session, name: str, window: PageRequest) -> Page[AliasMove]:
    session.caller.require("read", name)
    await session.read(models.get, name)
    return await session.once_visible(name, await session.read(aliases.history, name, window))


async def _check_loadable(session: Session, name: str, number: int) -> None:
    await session.services.catalog.served(f"{name}@{number}")
    # This process may hold a good copy from before the damage; others will read the stored one.
    await session.read(versions.stored_model, name, number)


def _rollback_target(connection: sa.Connection, name: str) -> int:
    models.get(connection, name)
    number = aliases.version_before(connection, name)
    if number is None:
        raise Conflict(
            f"No earlier live version of {name!r} remains.",
            code="nothing_to_roll_back",
            advice=f"PUT /models/{name}/aliases/live makes any version live.",
        )
    return number


def _move(
    connection: sa.Connection,
    session: Session,
    name: str,
    alias: str,
    number: int | None,
    action: AliasAction,
    reason: str | None,
) -> ModelInfo:
    aliases.move(connection, name, alias, number, action=action, reason=reason, key=session.caller.key_name)
    if alias == LIVE:
        models.overrule_jobs(connection, name)
    return models.get(connection, name)
