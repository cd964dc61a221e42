"""Loaded models, within a memory bound."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cached_property

from prometheus_client import Counter, Histogram

from ordinate.model import storage
from ordinate.model.model import Model
from ordinate.registry import versions
from ordinate.registry.changes import VersionEntry
from ordinate.registry.database import Database
from ordinate.serving.meters import Meters
from ordinate.serving.positional_columns import Layouts
from ordinate.serving.rows import RowReader


class LoadedModel:
    """A loaded version, with all that a request would otherwise work out again."""

    def __init__(self, version: VersionEntry, model: Model, meters: Meters) -> None:
        self.version, self.model, self._meters = version, model, meters
        # The names of values that come without any, by their number.
        self.layouts = Layouts([feature.name for feature in model.features])
        self._live: LoadedModel | None = None
        self.reader = RowReader(model.features)
        self.used_at = 0.0
        self.version_header = (b"ordinate-version", b"%d" % version.number)
        # By a warning's code. Looking one up by its labels would take 2 µs a request.
        self.warning_counters: dict[str, Counter] = {}

    def for_ref(self, earlier_layouts: list[list[str]], *, is_live: bool) -> "LoadedModel":
        """This version as a ref serves it. Only `live` is bound by an earlier order of as many features."""
        names = [feature.name for feature in self.model.features]
        if not is_live:
            self.layouts = Layouts(names, [layout for layout in earlier_layouts if len(layout) > len(names)])
            return self
        live = self._live = self._live or copy(self)
        live.layouts = Layouts(names, earlier_layouts)
        return live

    @property
    def last_used(self) -> float:
        return max(self.used_at, self._live.used_at if self._live else 0)

    @cached_property
    def seconds(self) -> Histogram:
        return self._meters.seconds.labels(self.version.model)

    @cached_property
    def rows(self) -> Counter:
        return self._meters.rows.labels(self.version.model, self.version.number)


class ModelCache:
    """Used from the event loop only. Past the bound, the models that were used longest ago go."""

    def __init__(self, database: Database, meters: Meters, limit_bytes: int) -> None:
        self._database, self._meters, self._limit_bytes = database, meters, limit_bytes
        self._loading: dict[str, asyncio.Task[LoadedModel]] = {}
        self._loaded: dict[str, LoadedModel] = {}
        self._bytes = 0
        # Its own, so that a load never queues behind batches.
        self._threads = ThreadPoolExecutor(4, "load")
        # What each ref resolved to; emptied whenever that may have changed.
        self.by_ref: dict[str, LoadedModel] = {}

    @property
    def is_half_full(self) -> bool:
        return self._bytes * 2 > self._limit_bytes

    def loaded(self, version: VersionEntry) -> LoadedModel | None:
        return self._loaded.get(version.id)

    async def load(self, version: VersionEntry) -> LoadedModel:
        """Callers that ask at once share one load."""
        if served := self.loaded(version):
            return served
        if version.id not in self._loading:
            self._loading[version.id] = asyncio.create_task(self._admit(version))
        return await asyncio.shield(self._loading[version.id])

    def drop(self, version_id: str) -> None:
        if served := self._loaded.pop(version_id, None):
            self._bytes -= served.model.nbytes
            self.by_ref.clear()

    async def _admit(self, version: VersionEntry) -> LoadedModel:
        try:
            served = await asyncio.get_running_loop().run_in_executor(self._threads, self._read, version)
        finally:
            del self._loading[version.id]
        while self._loaded and self._bytes + served.model.nbytes > self._limit_bytes:
            self.drop(min(self._loaded.values(), key=lambda held: held.last_used).version.id)
        served.used_at = time.monotonic()
        self._loaded[version.id] = served
        self._bytes += served.model.nbytes
        return served

    def _read(self, version: VersionEntry) -> LoadedModel:
        blob = self._database.run_read(versions.stored_model, version.model, version.number)
        return LoadedModel(version, storage.load(blob, training_sample=False), self._meters)
