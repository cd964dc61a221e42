"""Running a worker process: by itself, or attached to `serve`."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ordinate.errors import Unavailable
from ordinate.jobs.queue import open_registry
from ordinate.jobs.worker import Worker
from ordinate.logs import configure_logs, log
from ordinate.registry import processes
from ordinate.registry.database import Database
from ordinate.settings import Settings

# -P keeps the current folder off the import path.
COMMAND = [sys.executable, "-P", "-m", "ordinate.cli"]

_RESTART_SECONDS = 1


def run_worker(*, attached: bool) -> None:
    """An attached worker stops when its standard input closes, as it does however its parent ends."""
    settings = Settings()
    configure_logs(settings.log_format)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if attached:
        threading.Thread(target=_stop_at_end_of_input, args=(stopping,), daemon=True).start()
    Worker(open_registry(settings.database_url.get_secret_value()), settings, stopping).run()
    # The threads of jobs that were handed back never end.
    os._exit(0)


def check_worker() -> None:
    with Database(Settings().database_url.get_secret_value()).read() as connection:
        if not processes.runs_here(connection, "worker"):
            raise Unavailable("No worker on this host holds a lease.")


def _stop_at_end_of_input(stopping: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()


@contextmanager
def attached_worker() -> Iterator[None]:
    """Keep one worker running for as long as the block does."""
    reading_end, lifeline = os.pipe()
    ending = threading.Event()

    def supervise() -> None:
        while True:
            status = subprocess.run([*COMMAND, "worker", "--attached"], stdin=reading_end).returncode
            if ending.wait(_RESTART_SECONDS):
                return
            log("worker ended; starting another", level=logging.WARNING, status=status)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        ending.set()
        os.close(lifeline)
        supervisor.join()
