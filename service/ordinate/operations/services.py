"""The parts of one serving process, and their life cycle."""

import asyncio
import gc
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from types import FrameType

from ordinate.algorithms import predictor_class
from ordinate.errors import StorageFull, Unavailable
from ordinate.registry import processes
from ordinate.registry.database import Database
from ordinate.schemas.params import PARAMS
from ordinate.serving.cache import Cache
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
        self.cache = Cache(self.database, self.meters, settings.cache_bytes)
        self.catalog = Catalog(self.database, self.cache)
        self.traffic = Traffic(self.database)
        # Set on SIGTERM, so that requests stop waiting for jobs.
        self.stopping = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        load_predictors()
        # Listed before the first read, so that no other server's reply can overlook this one.
        await asyncio.to_thread(self._renew_lease)
        await self.catalog.refresh()
        # What is loaded by now stays for good, and the collector need not walk it again.
        gc.freeze()
        self._notice_signals()
        chores = [asyncio.create_task(self.catalog.poll()), asyncio.create_task(self._keep_up())]
        yield
        for chore in chores:
            chore.cancel()
        await self.traffic.store()
        with suppress(Unavailable, StorageFull), self.database.write(locked=False) as connection:
            processes.leave(connection, self.catalog.process_id)
        self.database.close()

    def _notice_signals(self) -> None:
        """The server's own handlers stay: they drain the requests, which must know to stop waiting."""
        for number in (signal.SIGINT, signal.SIGTERM):
            if callable(drain := signal.getsignal(number)):
                signal.signal(number, partial(self._stop, drain))

    def _stop(
        self, drain: Callable[[int, FrameType | None], object], number: int, frame: FrameType | None
    ) -> None:
        self.stopping = True
        drain(number, frame)

    async def _keep_up(self) -> None:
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
