"""A worker waits for a database that is down, where a server would refuse the request."""

import threading
from collections.abc import Callable
from contextlib import suppress

from ordinate.errors import StorageFull, Unavailable
from ordinate.registry.database import Arguments, Database, Query, Result

_RETRY_SECONDS = 0.5


class Stopping(Exception):
    """The worker is shutting down."""


class PatientDatabase:
    """Repeats each transaction until the database takes it, or raises `Stopping`."""

    def __init__(self, database: Database, stopping: threading.Event) -> None:
        self._database, self._stopping = database, stopping

    def read(
        self, query: Query[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return self.retry(lambda: self._database.run_read(query, *args, **kwargs))

    def write(
        self, query: Query[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """For a small write, which also waits for room on the disk."""
        return self.retry(lambda: self._database.run_write(query, *args, **kwargs), StorageFull)

    def retry(self, transaction: Callable[[], Result], *also_after: type[Exception]) -> Result:
        while True:
            with suppress(Unavailable, *also_after):
                return transaction()
            if self._stopping.wait(_RETRY_SECONDS):
                raise Stopping
