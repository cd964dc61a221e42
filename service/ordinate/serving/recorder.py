"""Predictions that wait to be recorded. A request only adds to a list; a thread stores them in batches."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import InitVar, dataclass, field
from datetime import datetime
from importlib import import_module

from ordinate.arrays import Floats
from ordinate.errors import StorageFull, Unavailable
from ordinate.logs import log
from ordinate.registry import records
from ordinate.registry.database import Database
from ordinate.registry.records import Parts, RecordBatch
from ordinate.registry.schema import now
from ordinate.serving.cache import LoadedModel
from ordinate.serving.meters import Meters
from ordinate.serving.record_upkeep import tidy_records
from ordinate.settings import MIB, Settings

# A prediction is in the database within this time of its reply.
STORED_WITHIN_SECONDS = 1.0
STORE_EVERY_SECONDS = 0.25
# Past this backlog a request waits for the next write, unless the database is failing.
_BACKLOG_BYTES = 16 * MIB
_LONGEST_WAIT_SECONDS = 5.0
_BYTES_PER_REQUEST = 600
# Tidying takes this character out of every id.
ID_SEPARATOR = "\0"


@dataclass(slots=True)
class Recorded:
    """One request's rows. `unseen` has the text of the levels that the model lacks, by row and feature."""

    id_column: str
    ids: InitVar[Sequence[str]]
    source: Floats
    predictions: Floats
    bounds: tuple[Floats, Floats] | None = None
    level: float | None = None
    unseen: Mapping[tuple[int, int], str] = field(default_factory=dict)
    joined_ids: str = field(init=False)

    def __post_init__(self, ids: Sequence[str]) -> None:
        # Thousands of small strings that outlive their request would slow the parsing of later ones.
        self.joined_ids = ID_SEPARATOR.join(ids)

    @property
    def byte_count(self) -> int:
        """Roughly the memory that it holds, with two limits for each prediction."""
        return len(self.joined_ids) + self.source.nbytes + 3 * self.predictions.nbytes + _BYTES_PER_REQUEST


@dataclass(slots=True)
class _Requests:
    """Those to one version that agree in their id column and the level of their interval."""

    served: LoadedModel
    started_at: datetime = field(default_factory=now)
    items: list[Recorded] = field(default_factory=list)


class Recorder:
    """Used from the event loop only."""

    def __init__(self, database: Database, settings: Settings, meters: Meters) -> None:
        self._database, self._settings, self._meters = database, settings, meters
        self._waiting: dict[tuple[str, str, float | None], _Requests] = {}
        self._waiting_bytes = 0
        # Batches that the database has not taken yet, each with the id of its version.
        self._unstored: list[tuple[RecordBatch, Parts, str]] = []
        self._unstored_bytes = 0
        self._storing = asyncio.Lock()
        self._is_loaded = False

    async def add(self, served: LoadedModel, recorded: Recorded) -> None:
        """Suspends only the first time, and when requests outrun the database."""
        if not self._is_loaded:
            # Before the reply, since loading would take much of the time in which the rows must be stored.
            await asyncio.to_thread(import_module, "ordinate.serving.record_batches")
            self._is_loaded = True
        if self._waiting_bytes > _BACKLOG_BYTES and not self._unstored_bytes:
            await self.store_within(_LONGEST_WAIT_SECONDS)
        row_count = len(recorded.source)
        if self._waiting_bytes + self._unstored_bytes > self._settings.record_buffer_bytes:
            self._meters.dropped_records.labels(served.version.model).inc(row_count)
        elif row_count:
            key = (served.version.id, recorded.id_column, recorded.level if recorded.bounds else None)
            if key not in self._waiting:
                self._waiting[key] = _Requests(served)
                # Prometheus sees a rise only in a counter that it has seen before.
                self._meters.dropped_records.labels(served.version.model)
            self._waiting[key].items.append(recorded)
            self._waiting_bytes += recorded.byte_count

    async def store_within(self, seconds: float) -> None:
        """Store what is waiting. After `seconds`, the write goes on without the caller."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.store(), seconds)

    async def store(self) -> None:
        """What the database cannot take is kept for the next time."""
        if self._waiting or self._storing.locked() or self._unstored:
            # A thread cannot be cancelled, so the lock must outlast a cancelled caller.
            await asyncio.shield(self._store())

    async def tidy(self) -> None:
        await asyncio.to_thread(tidy_records, self._database, self._settings)

    async def close(self) -> None:
        await self.store()
        for batch, _, _ in self._unstored:
            self._drop(batch.model, batch.row_count)

    async def _store(self) -> None:
        async with self._storing:
            taken, self._waiting, self._waiting_bytes = self._waiting, {}, 0
            try:
                with suppress(Unavailable, StorageFull):
                    await asyncio.to_thread(self._write, list(taken.values()))
            finally:
                self._unstored_bytes = sum(batch.byte_count for batch, _, _ in self._unstored)

    def _write(self, taken: list[_Requests]) -> None:
        for requests in taken:
            self._queue(requests)
        if not self._unstored:
            return
        stored = []
        with self._database.write(locked=False) as connection:
            for batch, parts, version_id in self._unstored:
                if records.is_wanted(connection, batch, version_id):
                    records.add(connection, batch, parts)
                    stored.append(batch)
        self._unstored.clear()
        for batch in stored:
            self._meters.recorded.labels(batch.model).inc(batch.row_count)

    def _queue(self, requests: _Requests) -> None:
        # It loads polars, which a server that records nothing does without.
        from ordinate.serving.record_batches import batches_of

        version = requests.served.version
        try:
            batches = batches_of(requests.served, requests.items, requests.started_at)
        except Exception as error:
            # One fault must not end the recording of all other requests.
            self._drop(version.model, sum(len(item.source) for item in requests.items), error)
        else:
            self._unstored.extend((batch, parts, version.id) for batch, parts in batches)

    def _drop(self, model: str, row_count: int, error: Exception | None = None) -> None:
        self._meters.dropped_records.labels(model).inc(row_count)
        log("records dropped", level=logging.ERROR, error=error, model=model, rows=row_count)
