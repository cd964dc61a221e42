"""Connections and transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from ordinate.registry import postgres, sqlite
from ordinate.registry.errors import BadDatabaseUrl, CannotConnect, DatabaseUnavailable, DiskFull

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# A function of this package: it takes a connection first.
Query = Callable[Concatenate[sa.Connection, Arguments], Result]

_LOCK_SECONDS = 30


class Database:
    """SQLite or Postgres. Writers take turns on both, so a write may rely on what it has read."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = (sqlite if self.is_sqlite else postgres).create_engine(self.url, _LOCK_SECONDS)
        self._file = sqlite.SqliteFile(Path(self.url.database or "").absolute()) if self.is_sqlite else None
        self._writers = threading.Semaphore(1 if self.is_sqlite else 4)

    @property
    def absent_file(self) -> Path | None:
        """The SQLite file that connecting would create."""
        return self._file.path if self._file and not self._file.path.is_file() else None

    def check_connection(self) -> None:
        """For an operator: the error names the host and the role, which a caller should not be told."""
        if not self.is_sqlite:
            try:
                self.engine.connect().close()
            except sa.exc.DBAPIError as error:
                raise CannotConnect(postgres.reason(error)) from error

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view."""
        with self.translated_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else postgres.BEGIN_READING)
            yield connection

    @contextmanager
    def write(self, *, locked: bool = True) -> Iterator[sa.Connection]:
        """One transaction. Unlocked, it may only touch rows of its own, and on Postgres waits for no one."""
        with self._turn() if locked or self.is_sqlite else nullcontext(), self._transaction() as connection:
            if locked:
                self.lock(connection)
            yield connection

    @contextmanager
    def write_large(self, size: int) -> Iterator[sa.Connection]:
        """A transaction that first stores `size` bytes in rows of its own, and then calls `lock`."""
        with self._turn():
            if self._file:
                self._file.require_room(size)
            with self._transaction() as connection:
                yield connection

    def run_read(
        self, query: Query[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        with self.read() as connection:
            return query(connection, *args, **kwargs)

    def run_write(
        self, query: Query[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        with self.write() as connection:
            return query(connection, *args, **kwargs)

    def lock(self, connection: sa.Connection) -> None:
        if not self.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(postgres.WRITE_LOCK)))

    def allow_pauses(self, connection: sa.Connection) -> None:
        """For a transaction that may wait long on something else."""
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def even_if_full(self, action: Callable[[], Result]) -> Result:
        """For starting and for deleting, which may use the disk space that was held back for them."""
        try:
            return action()
        except DiskFull:
            if not self._file:
                raise
            self._file.release_reserve()
            return action()

    def reclaim_space(self, at_least_bytes: int = 0) -> None:
        """Shrink an SQLite file by what was deleted from it. Postgres reuses that space by itself."""
        if not self._file:
            return
        more = self._file.unused_bytes() >= at_least_bytes
        while more:
            with self._turn():
                more = self._file.shrink()

    def keep_reserve(self) -> None:
        """Hold back the disk space that `even_if_full` uses, if there is enough."""
        if self._file:
            self._file.keep_reserve()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise DatabaseUnavailable from error
        except sa.exc.DBAPIError as error:
            if known := (sqlite.translate(error.orig) if self.is_sqlite else postgres.translate(error)):
                raise known from error
            raise

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Waiting here is fairer than SQLite's busy loop, and keeps connections free for readers."""
        if not self._writers.acquire(timeout=_LOCK_SECONDS):
            raise DatabaseUnavailable
        try:
            yield
        finally:
            self._writers.release()

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        with self.translated_errors(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _parse(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise BadDatabaseUrl from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise BadDatabaseUrl
    return url
