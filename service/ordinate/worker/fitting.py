"""What runs in a worker's child process. The fork server imports this, so each child starts warm."""

import multiprocessing
import os
import signal
import threading
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection

import polars as pl

from ordinate.errors import OrdinateError
from ordinate.logs import describe_error
from ordinate.model import storage
from ordinate.model.model import Model
from ordinate.promotion.comparison import judge
from ordinate.promotion.compatibility import Interface
from ordinate.promotion.inheritance import continuing
from ordinate.schemas.training import TrainRequest
from ordinate.schemas.versions import Failure
from ordinate.settings import Limits
from ordinate.tables.table import Table
from ordinate.training.train import train, warm
from ordinate.worker.messages import Report, Task

_NICENESS = 15

warm()


def serve(pipe: Connection) -> None:
    """Do tasks until the worker closes the pipe or dies."""
    # A signal to the whole group is the worker's to act on: it hands the job back, then kills us.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Libraries' warnings would reach the log unformatted, and may quote data.
    warnings.simplefilter("ignore")
    os.nice(_NICENESS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    bench = _Bench(pipe)
    with suppress(EOFError, ConnectionError):
        while True:
            bench.do(Task.model_validate_json(pipe.recv_bytes()))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


class _Bench:
    """Keeps the last fit, in case it has to be judged."""

    _table: Table
    _model: Model

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._sending = threading.Lock()
        self._limits = Limits()

    def do(self, task: Task) -> None:
        try:
            if task.incumbent_version is None:
                self._fit(task)
            else:
                incumbent = storage.load(self._pipe.recv_bytes())
                self._send(Report(verdict=judge(self._model, self._table, incumbent, task.incumbent_version)))
        except Exception as error:
            self._send(Report(failure=_failure(error)))

    def _fit(self, task: Task) -> None:
        table, request = Table.load(self._pipe.recv_bytes()), TrainRequest.model_validate(task.request)
        self._table, request = continuing(task.live, table, request)
        self._model = train(
            self._table,
            request,
            self._limits,
            threads=pl.thread_pool_size(),
            progress=lambda share: self._send(Report(progress=share)),
        )
        blob = storage.dump(self._model)
        self._send(Report(card=self._model.card, interface=Interface.of(self._model)))
        self._pipe.send_bytes(blob)

    def _send(self, report: Report) -> None:
        with self._sending:
            self._pipe.send_bytes(report.model_dump_json().encode())


def _failure(error: Exception) -> Failure:
    if isinstance(error, OrdinateError):
        return Failure(code=error.code, detail=error.detail)
    if isinstance(error, MemoryError):
        return Failure(code="memory_limit", detail="The fit ran out of memory. Use fewer rows or columns.")
    place = "{error} at {at}".format_map(describe_error(error))
    return Failure(code=OrdinateError.code, detail=f"A fault in Ordinate stopped the fit ({place}).")
