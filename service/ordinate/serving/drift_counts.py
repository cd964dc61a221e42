"""Drift counts that this process has not stored yet."""

import asyncio
import time
from contextlib import suppress

from ordinate.arrays import Counts
from ordinate.errors import StorageFull, Unavailable
from ordinate.registry import drift_counts
from ordinate.registry.database import Database
from ordinate.serving.cache import LoadedModel

_READER_WAIT_SECONDS = 1.0
# Another server holds a version's counts for a few milliseconds.
_ATTEMPTS = 10
_RETRY_SECONDS = 0.02


class Traffic:
    """Used from the event loop only."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pending: dict[str, Counts] = {}
        self._storing = asyncio.Lock()
        self._store_for_readers: asyncio.Task[None] | None = None

    def counts(self, served: LoadedModel) -> Counts:
        """The array to add this version's rows to, before the next `await`."""
        counts = self._pending.get(served.version.id)
        if counts is None:
            counts = self._pending[served.version.id] = served.model.reference_bins.new_counts()
        return counts

    async def store_if_quick(self) -> None:
        """For a reader, who should not wait long for the write lock."""
        if self._store_for_readers is None or self._store_for_readers.done():
            self._store_for_readers = asyncio.create_task(self.store())
        await asyncio.wait([self._store_for_readers], timeout=_READER_WAIT_SECONDS)

    async def store(self) -> None:
        """Counts that the database cannot take are kept for the next time."""
        async with self._storing:
            taken, self._pending = self._pending, {}
            if taken:
                await asyncio.to_thread(self._write, taken)
            for version_id, counts in taken.items():
                self._pending[version_id] = counts + self._pending.get(version_id, 0)

    def _write(self, counts_by_version: dict[str, Counts]) -> None:
        """Removes the counts that it has stored."""
        with suppress(Unavailable, StorageFull):
            for _ in range(_ATTEMPTS):
                with self._database.write(locked=False) as connection:
                    busy = drift_counts.add(connection, counts_by_version)
                for version_id in counts_by_version.keys() - busy:
                    del counts_by_version[version_id]
                if not busy:
                    return
                time.sleep(_RETRY_SECONDS)
