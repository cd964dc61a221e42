"""Running a worker process: by itself, or attached to `serve`."""

import logging
import os
import signal
import sys
import threading
import time

from ordinate.errors import OrdinateError, Unavailable
from ordinate.logs import configure_logs, log
from ordinate.registry import processes
from ordinate.registry.database import Database
from ordinate.registry.migrate import open_registry
from ordinate.settings import Settings
from ordinate.worker.worker import Worker

_STOP_SECONDS = 10


def run_worker(*, attached: bool) -> None:
    """An attached worker stops when its standard input closes, as it does however its parent ends."""
    settings = Settings()
    configure_logs(settings.log_format)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if attached:
        threading.Thread(target=_stop_at_end_of_input, args=(stopping,), daemon=True).start()
    threading.Thread(target=_exit_if_stuck, args=(stopping,), daemon=True).start()
    database = open_registry(settings.database_url.get_secret_value())
    status = 1
    try:
        Worker(database, settings, stopping).run()
        status = 0
    except Exception as error:
        cause = error.detail if isinstance(error, OrdinateError) else None
        log("worker failed", level=logging.ERROR, error=error, cause=cause)
    finally:
        # An ordinary exit would wait for the fit processes, and for the threads of requeued jobs.
        os._exit(status)


def check_worker() -> None:
    with Database(Settings().database_url.get_secret_value()).read() as connection:
        if not processes.runs_here(connection, "worker"):
            raise Unavailable("No worker on this host holds a lease.")


def _exit_if_stuck(stopping: threading.Event) -> None:
    """A worker may be waiting on a database that hangs. Its lease runs out, and its jobs are run again."""
    stopping.wait()
    time.sleep(_STOP_SECONDS)
    log("worker did not stop in time", level=logging.WARNING)
    os._exit(1)


def _stop_at_end_of_input(stopping: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()
