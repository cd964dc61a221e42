"""One caller's use of the services."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from anyio.to_thread import run_sync

from ordinate.operations.access import Caller
from ordinate.operations.services import Services
from ordinate.registry import blobs, datasets
from ordinate.registry.database import Arguments, Query, Result

if TYPE_CHECKING:
    from ordinate.tables.table import Table

# Work on a stored table takes about the memory that it takes on a file with cells of this size.
_BYTES_PER_CELL = 4


@dataclass(slots=True)
class Session:
    """Runs queries off the event loop, each call in one transaction."""

    services: Services
    caller: Caller

    async def read(
        self, query: Query[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await self._run(partial(self.services.database.run_read, query, *args, **kwargs))

    async def write(
        self, query: Query[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return await self._run(partial(self.services.database.run_write, query, *args, **kwargs))

    async def delete(self, query: Query[[], Result]) -> Result:
        """A write that works on a full disk too, and gives the space back."""
        database = self.services.database

        def run() -> Result:
            result = database.even_if_full(lambda: database.run_write(query))
            database.reclaim_space()
            return result

        return await self._run(run)

    async def write_with(self, blob: blobs.Blob | None, query: Query[[str | None], Result]) -> Result:
        """Store any blob before taking the write lock, then give `query` its id."""
        if blob is None:
            return await self.write(query, None)

        def run() -> Result:
            with blobs.write_with(self.services.database, blob) as (connection, blob_id):
                return query(connection, blob_id)

        return await self._run(run)

    async def make_room(self, size: int) -> None:
        """Wait for memory to work on so many bytes. Only a request holds any, until it ends."""

    async def stored_table(self, dataset_id: str) -> "Table":
        """Within the memory budget. It does not check that the caller may see the dataset."""
        await self.make_room(_BYTES_PER_CELL * await self.read(datasets.cell_count, dataset_id))
        return await self.read(datasets.table, dataset_id)

    async def disconnected(self) -> None:
        """Returns when the caller has hung up, which one without a connection never does."""
        await asyncio.Future()

    async def once_visible(self, name: str | None, reply: Result) -> Result:
        """The reply, once every server would agree with what it says of one model, or of any."""
        await self.services.catalog.wait_until_visible(name)
        return reply

    async def _run(self, transaction: Callable[[], Result]) -> Result:
        await self.services.catalog.require_database()
        return await run_sync(transaction)
