"""Copies a whole registry between databases of either kind."""

from contextlib import closing

import sqlalchemy as sa

from ordinate.errors import Conflict, NotFound
from ordinate.registry.database import Database
from ordinate.registry.migrate import open_registry
from ordinate.registry.schema import blob_chunks, metadata, processes, record_parts, state, versions

_COPIED = [table for table in metadata.sorted_tables if table is not processes]


def copy_registry(source_url: str, destination_url: str) -> dict[str, int]:
    """Copy one consistent view, so the source may stay in use. Returns the rows copied, by table."""
    if absent := Database(source_url).absent_file:
        raise NotFound(f"There is no file {absent}. Check the first URL.")
    with (
        closing(open_registry(source_url)) as source,
        closing(open_registry(destination_url)) as destination,
        source.read() as reading,
        destination.write() as writing,
    ):
        source.allow_pauses(reading)
        destination.allow_pauses(writing)
        return _copy_rows(reading, writing)


def _copy_rows(source: sa.Connection, destination: sa.Connection) -> dict[str, int]:
    if any(destination.execute(table.select().limit(1)).first() for table in _COPIED if table is not state):
        raise Conflict(
            "The destination already holds a registry. Copy into a new database.", code="not_empty"
        )
    destination.execute(state.delete())
    counts = {table.name: _copy_table(table, source, destination) for table in _COPIED}
    # The first worker on the copy puts these back on its queue.
    destination.execute(versions.update().where(versions.c.status == "running").values(status="queued"))
    return counts


def _copy_table(table: sa.Table, source: sa.Connection, destination: sa.Connection) -> int:
    count = 0
    query = table.select().execution_options(yield_per=4 if table in (blob_chunks, record_parts) else 500)
    for rows in source.execute(query).mappings().partitions():
        destination.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    return count
