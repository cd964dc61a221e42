"""Prediction requests, sent once or as a load from wrk, with every answer checked."""

import json
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import Floats, Skipped, medians

HOST = "127.0.0.1"
JSON = "application/json"
ARROW = "application/vnd.apache.arrow.stream"
_PREDICTIONS = re.compile(rb'"(?:predictions|data)": ?(\[[^\]]*\])')


@dataclass(frozen=True)
class Call:
    """A POST whose body is ready, so that timing it times the server."""

    port: int
    path: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": JSON})

    def send(self) -> bytes:
        connection = HTTPConnection(HOST, self.port, timeout=600)
        try:
            connection.request("POST", self.path, self.body, self.headers)
            response = connection.getresponse()
            reply = response.read()
        finally:
            connection.close()
        assert response.status in (200, 201, 202), f"{self.path} answered {response.status}: {reply[:500]!r}"
        return reply


def prediction_text(reply: bytes) -> bytes:
    found = _PREDICTIONS.search(reply)
    assert found, f"No predictions in {reply[:500]!r}"
    return found[1]


def predictions(reply: bytes) -> Floats:
    """The numbers in any server's JSON reply, or in an Arrow one."""
    if reply.startswith(b"{"):
        return np.array(json.loads(prediction_text(reply)))
    return pl.read_ipc_stream(reply).to_series(0).to_numpy()


@dataclass(frozen=True)
class Reading:
    """Requests per second, and the longest wait in seconds."""

    rate: float
    worst: float
    failures: dict[str, int]


def under_load(
    call: Call, meanwhile: Callable[[], object], *, connections: int = 16, paths: Sequence[str] = ()
) -> Reading:
    """Repeat a call, over `paths` if given, until `meanwhile` returns. Every reply must equal the first."""
    if not shutil.which("wrk"):
        raise Skipped("Install wrk.")
    contents = [call.body, prediction_text(call.send()), "\n".join(paths or [call.path]).encode()]
    with TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("body", "expected", "paths")]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        with subprocess.Popen([*_wrk(call, connections), *files], stdout=subprocess.PIPE) as wrk:
            try:
                time.sleep(0.05)  # Lets wrk connect.
                meanwhile()
            finally:
                wrk.send_signal(signal.SIGINT)
            reading = Reading(**json.loads(wrk.communicate()[0].splitlines()[-1]))
    assert not any(reading.failures.values()), f"{call.path}: {reading.failures}"
    call.send()  # Waits out the requests that wrk left behind, which would slow the next side.
    return reading


def _wrk(call: Call, connections: int) -> list[str]:
    headers = [f"-H{name}: {value}" for name, value in call.headers.items()]
    options = ["-t1", f"-c{connections}", "-d600", "--timeout=10", f"-s{Path(__file__).with_suffix('.lua')}"]
    return ["wrk", *options, *headers, f"http://{HOST}:{call.port}", "--"]


def latencies(call: Call, seconds: float) -> Floats:
    """Of small calls sent back to back. wrk's percentiles include samples that it makes up for stalls."""
    headers = {"Host": HOST, "Content-Length": len(call.body), **call.headers}
    lines = [f"POST {call.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    request, expected = "\r\n".join(lines).encode() + call.body, call.send()
    with socket.create_connection((HOST, call.port)) as connection:
        moments = [time.perf_counter()]
        while moments[-1] < moments[0] + seconds:
            connection.sendall(request)
            assert connection.recv(4096).endswith(expected)
            moments.append(time.perf_counter())
    return np.diff(moments)


def rate(call: Call, *, seconds: float = 0.4, connections: int = 16, paths: Sequence[str] = ()) -> float:
    return under_load(call, partial(time.sleep, seconds), connections=connections, paths=paths).rate


def rates(*calls: Call, repeats: int, seconds: float = 0.4, connections: int = 16) -> list[float]:
    """Median requests per second, the calls taking turns."""
    sides = [partial(rate, call, seconds=seconds, connections=connections) for call in calls]
    return medians(*sides, repeats=repeats)
