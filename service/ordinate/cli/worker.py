"""Running a worker process: by itself, or attached to `serve`."""

import os
import signal
import sys
import threading

from ordinate.errors import Unavailable
from ordinate.logs import configure_logs
from ordinate.registry import processes
from ordinate.registry.database import Database
from ordinate.registry.migrate import open_registry
from ordinate.settings import Settings
from ordinate.worker.worker import Worker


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
    # The threads of jobs that were requeued never end.
    os._exit(0)


def check_worker() -> None:
    with Database(Settings().database_url.get_secret_value()).read() as connection:
        if not processes.runs_here(connection, "worker"):
            raise Unavailable("No worker on this host holds a lease.")


def _stop_at_end_of_input(stopping: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()
