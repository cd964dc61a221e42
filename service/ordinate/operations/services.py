"""The parts of one serving process, and their life cycle."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from ordinate.algorithms import predictor_class
from ordinate.errors import StorageFull, Unavailable
from ordinate.operations.background import repeat
from ordinate.registry import processes
from ordinate.registry.database import Database
from ordinate.schemas.params import PARAMS
from ordinate.serving.budget import MemoryBudget
from ordinate.serving.cache import ModelCache
from ordinate.serving.catalog import POLL_SECONDS, Catalog
from ordinate.serving.drift_cache import DriftCache
from ordinate.serving.drift_counts import Traffic
from ordinate.serving.meters import Meters
from ordinate.serving.recorder import STORE_EVERY_SECONDS, Recorder
from ordinate.settings import MIB, Settings
from ordinate.worker.queue import Queue


class Services:
    """Making one touches no database; `running` does."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database_url.get_secret_value())
        self.queue = Queue(self.database)
        self.meters = Meters()
        self.budget = MemoryBudget(settings)
        self.cache = ModelCache(self.database, self.meters, settings.cache_bytes)
        self.catalog = Catalog(self.database, self.cache)
        self.traffic = Traffic(self.database)
        self.recorder = Recorder(self.database, settings, self.meters)
        self.drift_cache = DriftCache(self.database, self.cache)
        # Set when the server begins to shut down, so that requests stop waiting for jobs.
        self.stopping = False
        # Its own, so that a lease never queues behind batches.
        self._threads = ThreadPoolExecutor(2, "upkeep")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        load_predictors()
        # Listed before the first read, so that no other server's reply can overlook this one.
        # A database that takes no writes, being full or read-only, still has models to serve.
        with suppress(Unavailable, StorageFull):
            await self._in_thread(lambda: self.database.even_if_full(self._renew_lease))
        await self.catalog.refresh()
        # What is loaded by now stays for good, and the collector need not walk it again.
        gc.freeze()
        await self._in_thread(self.database.keep_reserve)
        seconds = self.settings.lease_seconds / 4
        tasks = [
            repeat("reading the registry", POLL_SECONDS, self.catalog.refresh),
            repeat("renewing the lease", seconds, lambda: self._in_thread(self._renew_lease)),
            repeat("storing drift counts", seconds, self.traffic.store),
            repeat("storing records", STORE_EVERY_SECONDS, self.recorder.store),
            repeat("tidying records", self.settings.lease_seconds, self.recorder.tidy),
            repeat("reclaiming disk space", seconds, lambda: self._in_thread(self._reclaim_space)),
        ]
        yield
        for task in tasks:
            task.cancel()
        await self.recorder.close()
        await self.traffic.store()
        with suppress(Unavailable, StorageFull), self.database.write(locked=False) as connection:
            processes.leave(connection, self.catalog.process_id)
        self.database.close()

    async def _in_thread(self, action: Callable[[], None]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._threads, action)

    def _renew_lease(self) -> None:
        with self.database.write(locked=False) as connection:
            processes.renew(connection, self.catalog.process_id, "server", self.settings.lease_seconds)

    def _reclaim_space(self) -> None:
        """What was deleted with no request to see to it, such as old versions and records."""
        self.database.reclaim_space(at_least_bytes=MIB)
        self.database.keep_reserve()


def load_predictors() -> None:
    """So that no request waits for the compiler."""
    for algorithm in PARAMS:
        predictor_class(algorithm)
