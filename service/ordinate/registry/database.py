"""Connections and transactions."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from ordinate.errors import OrdinateError
from ordinate.registry.errors import BadDatabaseUrl, DatabaseUnavailable, DiskFull, UnreadableDatabase

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# A function of this package: it takes a connection first.
Query = Callable[Concatenate[sa.Connection, Arguments], Result]

_LOCK_SECONDS = 30
_WRITE_LOCK_ID = 0x6F7264696E617465
_POSTGRES_DISK_FULL = "53100"
_SQLITE_UNREADABLE = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Database:
    """SQLite or Postgres. Writers take turns on both, so a write may rely on what it has read."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        # Waiting here is fairer than SQLite's busy loop, and keeps connections free for readers.
        self._writers = threading.Semaphore(1 if self.is_sqlite else 4)

    @property
    def absent_file(self) -> Path | None:
        """The SQLite file that connecting would create."""
        path = Path(self.url.database or "").absolute()
        return path if self.is_sqlite and not path.is_file() else None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view."""
        with translated_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def write(self, *, locked: bool = True) -> Iterator[sa.Connection]:
        """One transaction. Unlocked, it may only touch rows of its own until it calls `lock`."""
        if not self._writers.acquire(timeout=_LOCK_SECONDS):
            raise DatabaseUnavailable
        try:
            with translated_errors(), self.engine.begin() as connection:
                if self.is_sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                if locked:
                    self.lock(connection)
                yield connection
        finally:
            self._writers.release()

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
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITE_LOCK_ID)))

    def allow_pauses(self, connection: sa.Connection) -> None:
        """For a transaction that may wait long on something else."""
        if not self.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")

    def close(self) -> None:
        self.engine.dispose()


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


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": _LOCK_SECONDS}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # The queue shares this engine and leaves it to the driver to begin its writes.
        connection.isolation_level = "IMMEDIATE"
        _switch_to_wal(connection)
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute(f"PRAGMA journal_size_limit={64 << 20}")

    return engine


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # When two processes switch a new file at once, SQLite refuses one without waiting out the timeout.
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _postgres_engine(url: sa.URL) -> sa.Engine:
    defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000", "application_name": "ordinate"}
    engine = sa.create_engine(
        url.update_query_dict({**defaults, **url.query}), hide_parameters=True, pool_pre_ping=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # A frozen process must not hold the write lock for ever.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{_LOCK_SECONDS // 2}s'")
        connection.execute(f"SET lock_timeout = '{_LOCK_SECONDS}s'")
        connection.commit()

    return engine


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise DatabaseUnavailable from error
    except sa.exc.DBAPIError as error:
        if _sqlite_code(error.orig) in _SQLITE_UNREADABLE:
            raise UnreadableDatabase from error
        if isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError) or error.connection_invalidated:
            raise _outage(error.orig) from error
        raise


def _outage(cause: BaseException | None) -> OrdinateError:
    if _sqlite_code(cause) in _SQLITE_DISK_FULL or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL:
        return DiskFull()
    return DatabaseUnavailable()


def _sqlite_code(cause: BaseException | None) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return int(getattr(cause, "sqlite_errorcode", 0)) & 0xFF
