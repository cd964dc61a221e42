"""What the drift figures need at each scrape, so that none reads a day of counts or loads a model again."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import suppress

import sqlalchemy as sa

from ordinate.arrays import Counts
from ordinate.errors import OrdinateError
from ordinate.model import storage
from ordinate.monitoring.drift import DriftReference
from ordinate.registry import drift_counts, versions
from ordinate.registry.changes import VersionEntry
from ordinate.registry.database import Database
from ordinate.serving.cache import ModelCache

_WAIT_SECONDS = 0.3


class DriftCache:
    def __init__(self, database: Database, cache: ModelCache) -> None:
        self._database, self._cache = database, cache
        self._reading: asyncio.Task[None] | None = None
        self._references: dict[str, DriftReference] = {}
        # By version: the sum of the hours that no server adds to any more, or None if they have no counts.
        self._closed_hours: dict[str, Counts | None] = {}
        self._span = (0, 0)

    def counts(
        self, connection: sa.Connection, version_ids: Collection[str], hours: int
    ) -> dict[str, Counts]:
        """Over this clock hour and the `hours` before it, for the versions that have any."""
        # A write that began in the last hour may end in this one, and clocks differ a little.
        span = (drift_counts.this_hour() - hours, drift_counts.this_hour(seconds_ago=60))
        if span != self._span:
            for key in set(self._references).difference(version_ids):
                self._references.pop(key, None)
            self._span, self._closed_hours = span, {}
        closed = self._closed_hours
        if lacking := [key for key in version_ids if key not in closed]:
            closed |= dict.fromkeys(lacking) | drift_counts.totals(connection, lacking, *span)
        sums = drift_counts.totals(connection, version_ids, span[1])
        for key in version_ids:
            if (earlier := closed[key]) is not None:
                sums[key] = drift_counts.added(sums.get(key), earlier)
        return sums

    async def references(self, wanted: list[VersionEntry]) -> Mapping[str, DriftReference]:
        """By version id. One whose model has to be read from the database may only be there next time."""
        lacking = [version for version in wanted if version.id not in self._references]
        loaded = {version.id: found.model for version in lacking if (found := self._cache.loaded(version))}
        if loaded:
            self._references |= await asyncio.to_thread(
                lambda: {key: DriftReference(loaded[key]) for key in loaded}
            )
        if unloaded := [version for version in lacking if version.id not in loaded]:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read_all(unloaded))
            await asyncio.wait([self._reading], timeout=_WAIT_SECONDS)
        return dict(self._references)

    async def _read_all(self, wanted: list[VersionEntry]) -> None:
        """Past the cache of models, so that a scrape pushes out none that serves."""
        for version in wanted:
            # One damaged or just-deleted version must not hold up the others.
            with suppress(OrdinateError):
                self._references[version.id] = await asyncio.to_thread(self._read, version)

    def _read(self, version: VersionEntry) -> DriftReference:
        stored = self._database.run_read(versions.stored_model, version.model, version.number)
        return DriftReference(storage.load(stored, training_sample=False))
