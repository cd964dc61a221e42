"""Stored tables.

The same content is stored once, whoever sends it. Its name and time are kept with each upload and each
version, so that a key which is limited to some models learns nothing of what others have sent.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import sqlalchemy as sa

from ordinate.registry import blobs
from ordinate.registry.errors import DatasetNotFound
from ordinate.registry.paging import PageRequest, Row, Select, page
from ordinate.registry.schema import datasets, now, uploads, versions
from ordinate.schemas.common import Page
from ordinate.schemas.tables import Dataset, ReadOptions

if TYPE_CHECKING:
    from ordinate.tables.table import Table


@dataclass(frozen=True)
class Viewer:
    """A key that is limited to some models sees their datasets and its own uploads."""

    key_name: str
    models: Collection[str] | None

    @property
    def sees_upload(self) -> sa.ColumnElement[bool]:
        return sa.true() if self.models is None else uploads.c.key_name == self.key_name

    @property
    def sees_version(self) -> sa.ColumnElement[bool]:
        return sa.true() if self.models is None else versions.c.model.in_(self.models)


class Part(NamedTuple):
    """The rows that one dataset adds to its parent's, or all of its rows if it has no parent."""

    id: str
    parent_id: str | None
    blob_id: str


def add(connection: sa.Connection, dataset: Dataset, blob_id: str, parent_id: str | None = None) -> None:
    """Takes over the blob, and drops it if the same content is already stored."""
    if _exists(connection, dataset.id):
        blobs.delete(connection, blob_id)
        return
    if parent_id:
        require(connection, parent_id)
    profile = dataset.model_dump(mode="json", include={"row_count", "columns", "notes"}, exclude_none=True)
    row = {"id": dataset.id, "parent_id": parent_id, "blob_id": blob_id, "profile": profile}
    connection.execute(datasets.insert(), {**row, "created_at": now()})


def require(connection: sa.Connection, dataset_id: str) -> None:
    if not _exists(connection, dataset_id):
        raise DatasetNotFound(dataset_id)


def mark_uploaded(
    connection: sa.Connection, dataset_id: str, viewer: Viewer, name: str | None, options: ReadOptions
) -> None:
    """A second upload by the same key keeps the time of the first, and its name unless it brings one."""
    own = uploads.delete().where(uploads.c.dataset_id == dataset_id, uploads.c.key_name == viewer.key_name)
    earlier = connection.execute(own.returning(uploads)).first()
    upload = {
        "dataset_id": dataset_id,
        "key_name": viewer.key_name,
        "name": name or (earlier.name if earlier else None),
        "options": options.model_dump(
            mode="json", exclude_defaults=True, include=set(ReadOptions.model_fields)
        ),
        "created_at": earlier.created_at if earlier else now(),
    }
    connection.execute(uploads.insert(), upload)


