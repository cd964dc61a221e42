"""Listing, changing and deleting models and versions."""

import sqlalchemy as sa

from ordinate.errors import Conflict
from ordinate.formatting import quote_all
from ordinate.operations.session import Session
from ordinate.registry import aliases, models, versions
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import Page
from ordinate.schemas.requests import Labels, ModelChanges
from ordinate.schemas.versions import ModelInfo, Version


async def list_page(session: Session, window: PageRequest, search: str = "") -> Page[ModelInfo]:
    session.caller.require("read")
    page = await session.read(models.list_page, session.caller.models, window, search)
    return await session.once_visible(None, page)


async def get(session: Session, name: str) -> ModelInfo:
    session.caller.require("read", name)
    return await session.once_visible(name, await session.read(models.get, name))


async def list_versions(session: Session, name: str, window: PageRequest) -> Page[Version]:
    session.caller.require("read", name)
    return await session.once_visible(name, await session.read(versions.list_page, name, window))


async def change(session: Session, name: str, changes: ModelChanges) -> ModelInfo:
    session.caller.require("admin", name)

    def apply(connection: sa.Connection) -> ModelInfo:
        models.change(connection, name, changes)
        versions.prune(connection, name)
        return models.get(connection, name)

    return await session.once_visible(name, await session.delete(apply))


async def relabel(session: Session, name: str, number: int, labels: Labels) -> Version:
    session.caller.require("admin", name)

    def apply(connection: sa.Connection) -> Version:
        versions.relabel(connection, name, number, labels)
        return versions.get(connection, name, number)

    return await session.once_visible(name, await session.write(apply))


async def delete(session: Session, name: str, *, force: bool) -> None:
    session.caller.require("admin", name)

    def remove(connection: sa.Connection) -> None:
        if (named := list(models.get(connection, name).aliases)) and not force:
            raise Conflict(
                f"{name!r} is served as {quote_all(named)}.",
                code="model_in_use",
                advice="Add ?force=true to delete it all the same.",
            )
        models.forget(connection, name)
        versions.delete(connection, name)

    await session.delete(remove)
    await session.services.catalog.wait_until_visible(name)


async def delete_version(session: Session, name: str, number: int) -> None:
    session.caller.require("admin", name)

    def remove(connection: sa.Connection) -> None:
        versions.row_of(connection, name, number)
        if named := [alias for alias, held in aliases.of_model(connection, name).items() if held == number]:
            detail = f"{name}@{number} is served as {quote_all(named)}. Move or delete the alias first."
            raise Conflict(detail, code="version_in_use")
        versions.delete(connection, name, [number])

    await session.delete(remove)
    await session.services.catalog.wait_until_visible(name)
