"""The other servers, each with its fastest settings, on the same core as Ordinate."""

import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import workloads
from benchmarks.harness import PEERS, Timing, peer_python
from benchmarks.load import HOST, Call
from benchmarks.processes import SERVER_CORE, Process, scratch
from tests.support.server import free_port

_SCRIPTS = {"PYTHONPATH": str(PEERS), "MLFLOW_LOGGING_LEVEL": "ERROR"}


def _folder_with_table(shape: str) -> Path:
    folder = scratch()
    columns = workloads.training_table(shape).to_dict(as_series=False)
    (folder / "table.json").write_bytes(workloads.as_json(columns))
    return folder


def _script(peer: str, folder: Path, name: str, *arguments: str) -> str:
    command = [str(peer_python(peer)), str(PEERS / name), *arguments]
    return subprocess.check_output(command, cwd=folder, env=os.environ | _SCRIPTS, text=True)


def _uvicorn(peer: str, app: str, folder: Path, env: dict[str, str], first: Call) -> None:
    options = ["--host", HOST, "--port", first.port, "--no-access-log", "--no-proxy-headers"]
    command = [peer_python(peer), "-m", "uvicorn", app, *options]
    Process(command, folder, env, SERVER_CORE).wait_for(first.send)


class Handwritten:
    """A FastAPI app in front of ONNX Runtime (engine "onnx") or scikit-learn ("sklearn")."""

    def __init__(self, shape: str) -> None:
        self.port = free_port()
        first = self.records("onnx", "linear", workloads.query_table(shape, 1))
        env = {**_SCRIPTS, "UVICORN_LIFESPAN": "off"}
        _uvicorn("fastapi", "handwritten:app", _folder_with_table(shape), env, first)

    def records(self, engine: str, algorithm: str, table: pl.DataFrame) -> Call:
        return Call(self.port, f"/{engine}/{algorithm}/records", workloads.as_records(table))

    def matrix(self, engine: str, algorithm: str, table: pl.DataFrame) -> Call:
        return Call(self.port, f"/{engine}/{algorithm}/matrix", workloads.as_matrix(table))


class MLServer:
    def __init__(self) -> None:
        self.port, self._grpc_port = free_port(), free_port()
        settings = {
            "host": HOST,
            "http_port": self.port,
            "grpc_port": self._grpc_port,
            "grpc_max_message_length": 1 << 28,
            "parallel_workers": 0,
            "debug": False,
            "gzip_enabled": False,
            "metrics_endpoint": None,
        }
        folder = mlserver_repository()
        (folder / "settings.json").write_bytes(workloads.as_json(settings))
        command = [peer_python("mlserver").with_name("mlserver"), "start", folder]
        self.process = Process(command, folder, {}, SERVER_CORE)

    def tensor(self, algorithm: str, table: pl.DataFrame) -> Call:
        return Call(self.port, f"/v2/models/{algorithm}/infer", workloads.as_tensor(table))

    def time_grpc(self, algorithm: str, table: pl.DataFrame) -> Timing:
        folder = scratch()
        np.save(folder / "rows.npy", table.to_numpy(order="c"))
        seconds = _script("mlserver", folder, "grpc_infer.py", f"{HOST}:{self._grpc_port}", algorithm)
        return Timing(float(seconds), np.load(folder / "predicted.npy"))


class MLflow:
    """The app that `mlflow models serve` starts, but without its access log."""

    def __init__(self, algorithm: str) -> None:
        self.port, folder = free_port(), _folder_with_table("numbers")
        _script("mlflow", folder, "save_mlflow.py", algorithm)
        first = self.inputs(workloads.query_table("numbers", 1))
        env = {"__pyfunc_model_path__": str(folder / "model"), "PYTHONWARNINGS": "ignore"}
        _uvicorn("mlflow", "mlflow.pyfunc.scoring_server.app:app", folder, env, first)

    def inputs(self, table: pl.DataFrame) -> Call:
        return Call(self.port, "/invocations", workloads.as_json({"inputs": table.rows()}))

    def parquet(self, table: pl.DataFrame) -> Call:
        headers = {"Content-Type": "application/vnd.apache.parquet"}
        return Call(self.port, "/invocations", workloads.as_parquet(table), headers)


@cache
def mlserver_repository() -> Path:
    folder = _folder_with_table("numbers")
    _script("mlserver", folder, "save_mlserver.py")
    return folder


@cache
def mlserver() -> MLServer:
    server = MLServer()
    for algorithm in workloads.ALGORITHMS:
        server.process.wait_for(server.tensor(algorithm, workloads.query_table("numbers", 1)).send)
    return server


handwritten = cache(Handwritten)
mlflow = cache(MLflow)