def withdraw(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> None:
    """Remove the uploads that the viewer sees, and the table itself if nothing else needs it."""
    connection.execute(uploads.delete().where(uploads.c.dataset_id == dataset_id, viewer.sees_upload))
    free_if_unused(connection, dataset_id)


def get(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> Dataset:
    rows = connection.execute(_visible(viewer).where(datasets.c.id == dataset_id)).all()
    if not rows:
        raise DatasetNotFound(dataset_id)
    return _as_seen(connection, rows, viewer)[0]


def list_page(
    connection: sa.Connection, viewer: Viewer, window: PageRequest, search: str = ""
) -> Page[Dataset]:
    query = _visible(viewer, search)
    return page(connection, query, datasets.c.id, window, lambda rows: _as_seen(connection, rows, viewer))


def read_options(connection: sa.Connection, dataset_id: str, viewer: Viewer) -> ReadOptions:
    """Those of its latest upload or, if it came with a training, of that."""
    uploaded = sa.select(uploads.c.options).where(uploads.c.dataset_id == dataset_id, viewer.sees_upload)
    used = sa.select(versions.c.request).where(versions.c.dataset_id == dataset_id, viewer.sees_version)
    fields = connection.scalar(
        uploaded.order_by(uploads.c.key_name != viewer.key_name, uploads.c.created_at.desc())
    )
    if fields is None:
        fields = connection.scalar(used.order_by(versions.c.created_at).limit(1)) or {}
    return ReadOptions.model_validate(
        {name: fields[name] for name in fields.keys() & ReadOptions.model_fields}
    )


def parts(connection: sa.Connection, dataset_id: str) -> list[Part]:
    """The first table, then what each append added, up to this dataset."""
    columns = sa.select(datasets.c.id, datasets.c.parent_id, datasets.c.blob_id)
    chain = (
        columns.add_columns(sa.literal(0).label("depth"))
        .where(datasets.c.id == dataset_id)
        .cte(recursive=True)
    )
    chain = chain.union_all(columns.add_columns(chain.c.depth + 1).where(datasets.c.id == chain.c.parent_id))
    rows = connection.execute(chain.select().order_by(chain.c.depth.desc())).all()
    if not rows:
        raise DatasetNotFound(dataset_id)
    return [Part(row.id, row.parent_id, row.blob_id) for row in rows]


def cell_count(connection: sa.Connection, dataset_id: str) -> int:
    profile = connection.scalar(sa.select(datasets.c.profile).where(datasets.c.id == dataset_id))
    if profile is None:
        raise DatasetNotFound(dataset_id)
    return int(profile["row_count"]) * len(profile["columns"])


def table(connection: sa.Connection, dataset_id: str) -> "Table":
    # It loads polars, which a server should not need in order to start.
    from ordinate.tables.appending import load_parts

    what = f"dataset {dataset_id}"
    return load_parts(*(blobs.get(connection, part.blob_id, what) for part in parts(connection, dataset_id)))


def free_if_unused(connection: sa.Connection, dataset_id: str | None) -> None:
    """Then its parent, and so on."""
    children = datasets.alias()
    while dataset_id:
        unused = datasets.delete().where(
            datasets.c.id == dataset_id,
            ~sa.exists().where(uploads.c.dataset_id == dataset_id),
            ~sa.exists().where(versions.c.dataset_id == dataset_id),
            ~sa.exists().where(children.c.parent_id == dataset_id),
        )
        freed = connection.execute(unused.returning(datasets.c.blob_id, datasets.c.parent_id)).first()
        if freed is None:
            return
        blobs.delete(connection, freed.blob_id)
        dataset_id = freed.parent_id


def _exists(connection: sa.Connection, dataset_id: str) -> bool:
    return connection.scalar(sa.select(datasets.c.id).where(datasets.c.id == dataset_id)) is not None


def _visible(viewer: Viewer, search: str = "") -> Select:
    """One that is kept only as the first rows of another is seen by no one."""
    used = sa.select(versions.c.dataset_id).where(viewer.sees_version)
    uploaded = sa.select(uploads.c.dataset_id).where(viewer.sees_upload)
    if search:

        def matches(*columns: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
            return sa.or_(*(column.icontains(search, autoescape=True) for column in columns))

        used = used.where(matches(versions.c.dataset_id, versions.c.dataset_name, versions.c.model))
        uploaded = uploaded.where(matches(uploads.c.dataset_id, uploads.c.name))
    return datasets.select().where(datasets.c.id.in_(used) | datasets.c.id.in_(uploaded))


def _as_seen(connection: sa.Connection, rows: Sequence[Row], viewer: Viewer) -> list[Dataset]:
    ids = [row.id for row in rows]
    uploaded = sa.select(uploads.c.dataset_id, uploads.c.name, uploads.c.created_at, sa.null().label("model"))
    uploaded = uploaded.where(uploads.c.dataset_id.in_(ids), viewer.sees_upload)
    used = sa.select(
        versions.c.dataset_id,
        versions.c.dataset_name.label("name"),
        versions.c.created_at,
        versions.c.model,
        versions.c.number,
    ).where(versions.c.dataset_id.in_(ids), viewer.sees_version)
    uses: defaultdict[str, list[Row]] = defaultdict(list)
    for query in (
        uploaded.order_by(uploads.c.key_name != viewer.key_name, uploads.c.created_at),
        used.order_by(versions.c.model, versions.c.number),
    ):
        for use in connection.execute(query):
            uses[use.dataset_id].append(use)
    return [_dataset(row, uses[row.id], viewer) for row in rows]


def _dataset(row: Row, uses: list[Row], viewer: Viewer) -> Dataset:
    """`uses` are its uploads, which have no model, and then its versions."""
    return Dataset(
        id=row.id,
        name=next((use.name for use in uses if use.name), None),
        used_by=[f"{use.model}@{use.number}" for use in uses if use.model],
        created_at=row.created_at if viewer.models is None else min(use.created_at for use in uses),
        **row.profile,
    )
