"""Servers as pinned processes, and how much memory they take."""

import atexit
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import httpx
import psutil

from tests.support.server import environment

T = TypeVar("T")
MIB = 1 << 20
BOTH_CORES = sorted(os.sched_getaffinity(0))[:2]
SERVER_CORE, CLIENT_CORE = BOTH_CORES[:1], BOTH_CORES[-1:]

UNTIL_EXIT = ExitStack()
atexit.register(UNTIL_EXIT.close)


def scratch() -> Path:
    return Path(UNTIL_EXIT.enter_context(TemporaryDirectory(prefix="ordinate-bench-")))


class Process:
    """A command that runs in `folder` on the given cores, until it is stopped or this program ends."""

    def __init__(
        self, command: Sequence[object], folder: Path, env: Mapping[str, str], cores: Sequence[int]
    ) -> None:
        self._log = scratch() / "log"
        pinned = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
        with self._log.open("wb") as log:
            self._process = psutil.Popen(
                pinned, cwd=folder, env=environment() | env, stdout=log, stderr=subprocess.STDOUT
            )
        UNTIL_EXIT.callback(self.stop)

    def wait_for(self, call: Callable[[], object], seconds: float = 120) -> None:
        """Repeat a call until the starting server answers it."""
        deadline = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, AssertionError, httpx.HTTPError):
                call()
                return
            time.sleep(0.01)
        raise RuntimeError(f"The server did not start:\n{self._log.read_text()[-3000:]}")

    def stop(self) -> None:
        if self._process.poll() is None:
            for process in self._family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()

    def resident(self) -> float:
        """MiB of this process alone."""
        return self._process.memory_info().rss / MIB

    def resident_with_children(self) -> float:
        """MiB of this process and its descendants."""
        total = 0
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total / MIB

    def peak(self) -> float:
        """The most MiB that this process alone has held."""
        return _high_water_mark(self._process.pid)

    def peak_during(self, call: Callable[[], T]) -> tuple[float, T]:
        """An upper bound in MiB: the high-water marks of this process and its descendants, added up."""
        peaks: dict[int, float] = {}
        with ThreadPoolExecutor(1) as pool:
            future, finished = pool.submit(call), False
            while not finished:
                finished = bool(wait([future], timeout=0.1).done)
                for process in self._family():
                    peaks[process.pid] = max(peaks.get(process.pid, 0), _high_water_mark(process.pid))
        return sum(peaks.values()), future.result()

    def _family(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]


def _high_water_mark(pid: int) -> float:
    with suppress(OSError):  # The process may just have ended.
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0
