"""Uploading, listing, downloading and deleting tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate import tables
from ordinate.errors import Conflict, InvalidInput
from ordinate.formatting import quote_all
from ordinate.operations import dataset_preparation
from ordinate.operations.dataset_preparation import Prepared
from ordinate.operations.session import Session
from ordinate.registry import datasets
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import Page
from ordinate.schemas.tables import ColumnType, Dataset, ReadOptions
from ordinate.tables.source import Source

if TYPE_CHECKING:
    from ordinate.tables.table import Table


class DatasetInUse(Conflict):
    code = "dataset_in_use"

    def __init__(self, users: Sequence[str]) -> None:
        super().__init__(f"This dataset trained {quote_all(users)}. Delete those versions first.")


async def upload(
    session: Session,
    source: Source,
    options: ReadOptions,
    *,
    name: str | None = None,
    replaces: str | None = None,
) -> Dataset:
    """`replaces` is an earlier reading of the same file. It is deleted unless a version uses it."""
    session.caller.require("admin")
    return await _keep(
        session, await dataset_preparation.from_source(session, source, options), name, options, replaces
    )


async def retype(
    session: Session, dataset_id: str, types: dict[str, ColumnType], *, replace: bool = True
) -> Dataset:
    """Store a copy in which some columns have another type. It replaces the original as in `upload`."""
    session.caller.require("admin")
    options = await reading(session, dataset_id)
    options = options.model_copy(update={"types": options.types | types})
    prepared = await dataset_preparation.from_stored(session, dataset_id, options)
    return await _keep(session, prepared, prepared.dataset.name, options, dataset_id if replace else None)


async def reading(session: Session, dataset_id: str) -> ReadOptions:
    """The options that it was read with."""
    await get(session, dataset_id)
    return await session.read(datasets.read_options, dataset_id, session.caller.viewer)


async def first_lines(session: Session, source: Source, options: ReadOptions) -> list[tuple[int, list[str]]]:
    """The start of a file as it was sent, to show where its table might be."""
    session.caller.require("predict")
    return await run_sync(tables.first_lines, source, options, session.services.settings)


def require_one_table(source: Source | None, dataset_id: str | None) -> None:
    if (source is None) == (dataset_id is None):
        raise InvalidInput("Send one table: a file, JSON `rows`, or the id of a `dataset`.", code="no_table")


async def store(session: Session, table: "Table", name: str) -> Dataset:
    """Keep a table that the service has made itself, as if it had been uploaded."""
    session.caller.require("admin")
    return await _keep(session, await run_sync(lambda: Prepared.of(table.pack())), name, ReadOptions(), None)


async def get(session: Session, dataset_id: str) -> Dataset:
    session.caller.require("read")
    return await session.read(datasets.get, dataset_id, session.caller.viewer)


async def download(
    session: Session, dataset_id: str, form: Literal["csv", "arrow_stream", "arrow_file"]
) -> bytes:
    """Needs `admin`, as an export does."""
    session.caller.require("admin")
    await get(session, dataset_id)
    table = await session.stored_table(dataset_id)
    # It loads polars, which a server should not need in order to start.
    from ordinate.tables.download import as_arrow, as_csv

    return await run_sync(
        lambda: as_csv(table) if form == "csv" else as_arrow(table, is_file=form == "arrow_file")
    )


async def list_page(session: Session, window: PageRequest, search: str = "") -> Page[Dataset]:
    """`search` is part of a dataset's name or id, or of the name of a model that uses it."""
    session.caller.require("read")
    return await session.read(datasets.list_page, session.caller.viewer, window, search)


async def delete(session: Session, dataset_id: str) -> None:
    session.caller.require("admin")
    viewer = session.caller.viewer

    def remove(connection: sa.Connection) -> None:
        if users := datasets.get(connection, dataset_id, viewer).used_by:
            raise DatasetInUse(users)
        datasets.withdraw(connection, dataset_id, viewer)

    await session.delete(remove)


async def _keep(
    session: Session, prepared: Prepared, name: str | None, options: ReadOptions, replaces: str | None
) -> Dataset:
    viewer, dataset_id = session.caller.viewer, prepared.dataset.id

    def add(connection: sa.Connection, blob_id: str | None) -> Dataset:
        prepared.store(connection, blob_id)
        datasets.mark_uploaded(connection, dataset_id, viewer, name, options)
        if replaces and replaces != dataset_id:
            datasets.withdraw(connection, replaces, viewer)
        return datasets.get(connection, dataset_id, viewer)

    return await session.write_with(prepared.blob, add)
