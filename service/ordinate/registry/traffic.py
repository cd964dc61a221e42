"""Hourly counts of what each version was asked, added up over all serving processes."""

import time
from collections.abc import Mapping

import numpy as np
import sqlalchemy as sa

from ordinate.arrays import Counts
from ordinate.registry.tables import traffic, versions

KEPT_HOURS = 30 * 24


def add(connection: sa.Connection, counts_by_version: Mapping[str, Counts]) -> None:
    hour = _this_hour()
    existing = connection.scalars(sa.select(versions.c.id).where(versions.c.id.in_(counts_by_version)))
    totals = {version_id: counts_by_version[version_id].ravel() for version_id in existing}
    earlier = traffic.delete().where(traffic.c.hour == hour, traffic.c.version_id.in_(totals))
    for row in connection.execute(earlier.returning(traffic)).all():
        totals[row.version_id] = totals[row.version_id] + np.frombuffer(row.counts, "<i8")
    rows = [
        {"version_id": key, "hour": hour, "counts": n.astype("<i8").tobytes()} for key, n in totals.items()
    ]
    if rows:
        connection.execute(traffic.insert(), rows)
    connection.execute(traffic.delete().where(traffic.c.hour < hour - KEPT_HOURS))


def recent(connection: sa.Connection, version_ids: list[str], hours: int) -> dict[str, Counts]:
    """Flat counts over this clock hour and the `hours` before it, for the versions that have any."""
    query = traffic.select().where(
        traffic.c.version_id.in_(version_ids), traffic.c.hour >= _this_hour() - hours
    )
    totals: dict[str, Counts] = {}
    for row in connection.execute(query):
        totals[row.version_id] = totals.get(row.version_id, 0) + np.frombuffer(row.counts, "<i8")
    return totals


def _this_hour() -> int:
    return int(time.time() // 3600)
