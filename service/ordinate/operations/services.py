"""The parts of one serving process, and their life cycle."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ordinate.algorithms import predictor_class
from ordinate.errors import StorageFull, Unavailable
from ordinate.registry import processes
from ordinate.registry.database import Database
from ordinate.schemas.params import PARAMS
from ordinate.serving.cache import ModelCache
from ordinate.serving.catalog import Catalog
from ordinate.serving.meters import Meters
from ordinate.serving.traffic import Traffic
from ordinate.settings import Settings
from ordinate.worker.queue import Queue


class Services:
    """Making one touches no database; `running` does."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url.get_secret_value())
        self.queue = Queue(self.database)
        self.meters = Meters()
        self.cache = ModelCache(self.database, self.meters, settings.cache_bytes)
        self.catalog = Catalog(self.database, self.cache)
        self.traffic = Traffic(self.database)
        # Set when the server begins to shut down, so that requests stop waiting for jobs.
        self.stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        load_predictors()
        # Listed before the first read, so that no other server's reply can overlook this one.
        await asyncio.to_thread(self._renew_lease)
        await self.catalog.refresh()
        # What is loaded by now stays for good, and the collector need not walk it again.
        gc.freeze()
        tasks = [
            asyncio.create_task(self.catalog.poll()),
            asyncio.create_task(self._store_counts_and_renew()),
        ]
        yield
        for task in tasks:
            task.cancel()
        await self.traffic.store()
        with suppress(Unavailable, StorageFull), self.database.write(locked=False) as connection:
            processes.leave(connection, self.catalog.process_id)
        self.database.close()

    async def _store_counts_and_renew(self) -> None:
        while True:
            await asyncio.sleep(self.settings.lease_seconds / 4)
            await self.traffic.store()
            with suppress(Unavailable, StorageFull):
                await asyncio.to_thread(self._renew_lease)

    def _renew_lease(self) -> None:
        with self.database.write(locked=False) as connection:
            processes.renew(connection, self.catalog.process_id, "server", self.settings.lease_seconds)


def load_predictors() -> None:
    """So that no request waits for the compiler."""
    for algorithm in PARAMS:
        predictor_class(algorithm)
