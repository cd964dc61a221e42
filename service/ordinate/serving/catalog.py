"""This process's view of the registry, so that a prediction needs no database.

A view is trusted for `FRESH_SECONDS` from the moment it was read. A reply that tells of a change waits
that long if there are other servers, so after it no process can answer from an older view. Only while
the database is out of reach is a view used for longer.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import inf
from time import monotonic

from ordinate.errors import Conflict, NotFound, OrdinateError, Unavailable
from ordinate.logs import log
from ordinate.names import LIVE
from ordinate.registry import changes, processes
from ordinate.registry.changes import FRESH_SECONDS, Changes, ModelEntry, VersionEntry
from ordinate.registry.database import Database, Result
from ordinate.registry.errors import DatabaseUnavailable
from ordinate.schemas.keys import Key
from ordinate.serving.cache import LoadedModel, ModelCache
from ordinate.serving.version_refs import resolve

POLL_SECONDS = 0.1
_PRELOAD_SECONDS = 0.1
_TIMEOUT_SECONDS = 2.0


class Catalog:
    """Used from the event loop only."""

    def __init__(self, database: Database, cache: ModelCache) -> None:
        self.process_id = processes.new_id()
        self.models: dict[str, ModelEntry] = {}
        self.keys_by_digest: dict[str, Key] = {}
        self.closed = True
        # Goes up whenever this view changes.
        self.generation = 0
        self._revision = -1
        self.fresh_until = -inf
        self._database, self._cache = database, cache
        self._changed_at: dict[str, float] = {}
        self._read_at = -inf
        self._reading: asyncio.Task[bool] | None = None
        # Its own thread, so that busy requests cannot hold the poll up.
        self._thread = ThreadPoolExecutor(1, "catalog")
        self._preloads: set[asyncio.Task[None]] = set()

    @property
    def is_connected(self) -> bool:
        return self.fresh_until != inf

    async def version(self, ref: str) -> VersionEntry:
        try:
            return resolve(self.models, ref)
        except (NotFound, Conflict):
            await self.refresh_promptly()
            return resolve(self.models, ref)

    async def served(self, ref: str) -> LoadedModel:
        version = await self.version(ref)
        generation, layouts = self.generation, self.models[version.model].layouts
        loaded = await self._cache.load(version)
        served = loaded.for_ref(layouts, is_live=ref.partition("@")[2] in ("", LIVE))
        if generation == self.generation and self._cache.loaded(version):
            self._cache.by_ref[ref] = served
        return served

    async def refresh(self) -> None:
        """See every change made before this call. Callers that ask at once share one read."""
        asked_at = monotonic()
        while self._read_at < asked_at:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            if not await asyncio.shield(self._reading):
                raise DatabaseUnavailable

    async def refresh_promptly(self) -> None:
        """A database that hangs counts as down."""
        try:
            await asyncio.wait_for(self.refresh(), _TIMEOUT_SECONDS)
        except TimeoutError:
            self.fresh_until = inf
            raise DatabaseUnavailable from None

    async def catch_up(self) -> None:
        """Refresh, or go on with the present view if the database does not answer."""
        with suppress(Unavailable):
            await self.refresh_promptly()

    async def require_database(self) -> None:
        if not self.is_connected:
            await self.refresh_promptly()

    async def wait_until_visible(self, name: str | None) -> None:
        """Return once every server knows what the caller has just read of one model, or of any."""
        with suppress(Unavailable):
            await self.refresh_promptly()
            times = self._changed_at.values() if name is None else [self._changed_at.get(name, -inf)]
            known_at = max(times, default=-inf) + FRESH_SECONDS
            if known_at > monotonic() and await self._in_thread(self._has_peers):
                await asyncio.sleep(known_at - monotonic())

    async def _read(self) -> bool:
        started = monotonic()
        try:
            changed = await self._in_thread(self._read_changes)
        except Exception as error:
            if self.is_connected:
                log("database unreachable", level=logging.WARNING, error=error)
            self.fresh_until = inf
            return False
        if changed:
            await self._preload(changed)
            self._apply(changed)
        self._read_at, self.fresh_until = started, started + FRESH_SECONDS
        return True

    def _read_changes(self) -> Changes | None:
        # After an outage it may be another copy of the database that answers.
        with self._database.read() as connection:
            return changes.since(connection, self._revision if self.is_connected else -1)

    def _has_peers(self) -> bool:
        with self._database.read() as connection:
            return bool(processes.listed(connection, "server") - {self.process_id})

    async def _in_thread(self, query: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, query)

    async def _preload(self, changed: Changes) -> None:
        """Load what aliases now name before they move. Requests wait for a load that takes longer."""
        named = [
            model.versions[number]
            for name, model in changed.models.items()
            if model
            for alias, number in model.aliases.items()
            if name not in self.models or self.models[name].aliases.get(alias) != number
        ]
        if named:
            task = asyncio.create_task(self._load_all(named))
            self._preloads.add(task)
            task.add_done_callback(self._preloads.discard)
            await asyncio.wait([task], timeout=_PRELOAD_SECONDS)

    async def _load_all(self, versions: list[VersionEntry]) -> None:
        for version in versions:
            try:
                await self._cache.load(version)
            except Exception as error:
                code = error.code if isinstance(error, OrdinateError) else None
                log("model not loaded", error=error, model=version.model, version=version.number, code=code)
            if self._cache.is_half_full:
                return

    def _apply(self, changed: Changes) -> None:
        vanished = dict.fromkeys(self.models if changed.is_complete else ())
        for name, model in (vanished | changed.models).items():
            kept = {version.id for version in model.versions.values()} if model else set()
            for version in self.models.get(name, ModelEntry()).versions.values():
                if version.id not in kept:
                    self._cache.drop(version.id)
            # Replaced in one step: the Prometheus page, in its thread, drops the counters of an absent model.
            if model:
                self.models[name] = model
            else:
                self.models.pop(name, None)
            self._changed_at[name] = monotonic()
        self.generation += 1
        self._revision = changed.revision
        self.closed, self.keys_by_digest = changed.closed, changed.keys_by_digest
        self._cache.by_ref.clear()
