"""Real `ordinate` processes on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

ORDINATE = str(Path(sys.executable).with_name("ordinate"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.02)
    return result


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ORDINATE_")}
    return inherited | {f"ORDINATE_{name.upper()}": str(value) for name, value in settings.items()}


def run_command(*arguments, **settings):
    command = [ORDINATE, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True, timeout=120)


class Process:
    """`settings` are the `ORDINATE_*` variables in lower case; `prefix` is a command to run it under."""

    def __init__(self, database_url, *arguments, prefix=(), **settings):
        self.database_url = database_url
        self._command = [*prefix, ORDINATE, *map(str, arguments)]
        self._environment = environment(database_url=database_url, **settings)
        self._log = tempfile.NamedTemporaryFile(prefix="ordinate-log-")  # noqa: SIM115

    def __enter__(self):
        return self.wait_until_ready() if hasattr(self, "process") else self.start()

    def __exit__(self, kind, *_):
        self.kill()
        if kind:
            print(self.log[-6000:])

    @property
    def log(self):
        return Path(self._log.name).read_text()

    @property
    def pid(self):
        return self.process.pid

    def launch(self):
        """Start it without waiting."""
        self._log_start = len(self.log)
        self.process = psutil.Popen(self._command, env=self._environment, stdout=self._log, stderr=self._log)
        return self

    def start(self):
        return self.launch().wait_until_ready()

    def wait_until_ready(self):
        # The first start of a new install compiles.
        eventually(lambda: self.process.poll() is not None or self._is_ready(), 300)
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        """SIGTERM; gives the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def kill(self):
        """kill -9, with all that it started."""
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()

    def _is_ready(self):
        return "worker ready" in self.log[self._log_start :]


class Worker(Process):
    def __init__(self, database_url, **settings):
        super().__init__(database_url, "worker", **settings)

    def fits(self):
        """Its training children, which the fork server starts."""
        return [child for helper in self.process.children() for child in helper.children()]


class Server(Process):
    """`ordinate serve` on a free port; `api` is an httpx client for it, with any `api_key`."""

    def __init__(self, database_url, *arguments, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        super().__init__(database_url, "serve", "--port", self.port, *arguments, **settings)
        self.api = self.client(settings.get("api_key"))

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def _is_ready(self):
        with suppress(httpx.TransportError):
            return self.api.get("/ready").is_success
        return False
