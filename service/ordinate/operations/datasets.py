"""Uploading, listing and deleting tables."""

from collections.abc import Sequence

import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate import tables
from ordinate.errors import Conflict
from ordinate.formatting import quote_all
from ordinate.operations.session import Session
from ordinate.registry import datasets
from ordinate.registry.blobs import Blob
from ordinate.registry.paging import PageRequest
from ordinate.registry.tables import now
from ordinate.schemas.common import Page
from ordinate.schemas.tables import Dataset, ReadOptions
from ordinate.settings import Limits
from ordinate.tables.source import Source

_ID_LENGTH = 24


class DatasetInUse(Conflict):
    code = "dataset_in_use"

    def __init__(self, users: Sequence[str]) -> None:
        super().__init__(f"This dataset trained {quote_all(users)}. Delete those versions first.")


def prepare(
    source: Source,
    options: ReadOptions,
    limits: Limits,
    only: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> tuple[Dataset, Blob]:
    """Read a table into its stored form. Its id comes from its content, so it is stored once."""
    table = tables.read_table(source, options, limits, only=only, ignore=ignore)
    blob = Blob.of(table.dump())
    dataset = Dataset(
        id=blob.sha256[:_ID_LENGTH],
        row_count=table.row_count,
        columns=table.profile(),
        notes=table.notes,
        created_at=now(),
    )
    return dataset, blob


async def upload(session: Session, source: Source, options: ReadOptions) -> Dataset:
    session.caller.require("admin")
    viewer = session.caller.viewer
    dataset, blob = await run_sync(prepare, source, options, session.services.settings)

    def store(connection: sa.Connection, blob_id: str) -> Dataset:
        datasets.add(connection, dataset, blob_id)
        datasets.mark_uploaded(connection, dataset.id, viewer)
        return datasets.get(connection, dataset.id, viewer)

    return await session.write_with(blob, store)


async def get(session: Session, dataset_id: str) -> Dataset:
    session.caller.require("read")
    return await session.read(datasets.get, dataset_id, session.caller.viewer)


async def list_page(session: Session, window: PageRequest) -> Page[Dataset]:
    session.caller.require("read")
    return await session.read(datasets.list_page, session.caller.viewer, window)


async def delete(session: Session, dataset_id: str) -> None:
    session.caller.require("admin")
    viewer = session.caller.viewer

    def remove(connection: sa.Connection) -> None:
        datasets.get(connection, dataset_id, viewer)
        if users := datasets.users(connection, dataset_id, viewer):
            raise DatasetInUse(users)
        datasets.unmark_uploaded(connection, dataset_id, viewer)
        datasets.free_if_unused(connection, dataset_id)

    await session.write(remove)
