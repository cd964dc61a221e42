"""What runs in a fit process. The fork server imports this, so each process starts warm."""

import multiprocessing
import os
import signal
import threading
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection

import polars as pl

from ordinate.errors import OrdinateError
from ordinate.logs import describe_error
from ordinate.model import storage
from ordinate.promotion import comparison, soundness  # noqa: F401 (loaded once, in the fork server)
from ordinate.promotion.decision import Challenger
from ordinate.promotion.inheritance import inherit_live_columns
from ordinate.promotion.live_version import live_interface, live_reference_levels, outcome_for
from ordinate.registry import datasets
from ordinate.registry.database import Database
from ordinate.registry.jobs import Job, JobResult, LiveState
from ordinate.settings import Settings
from ordinate.training.progress import no_progress
from ordinate.training.train import train, warm
from ordinate.worker.outages import PatientDatabase

_NICENESS = 15

warm()


def serve(pipe: Connection) -> None:
    """Answer the worker's calls until it closes the pipe or dies."""
    # A signal to the whole group is the worker's to act on: it requeues the job, then kills this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Libraries' warnings would reach the log unformatted, and may quote data.
    warnings.simplefilter("ignore")
    os.nice(_NICENESS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    fitter = _Fitter(pipe)
    with suppress(EOFError, ConnectionError):
        while True:
            fitter.answer(*pipe.recv())


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


class _Fitter:
    """It only reads the registry: at its low priority, it should never hold the write lock."""

    _name: str
    _challenger: Challenger

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._sending = threading.Lock()
        self._settings = Settings()
        database = Database(self._settings.database_url.get_secret_value())
        self._read = PatientDatabase(database, threading.Event()).read

    def answer(self, method: str, argument: object) -> None:
        try:
            reply = getattr(self, method)(argument)
        except Exception as error:
            reply = _explained(error)
        self._send(reply)

    def fit(self, job: Job) -> bytes:
        table = self._read(datasets.table, job.dataset_id)
        replaced = {note.code for note in job.notes}
        table = replace(table, notes=[note for note in table.notes if note.code not in replaced] + job.notes)
        table, request = inherit_live_columns(self._read(live_interface, job.model), table, job.request)
        fit = partial(
            train,
            spec=request,
            limits=self._settings,
            threads=pl.thread_pool_size(),
            kept_references=self._read(live_reference_levels, job.model),
        )
        model = fit(table, progress=lambda share: self._send(float(share)))
        self._name = job.model
        refit = partial(fit, progress=no_progress)
        self._challenger = Challenger(job.number, request.promote, model, table, refit)
        return storage.dump(model)

    def decide(self, live: LiveState) -> JobResult:
        return outcome_for(self._name, self._challenger, live, self._read)

    def _send(self, message: object) -> None:
        with self._sending:
            self._pipe.send(message)


def _explained(error: Exception) -> OrdinateError:
    if isinstance(error, OrdinateError):
        return error
    if isinstance(error, MemoryError):
        return OrdinateError("The fit ran out of memory. Use fewer rows or columns.", code="memory_limit")
    place = "{error} at {at}".format_map(describe_error(error))
    return OrdinateError(f"A fault in Ordinate stopped the fit ({place}).")
