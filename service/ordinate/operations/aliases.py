"""Moving aliases by hand. A version is loaded first, so that a damaged one is never swapped in."""

import sqlalchemy as sa

from ordinate.errors import Conflict, InvalidInput
from ordinate.names import LATEST, LIVE
from ordinate.operations.session import Session
from ordinate.promotion.compatibility import Interface
from ordinate.promotion.live_version import live_interface
from ordinate.registry import aliases, models, versions
from ordinate.registry.errors import AliasNotFound
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import Page
from ordinate.schemas.versions import AliasAction, AliasMove, ModelInfo
from ordinate.serving.positional_columns import Layouts


class AliasMoved(Conflict):
    code = "alias_moved"

    def __init__(self, name: str, alias: str, found: int | None, expected: int) -> None:
        state = f"version {found}" if found else "not set"
        super().__init__(
            f"{name}@{alias} is {state}, but `expected` is {expected}, so it was not moved. "
            "If this request is a repeat, the first one has taken effect."
        )


async def put(
    session: Session,
    name: str,
    alias: str,
    number: int,
    reason: str | None,
    *,
    expected: int | None = None,
    reorder: bool = False,
) -> ModelInfo:
    session.caller.require("admin", name)
    if alias == LATEST:
        raise InvalidInput("`latest` always means the newest ready version. Choose another alias.")
    if reorder and alias != LIVE:
        raise InvalidInput(
            "`reorder` is for the alias `live`. Any other takes values in its version's order."
        )
    await _check_loadable(session, name, number)

    def point(connection: sa.Connection) -> ModelInfo:
        _check_expected(connection, name, alias, expected)
        versions.row_of(connection, name, number)
        if reorder:
            aliases.fix_layout(connection, name, number, replace=True)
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


async def rollback(
    session: Session, name: str, reason: str | None, *, expected: int | None = None
) -> ModelInfo:
    session.caller.require("admin", name)
    await _check_loadable(session, name, await session.read(_rollback_target, name, expected))

    def go_back(connection: sa.Connection) -> ModelInfo:
        number = _rollback_target(connection, name, expected)
        return _move(connection, session, name, LIVE, number, "rollback", reason)

    return await session.once_visible(name, await session.write(go_back))


async def rollback_version(session: Session, name: str) -> int | None:
    """Where a rollback would go now."""
    session.caller.require("read", name)
    return await session.read(aliases.version_before, name)


async def effects_of_going_live(session: Session, name: str, number: int) -> list[str]:
    """Why callers of the live version would break, in sentences. Empty if they would keep working."""
    session.caller.require("read", name)

    def compare(connection: sa.Connection) -> list[str]:
        new = Interface.model_validate(versions.row_of(connection, name, number).interface or {})
        live = live_interface(connection, name)
        if not (new.targets and live.targets):
            return []
        effects = [f"{breakage[0].upper()}{breakage[1:]}." for breakage in new.breakages(live)]
        earlier = list(aliases.layouts(connection, name).values())
        if len(live.names) in Layouts(live.names, earlier).keys() - Layouts(new.names, earlier):
            effects.append("Values that are sent without names would be refused.")
        return effects

    return await session.read(compare)


async def history(session: Session, name: str, window: PageRequest) -> Page[AliasMove]:
    session.caller.require("read", name)
    await session.read(models.get, name)
    return await session.once_visible(name, await session.read(aliases.history, name, window))


async def _check_loadable(session: Session, name: str, number: int) -> None:
    await session.services.catalog.served(f"{name}@{number}")
    # This process may hold a good copy from before the damage; others will read the stored one.
    await session.read(versions.stored_model, name, number)


def _check_expected(connection: sa.Connection, name: str, alias: str, expected: int | None) -> None:
    found = models.get(connection, name).aliases.get(alias)
    if expected is not None and expected != (found or 0):
        raise AliasMoved(name, alias, found, expected)


def _rollback_target(connection: sa.Connection, name: str, expected: int | None) -> int:
    _check_expected(connection, name, LIVE, expected)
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
