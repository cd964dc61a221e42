"""What the drift figures need at each scrape, so that none reads a day of counts or loads a model again."""

from collections.abc import Collection

import sqlalchemy as sa

from ordinate.arrays import Counts
from ordinate.monitoring.drift import DriftReference
from ordinate.registry import traffic
from ordinate.serving.catalog import Catalog


class DriftCache:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._references: dict[str, DriftReference] = {}
        # By version: the sum of the hours that no server adds to any more, or None if they have no counts.
        self._closed_hours: dict[str, Counts | None] = {}
        self._span = (0, 0)

    def counts(
        self, connection: sa.Connection, version_ids: Collection[str], hours: int
    ) -> dict[str, Counts]:
        """Over this clock hour and the `hours` before it, for the versions that have any."""
        # A write that began in the last hour may end in this one, and clocks differ a little.
        span = (traffic.this_hour() - hours, traffic.this_hour(seconds_ago=60))
        if span != self._span:
            self._references = {key: self._references[key] for key in version_ids if key in self._references}
            self._span, self._closed_hours = span, {}
        closed = self._closed_hours
        if lacking := [key for key in version_ids if key not in closed]:
            closed |= dict.fromkeys(lacking) | traffic.totals(connection, lacking, *span)
        sums = traffic.totals(connection, version_ids, span[1])
        for key in version_ids:
            if (earlier := closed[key]) is not None:
                sums[key] = traffic.added(sums.get(key), earlier)
        return sums

    async def reference(self, version_id: str, ref: str) -> DriftReference:
        found = self._references.get(version_id)
        if found is None:
            found = self._references[version_id] = DriftReference((await self._catalog.served(ref)).model)
        return found
