"""Holds recorded predictions to their age and size limits, and merges the small batches of light traffic.

Every server does this. Each passes over the batches that another is working on.
"""

from collections import defaultdict

from ordinate.monitoring.accuracy import day_of
from ordinate.registry import records
from ordinate.registry.database import Database
from ordinate.registry.records import RecordBatch
from ordinate.registry.schema import now
from ordinate.settings import MIB, Settings

_SMALL_BYTES = MIB
# Rows that compress well cost as much to merge as any others.
_SMALL_ROWS = 10_000
_MERGED_BYTES = 4 * MIB
_DELETED_BYTES = 32 * MIB
# While a day lasts, its batches are merged only once there are this many, since merging rewrites them.
_MIN_MERGED_TODAY = 16


def tidy_records(database: Database, settings: Settings) -> None:
    today = day_of(now())
    # A tiny size limit must not be passed by one merged batch, since all of that would then go.
    merged_bytes = min(_MERGED_BYTES, settings.record_bytes // 16)
    expired = database.run_read(records.expired, today - settings.record_days, settings.record_bytes)
    for ids in records.in_groups(expired, _DELETED_BYTES):
        with database.write(locked=False) as connection:
            records.delete(connection, [batch.id for batch in records.lock(connection, ids, wait=False)])
    small: dict[tuple[str, int, int], list[RecordBatch]] = defaultdict(list)
    for batch in database.run_read(records.smaller_than, min(_SMALL_BYTES, merged_bytes), _SMALL_ROWS):
        small[batch.model, batch.version, batch.day].append(batch)
    for (_, _, day), batches in small.items():
        if day < today or len(batches) >= _MIN_MERGED_TODAY:
            for ids in records.in_groups(batches, merged_bytes):
                _merge(database, ids)


def _merge(database: Database, ids: list[str]) -> None:
    # It loads polars, which a server that records nothing does without.
    from ordinate.serving.record_batches import merged

    with database.write(locked=False) as connection:
        batches = records.lock(connection, ids, wait=False)[::-1]
        if len(batches) > 1:
            held = [batch.id for batch in batches]
            parts = records.parts_of(connection, held, "ids", "inputs", "outputs", "actuals")
            records.delete(connection, held)
            records.add(connection, *merged(batches[0], [parts[batch_id] for batch_id in held]))
