"""Bringing a table into its stored form: from a file, from a stored one, or by appending to one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate import tables
from ordinate.errors import InvalidInput, TooLarge
from ordinate.formatting import quote_all
from ordinate.operations.session import Session
from ordinate.registry import datasets
from ordinate.registry.blobs import Blob
from ordinate.registry.datasets import Part
from ordinate.registry.schema import now
from ordinate.schemas.common import Note
from ordinate.schemas.tables import ColumnProfile, ColumnType, Dataset, ReadOptions
from ordinate.settings import Limits
from ordinate.tables.columns import Column, find_column, match_key
from ordinate.tables.packed import PackedTable
from ordinate.tables.source import Source

if TYPE_CHECKING:
    from ordinate.tables.table import Table

_ID_LENGTH = 24


@dataclass(frozen=True)
class Prepared:
    """`blob` is None if the dataset is stored already. `sent_id` stands for what the caller sent."""

    dataset: Dataset
    blob: Blob | None
    sent_id: str
    parent_id: str | None = None
    # Of this request, where the stored dataset's own would mislead.
    notes: Sequence[Note] = ()

    @classmethod
    def of(cls, table: PackedTable) -> "Prepared":
        """Its id comes from its content, so it is stored once."""
        blob = Blob.of(table.data)
        dataset_id = blob.sha256[:_ID_LENGTH]
        dataset = Dataset(
            id=dataset_id,
            row_count=table.row_count,
            columns=table.columns,
            notes=table.notes,
            created_at=now(),
        )
        return cls(dataset, blob, dataset_id)

    def store(self, connection: sa.Connection, blob_id: str | None) -> None:
        if blob_id:
            datasets.add(connection, self.dataset, blob_id, self.parent_id)
        else:
            datasets.require(connection, self.dataset.id)


async def from_source(
    session: Session,
    source: Source,
    options: ReadOptions,
    only: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> Prepared:
    limits = session.services.settings
    return await run_sync(
        lambda: Prepared.of(tables.read_packed(source, options, limits, only=only, ignore=ignore))
    )


async def from_stored(session: Session, dataset_id: str, options: ReadOptions) -> Prepared:
    """The dataset itself, or a copy if `options` give a column another type."""
    dataset = await session.read(datasets.get, dataset_id, session.caller.viewer)
    types = _changed_types(options, dataset.columns)
    if not types:
        return Prepared(dataset, None, dataset_id)
    table = await session.stored_table(dataset_id)
    retyped = await run_sync(
        _retyped, table, options.model_copy(update={"types": types}), session.services.settings
    )
    return replace(retyped, dataset=retyped.dataset.model_copy(update={"name": dataset.name}))


async def as_source(session: Session, dataset_id: str) -> Source:
    """A stored table, to be read as a file is."""
    await session.read(datasets.get, dataset_id, session.caller.viewer)
    return await run_sync(_as_arrow, await session.stored_table(dataset_id))


async def by_appending(
    session: Session, base_id: str, source: Source, options: ReadOptions, needed: Sequence[str]
) -> Prepared:
    """Only the rows that the base lacks are stored. Of its columns, the source must have the `needed`."""
    base, parts = await session.stored_table(base_id), await session.read(datasets.parts, base_id)
    if types := _changed_types(options, base.columns):
        raise InvalidInput(
            f"With `append`, {quote_all(list(types))} must keep the stored type. "
            "Send the whole table to change it.",
            options=["types"],
        )
    limits = session.services.settings
    keys = set(map(match_key, needed))
    optional = [column.name for column in base.columns if match_key(column.name) not in keys]
    batch = await run_sync(
        lambda: tables.read_batch(source, base.columns, options, limits, labelled=True, optional=optional)
    )
    return await run_sync(_appended, base, parts, batch.table, limits)


def _appended(base: "Table", parts: list[Part], posted: "Table", limits: Limits) -> Prepared:
    # It loads polars, which a server should not need in order to start.
    from ordinate.tables.appending import concatenate, dump_part, new_rows, nothing_new

    if not posted.row_count:
        raise InvalidInput("The table has no rows to append.", code="empty_table")
    base_id, sent_id = parts[-1].id, Blob.of(replace(posted, notes=[], lines=None).dump()).sha256
    added = new_rows(base, posted)
    if not added.row_count or any(part.id == _appended_id(part.parent_id, sent_id) for part in parts):
        return Prepared(_describe(base_id, base), None, sent_id, notes=[nothing_new(posted)])
    if (base.row_count + added.row_count) * len(base.columns) > limits.max_cells:
        raise TooLarge(
            f"With these rows the table would pass {limits.max_cells:,} cells (ORDINATE_MAX_CELLS). "
            "Send its latest rows as a whole table."
        )
    whole = _describe(_appended_id(base_id, sent_id), concatenate([base, added]))
    return Prepared(whole, Blob.of(dump_part(added)), sent_id, base_id)


def _appended_id(base_id: str | None, sent_id: str) -> str:
    return hashlib.sha256(f"{base_id} {sent_id}".encode()).hexdigest()[:_ID_LENGTH]


def _changed_types(options: ReadOptions, columns: Sequence[Column | ColumnProfile]) -> dict[str, ColumnType]:
    stored = {column.name: column.type for column in columns}
    asked = {find_column(name, list(stored)): kind for name, kind in options.types.items()}
    return {name: kind for name, kind in asked.items() if kind != stored[name]}


def _retyped(table: "Table", options: ReadOptions, limits: Limits) -> Prepared:
    """The columns that `options.types` names are read again, by the rules for a file's cells."""
    cell_options = ReadOptions(**options.model_dump(include={"types", "missing", "decimal", "date_format"}))
    again = tables.read_table(_as_arrow(table), cell_options, limits, only=list(options.types))
    return Prepared.of(
        replace(
            table,
            frame=table.frame.with_columns(again.frame.select(list(options.types))),
            columns=[again.column(old.name) if old.name in options.types else old for old in table.columns],
            notes=[note for note in table.notes if note.column not in options.types],
        ).pack()
    )


def _as_arrow(table: "Table") -> bytes:
    from ordinate.tables.download import as_arrow

    return as_arrow(table)


def _describe(dataset_id: str, table: "Table") -> Dataset:
    return Dataset(
        id=dataset_id, row_count=table.row_count, columns=table.profile(), notes=table.notes, created_at=now()
    )
