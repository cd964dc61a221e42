"""Hourly counts of what each version was asked, added up over all serving processes."""

import time
from collections.abc import Collection, Mapping

import numpy as np
import sqlalchemy as sa

from ordinate.arrays import Counts
from ordinate.registry.schema import traffic, versions

KEPT_HOURS = 30 * 24


def add(connection: sa.Connection, counts_by_version: Mapping[str, Counts]) -> set[str]:
    """Returns the versions that were skipped because another writer had locked their row.

    It needs no write lock, since it locks each version's own row.
    """
    hour = this_hour()
    existing = sa.select(versions.c.id).where(versions.c.id.in_(counts_by_version))
    locked = set(connection.scalars(existing.with_for_update(key_share=True, skip_locked=True)))
    sums = {version_id: counts_by_version[version_id] for version_id in locked}
    earlier = traffic.delete().where(traffic.c.hour == hour, traffic.c.version_id.in_(locked))
    for row in connection.execute(earlier.returning(traffic)).all():
        sums[row.version_id] = added(sums[row.version_id], np.frombuffer(row.counts, "<i8"))
    rows = [{"version_id": key, "hour": hour, "counts": n.astype("<i8").tobytes()} for key, n in sums.items()]
    if rows:
        connection.execute(traffic.insert(), rows)
    connection.execute(traffic.delete().where(traffic.c.hour < hour - KEPT_HOURS))
    return set(connection.scalars(existing)) - locked


def totals(
    connection: sa.Connection, version_ids: Collection[str], first_hour: int, end_hour: int | None = None
) -> dict[str, Counts]:
    """From `first_hour` up to but not including any `end_hour`, for the versions that have counts."""
    query = traffic.select().where(traffic.c.version_id.in_(version_ids), traffic.c.hour >= first_hour)
    if end_hour is not None:
        query = query.where(traffic.c.hour < end_hour)
    sums: dict[str, Counts] = {}
    for row in connection.execute(query):
        sums[row.version_id] = added(sums.get(row.version_id), np.frombuffer(row.counts, "<i8"))
    return sums


def added(first: Counts | None, second: Counts) -> Counts:
    """The sum of two arrays of counts. One that release 0.1.0 stored is shorter."""
    if first is None:
        return second
    longer, shorter = (first, second) if len(first) >= len(second) else (second, first)
    total = longer.copy()
    total[: len(shorter)] += shorter
    return total


def this_hour(seconds_ago: float = 0) -> int:
    """Hours since 1970."""
    return int((time.time() - seconds_ago) // 3600)
