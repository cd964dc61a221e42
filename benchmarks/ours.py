"""Ordinate servers, with default settings unless a benchmark says otherwise."""

import json
import os
import secrets
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import httpx
import polars as pl

from benchmarks import workloads
from benchmarks.load import ARROW, HOST, JSON, Call
from benchmarks.processes import BOTH_CORES, CLIENT_CORE, SERVER_CORE, Process, scratch
from tests.support.server import ORDINATE, environment, free_port


class Ordinate:
    """`ordinate serve` on the SQLite registry in `folder`. Keywords are settings, such as `api_key`."""

    def __init__(
        self, folder: Path, *, worker: bool = False, cores: Sequence[int] = SERVER_CORE, **settings: str
    ) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"http://{HOST}:{self.port}"
        self._env = environment(**settings)
        self._key = {"Authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
        self.http = httpx.Client(
            base_url=self.url, headers=self._key, timeout=600, trust_env=False, verify=False
        )
        command = [
            ORDINATE,
            "serve",
            "--host",
            HOST,
            "--port",
            self.port,
            *([] if worker else ["--no-worker"]),
        ]
        self.process = Process(command, folder, self._env, cores)

    def ready(self) -> "Ordinate":
        self.process.wait_for(lambda: self.http.get("/ready").raise_for_status())
        return self

    def start_worker(self, cores: Sequence[int]) -> Process:
        return Process([ORDINATE, "worker"], self.folder, self._env, cores)

    def post(self, path: str, body: bytes, media_type: str = JSON) -> Call:
        accepted = ARROW if media_type == ARROW else JSON
        return Call(self.port, path, body, {"Content-Type": media_type, "Accept": accepted, **self._key})

    def predict(self, model: str, body: bytes, media_type: str = JSON) -> Call:
        return self.post(f"/models/{model}/predict", body, media_type)

    def train(self, name: str, csv: bytes, **query: Any) -> Any:
        """The ready version."""
        call = self.post(f"/models/{name}/train?{httpx.QueryParams(query)}", csv, "text/csv")
        return self._wait_for(name, call)

    def _wait_for(self, name: str, training: Call) -> Any:
        version = json.loads(training.send())
        while version["status"] in ("queued", "running"):
            path = f"/models/{name}/versions/{version['version']}"
            version = self.http.get(path, params={"wait": 50}).raise_for_status().json()
        assert version["status"] == "ready", version["error"]
        return version

    def train_untuned(self, name: str, table: pl.DataFrame, algorithm: str, **params: Any) -> None:
        fields = {"target": "y", "algorithm": algorithm, "params": params}
        body = workloads.as_json({"columns": table.columns, "rows": table.rows(), **fields})
        self._wait_for(name, self.post(f"/models/{name}/train", body))

    def export(self, model: str) -> bytes:
        return self.http.get(f"/models/{model}/export").raise_for_status().content

    def add(self, name: str, exported: bytes) -> None:
        """Import a model, which becomes live."""
        self.post(f"/models/{name}/import", exported, "application/octet-stream").send()


@cache
def trained() -> Ordinate:
    """One core serving the models `numbers-linear` to `mixed-svr`. This process moves to the other core."""
    server = Ordinate(scratch()).ready()
    worker = server.start_worker(BOTH_CORES)
    for shape in workloads.SHAPES:
        for algorithm in workloads.ALGORITHMS:
            server.train_untuned(f"{shape}-{algorithm}", workloads.training_table(shape), algorithm)
    worker.stop()
    os.sched_setaffinity(0, CLIENT_CORE)
    return server


@cache
def with_more_models() -> Ordinate:
    """`trained`, with `numbers-boosted`, `numbers-blend`, `dated-linear` and `dated-boosted` too."""
    server, table = trained(), workloads.training_table("numbers")
    worker = server.start_worker(BOTH_CORES)
    server.train_untuned("numbers-boosted", table, "boosted", n_estimators=workloads.BOOSTED_TREES)
    server.train("numbers-blend", workloads.as_csv(table), target="y", algorithm="blend")
    dated = workloads.training_table("dated")
    server.train_untuned("dated-linear", dated, "linear")
    server.train_untuned("dated-boosted", dated, "boosted", n_estimators=workloads.BOOSTED_TREES)
    worker.stop()
    return server


@cache
def keyed() -> Ordinate:
    """The same models behind a key."""
    server = Ordinate(scratch(), api_key=secrets.token_urlsafe()).ready()
    for algorithm in workloads.ALGORITHMS:
        server.add(f"numbers-{algorithm}", trained().export(f"numbers-{algorithm}"))
    return server


def warm_server() -> Ordinate:
    """A new registry and its worker on both cores, after one small training."""
    server = Ordinate(scratch(), worker=True, cores=BOTH_CORES).ready()
    server.train("warm", workloads.as_csv(workloads.training_table("numbers").head(300)), target="y")
    return server
