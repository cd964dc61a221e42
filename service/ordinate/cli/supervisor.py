"""The worker that `serve` runs beside itself."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ordinate.logs import log

# -P keeps the current folder off the import path.
COMMAND = [sys.executable, "-P", "-m", "ordinate.cli"]

# A worker that fails at start is tried less and less often, since starting one takes the CPU.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 16


@contextmanager
def attached_worker() -> Iterator[None]:
    """Keep one worker running for as long as the block does."""
    reading_end, lifeline = os.pipe()
    ending = threading.Event()

    def supervise() -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            status = subprocess.run([*COMMAND, "worker", "--attached"], stdin=reading_end).returncode
            if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            if ending.wait(pause):
                return
            log("worker ended; starting another", level=logging.WARNING, status=status)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        ending.set()
        os.close(lifeline)
        supervisor.join()
