"""A warm child process, as its worker sees it."""

import multiprocessing
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection

import psutil

from ordinate.worker.messages import Report, Task

_FITTING = "ordinate.worker.fitting"
_WATCH_SECONDS = 0.05
# A child that has grown past this is replaced, to give the memory back.
_KEPT_BYTES = 600 << 20

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([_FITTING])


class ChildDied(Exception):
    """Something else ended the child."""


def _main(pipe: Connection) -> None:
    # By name, so that the worker itself never loads the numerics.
    import_module(_FITTING).serve(pipe)


class Child:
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
        return not self._pipe.closed and 0 < self.resident_bytes < _KEPT_BYTES

    def run(self, task: Task, data: bytes, watch: Callable[[float | None], None]) -> tuple[Report, bytes]:
        """The last report and its blob. `watch` is called often; if it raises, the child is killed."""
        try:
            self._pipe.send_bytes(task.model_dump_json().encode())
            self._pipe.send_bytes(data)
            del data
            report = self._await_ending(watch)
            return report, self._pipe.recv_bytes() if report.card else b""
        except BaseException as error:
            self.kill()
            if isinstance(error, EOFError | OSError):
                raise ChildDied from error
            raise

    def kill(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()

    def _await_ending(self, watch: Callable[[float | None], None]) -> Report:
        while True:
            if not self._pipe.poll(_WATCH_SECONDS):
                watch(None)
                continue
            report = Report.model_validate_json(self._pipe.recv_bytes())
            if report.progress is None:
                return report
            watch(report.progress)
