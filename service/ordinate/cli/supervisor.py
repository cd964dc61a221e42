"""The worker that `serve` runs beside itself."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ordinate.logs import log

# -P keeps the current folder off the import path.
COMMAND = [sys.executable, "-P", "-m", "ordinate.cli"]

_RESTART_SECONDS = 1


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
