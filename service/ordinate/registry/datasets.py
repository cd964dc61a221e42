"""Stored tables."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ordinate.registry import blobs
from ordinate.registry.errors import DatasetNotFound
from ordinate.registry.paging import PageRequest, Row, Select, page
from ordinate.registry.tables import datasets, uploads, versions
from ordinate.schemas.common import Page
from ordinate.schemas.tables import Dataset

if TYPE_CHECKING:
    from ordinate.tables.table import Table


@dataclass(frozen=True)
class Viewer:
    """A key that is limited to some models sees their datasets and its own uploads."""

    key_name: str
    models: Collection[str] | None


def add(connection: sa.Connection, dataset: Dataset, blob_id: str) -> None:
    """Takes over the blob, and drops it if the same content is already stored."""
    if connection.scalar(sa.select(datasets.c.id).where(datasets.c.id == dataset.id)):
        blobs.delete(connection, blob_id)
        return
    profile = dataset.model_dump(mode="json", exclude={"id", "created_at"})
    row = {"id": dataset.id, "blob_id": blob_id, "profile": profile, "created_at": dataset.created_at}
    connection.execute(datasets.insert(), row)


def mark_uploaded(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> None:
    unmark_uploaded(connection, dataset_id, Viewer(viewer.key_name, ()))
    connection.execute(uploads.insert(), {"dataset_id": dataset_id, "key_name": viewer.key_name})


def unmark_uploaded(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> None:
    """A limited key withdraws only its own upload."""
    own = sa.true() if viewer.models is None else uploads.c.key_name == viewer.key_name
    connection.execute(uploads.delete().where(uploads.c.dataset_id == dataset_id, own))


def get(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> Dataset:
    row = connection.execute(_visible(viewer).where(datasets.c.id == dataset_id)).first()
    if row is None:
        raise DatasetNotFound(dataset_id)
    return _dataset(row)


def list_page(connection: sa.Connection, viewer: Viewer, window: PageRequest) -> Page[Dataset]:
    return page(connection, _visible(viewer), datasets.c.id, window, lambda rows: [*map(_dataset, rows)])


def table(connection: sa.Connection, dataset_id: str) -> "Table":
    # It loads polars, which a server should not need in order to start.
    from ordinate.tables.table import Table

    blob_id = connection.scalar(sa.select(datasets.c.blob_id).where(datasets.c.id == dataset_id))
    if blob_id is None:
        raise DatasetNotFound(dataset_id)
    return Table.load(blobs.get(connection, blob_id, f"dataset {dataset_id}"))


def users(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> list[str]:
    """The versions that were trained on it, as `name@3`."""
    query = sa.select(versions.c.model, versions.c.number).where(versions.c.dataset_id == dataset_id)
    if viewer.models is not None:
        query = query.where(versions.c.model.in_(viewer.models))
    ordered = query.order_by(versions.c.model, versions.c.number)
    return [f"{model}@{number}" for model, number in connection.execute(ordered)]


def free_if_unused(connection: sa.Connection, dataset_id: str) -> None:
    unused = datasets.delete().where(
        datasets.c.id == dataset_id,
        ~sa.exists().where(uploads.c.dataset_id == dataset_id),
        ~sa.exists().where(versions.c.dataset_id == dataset_id),
    )
    if blob_id := connection.scalar(unused.returning(datasets.c.blob_id)):
        blobs.delete(connection, blob_id)


def _visible(viewer: Viewer) -> Select:
    if viewer.models is None:
        return datasets.select()
    used = sa.select(versions.c.dataset_id).where(versions.c.model.in_(viewer.models))
    uploaded = sa.select(uploads.c.dataset_id).where(uploads.c.key_name == viewer.key_name)
    return datasets.select().where(datasets.c.id.in_(used) | datasets.c.id.in_(uploaded))


def _dataset(row: Row) -> Dataset:
    return Dataset(id=row.id, created_at=row.created_at, **row.profile)
