"""Reader processes, in which files are decoded under a cap on memory and time.

A file of a kilobyte can ask a library for gigabytes, or crash it, and no scan beforehand finds every such
file. So the serving process reads only small, plain text itself.
"""

import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial, wraps
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import IO, Any, BinaryIO, ParamSpec, TypeVar

import psutil

from ordinate.errors import OrdinateError, StorageFull, TooLarge
from ordinate.settings import GIB, MIB, Limits
from ordinate.tables.errors import Unreadable
from ordinate.tables.source import JsonBody, ParsedJson, binary_format

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

SMALL_BYTES = MIB
_SMALL_CELLS = 4_000_000
_MEMORY_OF_ANY_FILE = GIB
_MEMORY_PER_BYTE = 200
_WATCH_SECONDS = 0.02
# Shorter work is cheaper to finish than a new process is to start.
_RESTART_SECONDS = 1
_IDLE_MEMORY = GIB
_KEPT_EXCHANGE_BYTES = 32 * MIB
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "RUST_BACKTRACE": "0",
    # The pool replaces a swollen reader itself, and must know which process to watch.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",
    # Keep a batch's buffers for the next one: faulting fresh pages in takes as long as the work.
    "MALLOC_MMAP_THRESHOLD_": str(32 * MIB),
    "MALLOC_TRIM_THRESHOLD_": str(64 * MIB),
}

# A caller sets this to a function that raises once nobody waits for the result. The reader is then ended.
checkpoint: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)

# In a reader process, its end of the exchange.
_exchange: "_Exchange | None" = None


class NeedsTooMuchMemory(TooLarge):
    def __init__(self, cap: int) -> None:
        super().__init__(
            f"Reading the file takes over {cap // MIB:,} MiB of memory, the most that one of its size may "
            "have (see ORDINATE_READER_MEMORY_BYTES). If it is a workbook, delete any stray cell far from "
            "the table. Otherwise send fewer rows, or plain CSV."
        )


