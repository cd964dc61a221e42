"""Warm processes that fit models, as their worker sees them. `fit_process` is what runs inside."""

import multiprocessing
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import psutil

from ordinate.errors import OrdinateError
from ordinate.registry.jobs import Job, JobResult, LiveState
from ordinate.settings import MIB

# Called with the fit's progress, or with None if there is no news. If it raises, the process is killed.
Watch = Callable[[float | None], None]

_FIT_PROCESS = "ordinate.worker.fit_process"
_WATCH_SECONDS = 0.05
# A process that has grown past this is replaced, to give the memory back.
_MAX_IDLE_BYTES = 600 * MIB

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([_FIT_PROCESS])


class FitProcessDied(Exception):
    """Something other than its worker ended the process."""


def _main(pipe: Connection) -> None:
    # By name, so that the worker itself never loads the numerics.
    import_module(_FIT_PROCESS).serve(pipe)


class FitProcess:
    def __init__(self) -> None:
        self._pipe, far_end = _context.Pipe()
        self._process = _context.Process(target=_main, args=(far_end,), name="ordinate-fit")
        self._process.start()
        far_end.close()

    @property
    def resident_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    @property
    def is_reusable(self) -> bool:
        return not self._pipe.closed and 0 < self.resident_bytes < _MAX_IDLE_BYTES

    def fit(self, job: Job, watch: Watch) -> bytes:
        """Train the job's model, and return its stored form."""
        stored: bytes = self._call("fit", job, watch)
        return stored

    def decide(self, live: LiveState, watch: Watch) -> JobResult:
        """Decide whether the model of the last `fit` goes live."""
        outcome: JobResult = self._call("decide", live, watch)
        return outcome

    def kill(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()

    def _call(self, method: str, argument: object, watch: Watch) -> Any:
        try:
            self._pipe.send((method, argument))
            reply = self._await_reply(watch)
        except BaseException as error:
            self.kill()
            if isinstance(error, EOFError | OSError):
                raise FitProcessDied from error
            raise
        if isinstance(reply, OrdinateError):
            raise reply
        return reply

    def _await_reply(self, watch: Watch) -> object:
        while True:
            message = self._pipe.recv() if self._pipe.poll(_WATCH_SECONDS) else None
            if not isinstance(message, float | None):
                return message
            watch(message)


class FitPool:
    """Keeps some processes ready, and starts more when all of those are busy."""

    def __init__(self, ready_count: int) -> None:
        self._ready_count = ready_count
        # The last has run most recently, and so is the warmest.
        self._idle: list[FitProcess] = []
        self._lock = threading.Lock()

    def fill(self) -> None:
        self._idle = [FitProcess() for _ in range(self._ready_count)]

    @contextmanager
    def borrow(self) -> Iterator[FitProcess]:
        with self._lock:
            process = _usable(self._idle.pop()) if self._idle else FitProcess()
        try:
            yield process
        finally:
            with self._lock:
                self._idle.append(_usable(process))
                # One more than was asked for stays, so that a small job beside long ones starts warm.
                if len(self._idle) > self._ready_count + 1:
                    self._idle.pop(0).kill()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().kill()


def _usable(process: FitProcess) -> FitProcess:
    if process.is_reusable:
        return process
    process.kill()
    return FitProcess()
