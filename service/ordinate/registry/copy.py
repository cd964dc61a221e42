"""Copies a whole registry between databases of either kind."""

import sqlalchemy as sa

from ordinate.errors import Conflict
from ordinate.registry.tables import blob_chunks, metadata, processes, state, versions

_COPIED = [table for table in metadata.sorted_tables if table is not processes]


def copy_rows(source: sa.Connection, destination: sa.Connection) -> dict[str, int]:
    """Rows copied, by table. Jobs that were running arrive queued."""
    if any(destination.execute(table.select().limit(1)).first() for table in _COPIED if table is not state):
        raise Conflict(
            "The destination already holds a registry. Copy into a new database.", code="not_empty"
        )
    destination.execute(state.delete())
    counts = {table.name: _copy_table(table, source, destination) for table in _COPIED}
    destination.execute(versions.update().where(versions.c.status == "running").values(status="queued"))
    return counts


def _copy_table(table: sa.Table, source: sa.Connection, destination: sa.Connection) -> int:
    count = 0
    query = table.select().execution_options(yield_per=4 if table is blob_chunks else 500)
    for rows in source.execute(query).mappings().partitions():
        destination.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    return count