def isolated(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function in a reader process, unless its first argument, a source, is small text.

    One of its positional arguments is the `Limits`. The call blocks.
    """

    @wraps(read)
    def call(*args: Any, **kwargs: Any) -> Result:
        if _exchange:
            return read(*args, **kwargs)
        limits = next(each for each in args if isinstance(each, Limits))
        if _is_small_text(args[0]):
            # Short rows are padded, so even small text can stand for a huge table.
            modest = limits.model_copy(update={"max_cells": min(limits.max_cells, _SMALL_CELLS)})
            within: Any = [modest if each is limits else each for each in args]
            with suppress(TooLarge):
                return read(*within, **kwargs)
        return _POOL.run(partial(call, *args, **kwargs), _size(args[0]), limits)

    return call


def _is_small_text(source: object) -> bool:
    if isinstance(source, bytes):
        return len(source) <= SMALL_BYTES and binary_format(source) is None
    return isinstance(source, ParsedJson)


def _size(source: object) -> int:
    if isinstance(source, Path):
        return source.stat().st_size
    if isinstance(source, JsonBody):
        return len(source.text)
    return len(source) if isinstance(source, bytes) else SMALL_BYTES


class _Exchange:
    """A file in memory that carries work to a reader and the result back, much quicker than a pipe."""

    def __init__(self, descriptor: int) -> None:
        self.file: BinaryIO = os.fdopen(descriptor, "r+b", buffering=0)

    @classmethod
    def create(cls) -> "_Exchange":
        # Not every build of Python for Linux has it: conda-forge's does not.
        if hasattr(os, "memfd_create"):
            return cls(os.memfd_create("ordinate-reader"))
        with tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    def put(self, value: object) -> None:
        with self._from_start("wb") as stream:
            pickle.dump(value, stream, protocol=5)

    def take(self) -> Any:
        with self._from_start("rb") as stream:
            value = pickle.load(stream)
        if self.file.seek(0, os.SEEK_END) > _KEPT_EXCHANGE_BYTES:
            self.file.truncate(0)
        return value

    def _from_start(self, mode: str) -> IO[bytes]:
        self.file.seek(0)
        return open(self.file.fileno(), mode, closefd=False)


class _Reader:
    """One process. Each has an executor of its own, so that its death fails no other file."""

    def __init__(self) -> None:
        from loky import ProcessPoolExecutor

        self._exchange = _Exchange.create()
        # A connection is the one kind of descriptor that the library passes to a new process.
        with Connection(os.dup(self._exchange.file.fileno())) as shared:
            self._executor = ProcessPoolExecutor(
                1, initializer=_become_reader, initargs=(os.getpid(), shared), env=_ENVIRONMENT
            )
            self._pid: Future[int] = self._executor.submit(os.getpid)

    def memory(self) -> int | None:
        """Resident bytes; None if the process has ended."""
        try:
            return psutil.Process(self._pid.result()).memory_info().rss or None
        except (psutil.Error, BrokenExecutor):
            return None

    def run(self, work: Callable[[], Result], size: int, limits: Limits) -> Result | OrdinateError:
        """The work's result or its refusal. After anything that this raises, the process is unfit for use."""
        # What earlier files left in the allocator is not held against this one.
        allowance = (self.memory() or 0) + _MEMORY_OF_ANY_FILE + _MEMORY_PER_BYTE * size
        cap = min(limits.reader_memory_bytes, allowance)
        started = time.monotonic()
        try:
            self._exchange.put(work)
            future: Future[None] = self._executor.submit(_do_work)
            while not wait([future], _WATCH_SECONDS).done:
                if (self.memory() or 0) > cap:
                    raise NeedsTooMuchMemory(cap)
                if time.monotonic() > started + _RESTART_SECONDS:
                    checkpoint.get()()
                if time.monotonic() > started + limits.reader_seconds:
                    raise TooLarge(
                        f"Reading the file takes over {limits.reader_seconds:g} seconds "
                        "(ORDINATE_READER_SECONDS). Send fewer rows, or send CSV or Parquet."
                    )
            future.result()
            outcome: Result | OrdinateError = self._exchange.take()
            return outcome
        except MemoryError:
            raise NeedsTooMuchMemory(cap) from None
        except OSError as error:
            detail = "The server has no room to pass the file to a reader process. Free some and try again."
            raise StorageFull(detail) from error
        except BrokenExecutor:
            raise Unreadable(
                "The process that read the file ended. The file is damaged, or asks for more memory than "
                "the server has, as a workbook does with a stray cell far from its table."
            ) from None

    def stop(self) -> None:
        self._executor.shutdown(wait=False, kill_workers=True)
        self._exchange.file.close()


class _Pool:
    """Readers start when first needed, and stay. Large files leave one of them for small ones."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[_Reader] = []
        self._busy: list[bool] = []

    def run(self, work: Callable[[], Result], size: int, limits: Limits) -> Result:
        with self._turn(size > SMALL_BYTES, limits.readers):
            reader, fit = self._take(), False
            try:
                outcome = reader.run(work, size, limits)
                # An allocator keeps much of what a large file took.
                fit = (reader.memory() or 0) < min(_IDLE_MEMORY, limits.reader_memory_bytes // 2)
            finally:
                if not fit:
                    reader.stop()
                self._idle.append(reader if fit else _Reader())
        if isinstance(outcome, OrdinateError):
            raise outcome
        return outcome

    @contextmanager
    def _turn(self, is_large: bool, count: int) -> Iterator[None]:
        most_large = max(1, count - 1)
        with self._changed:
            while len(self._busy) >= count or (is_large and sum(self._busy) >= most_large):
                self._changed.wait(_RESTART_SECONDS)
                checkpoint.get()()
            self._busy.append(is_large)
        try:
            yield
        finally:
            with self._changed:
                self._busy.remove(is_large)
                self._changed.notify_all()

    def _take(self) -> _Reader:
        with self._changed:
            reader = self._idle.pop() if self._idle else None
        if reader and reader.memory() is None:
            reader.stop()
            return _Reader()
        return reader or _Reader()


_POOL = _Pool()


def _become_reader(server: int, shared: Connection) -> None:
    global _exchange
    _exchange = _Exchange(os.dup(shared.fileno()))
    # These may reach the whole process group, while the server still has requests to finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # Linux ends this process before the server.
    threading.Thread(target=_end_with, args=(server,), daemon=True).start()
    import_module("ordinate.tables.read")
    # A library's last words would break the log's one line per event, and may quote a user's cells.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def _end_with(server: int) -> None:
    while os.getppid() == server:
        time.sleep(1)
    os._exit(0)


def _do_work() -> None:
    assert _exchange is not None
    try:
        outcome = _exchange.take()()
    except OrdinateError as error:
        outcome = error
    _exchange.put(outcome)
