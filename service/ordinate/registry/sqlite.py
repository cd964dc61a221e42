"""What is particular to SQLite: its connections, its errors, and the room that its file takes on the disk."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from ordinate.errors import OrdinateError
from ordinate.registry.errors import (
    DatabaseReadOnly,
    DatabaseUnavailable,
    DiskFull,
    OldSqlite,
    UnreadableDatabase,
)
from ordinate.settings import MIB

# The first with RETURNING.
_OLDEST_VERSION = (3, 35)
_ERRORS: dict[int, Callable[[], OrdinateError]] = {
    sqlite3.SQLITE_BUSY: DatabaseUnavailable,
    sqlite3.SQLITE_LOCKED: DatabaseUnavailable,
    sqlite3.SQLITE_PROTOCOL: DatabaseUnavailable,
    sqlite3.SQLITE_READONLY: DatabaseReadOnly,
    sqlite3.SQLITE_FULL: DiskFull,
    sqlite3.SQLITE_IOERR: DiskFull,
    sqlite3.SQLITE_CANTOPEN: UnreadableDatabase,
    sqlite3.SQLITE_CORRUPT: UnreadableDatabase,
    sqlite3.SQLITE_NOTADB: UnreadableDatabase,
}

_RESERVE_BYTES = 8 * MIB
# What a large write must leave free, for leases and other small ones.
_MARGIN_BYTES = 2 * MIB
_PAGES_PER_STEP = 256
_YIELD_SECONDS = 1.0


def create_engine(url: sa.URL, lock_seconds: float) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        raise OldSqlite(sqlite3.sqlite_version, ".".join(map(str, _OLDEST_VERSION)))
    engine = sa.create_engine(
        url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": lock_seconds}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        # The queue shares this engine and leaves it to the driver to begin its writes.
        connection.isolation_level = "IMMEDIATE"
        _switch_to_wal(connection, lock_seconds)
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute(f"PRAGMA journal_size_limit={64 * MIB}")
        # Zeroing whole pages would take as much room in the log as is deleted. `shrink` drops them instead.
        connection.execute("PRAGMA secure_delete=FAST")

    return engine


def translate(error: BaseException | None) -> OrdinateError | None:
    # The primary result code is the low byte of the extended one.
    kind = _ERRORS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return kind() if kind else None


def _switch_to_wal(connection: sqlite3.Connection, lock_seconds: float) -> None:
    # When two processes switch a new file at once, SQLite refuses one without waiting out the timeout.
    deadline = time.monotonic() + lock_seconds
    while True:
        try:
            if not _pragma(connection, "page_count"):
                connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class SqliteFile:
    """Even opening the file or deleting from it takes room, so a reserve file beside it holds some back."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reserve = path.with_name(f"{path.name}-reserve")

    def require_room(self, size: int) -> None:
        """A write that fitted in the log but not in the file would leave no room to delete anything."""
        needed = size + max(size - self.unused_bytes(), 0) + _MARGIN_BYTES
        if self._free_bytes() < needed:
            with self._upkeep() as connection:
                _empty_log(connection)
            if self._free_bytes() < needed:
                raise DiskFull

    def keep_reserve(self) -> None:
        if not self._reserve.exists() and self._free_bytes() > 3 * _RESERVE_BYTES:
            with suppress(OSError):
                self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)
        with self._upkeep() as connection:
            _empty_log(connection)

    def unused_bytes(self) -> int:
        with self._upkeep() as connection:
            return _bytes_in(connection, "freelist_count")
        return 0

    def shrink(self) -> bool:
        """Give some unused pages back to the disk, in a step that needs little room. Whether more remain."""
        with self._upkeep() as connection:
            used = _bytes_in(connection, "page_count") - _bytes_in(connection, "freelist_count")
            if _pragma(connection, "auto_vacuum"):
                # `execute` would stop after the first page.
                connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
            elif self._free_bytes() > 2 * used + _MARGIN_BYTES:
                # A file from release 0.1.0 must be written anew, once, before it can shrink.
                connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
            else:
                return False
            return _empty_log(connection) and _pragma(connection, "freelist_count") > 0
        return False

    @contextmanager
    def _upkeep(self) -> Iterator[sqlite3.Connection]:
        """A connection that gives way to others. What it cannot do now is left for the next time."""
        with (
            closing(sqlite3.connect(self.path, timeout=_YIELD_SECONDS)) as connection,
            suppress(sqlite3.OperationalError),
        ):
            yield connection

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free


def _empty_log(connection: sqlite3.Connection) -> bool:
    """False if a reader still needs the log."""
    return not _pragma(connection, "wal_checkpoint(TRUNCATE)")


def _bytes_in(connection: sqlite3.Connection, count_of_pages: str) -> int:
    return _pragma(connection, count_of_pages) * _pragma(connection, "page_size")


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchone()[0])
