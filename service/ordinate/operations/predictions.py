"""Predicting: where a request runs, and what is counted of it."""

import asyncio
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import TypeVar

import numpy as np

from ordinate.operations.session import Session
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.cache import LoadedModel
from ordinate.serving.inputs import Inputs, RequestRows, read_as_table, read_directly
from ordinate.serving.predict import Outcome, compute_outcome, rows_within
from ordinate.serving.recorder import Recorded
from ordinate.serving.threads import ThreadedRequest
from ordinate.tables.source import ParsedJson

Rendered = TypeVar("Rendered")

# A request that costs more leaves the event loop; one that costs more again is a batch.
_LOOP_NANOSECONDS = 2e6
_SHORT_NANOSECONDS = 5e7
_SHORT_BYTES = 1 << 18
_FEW_ROWS = 8


async def find(session: Session, ref: str) -> LoadedModel:
    """The loaded version, for a caller who may predict with it."""
    session.caller.require("predict", ref)
    return session.services.cache.by_ref.get(ref) or await session.services.catalog.served(ref)


async def predict(
    session: Session,
    served: LoadedModel,
    table: RequestRows,
    request: PredictRequest,
    render: Callable[[Outcome], Rendered],
    *,
    as_table: bool = False,
) -> Rendered:
    """`render` runs where the prediction does. With `as_table`, it gets the table reader's `Batch`."""
    services, model = session.services, served.model
    started = served.used_at = monotonic()
    most_rows = rows_within(_LOOP_NANOSECONDS, model, request)
    inputs = None if as_table else read_directly(served.reader, table, request, most_rows)
    if inputs is None:
        outcome, reply = await _predict_in_threads(session, served, table, request, render, as_table)
    else:
        if len(inputs.source) <= _FEW_ROWS:
            # Waiting requests are read first, so that each step's code stays in the CPU's caches.
            await asyncio.sleep(0)
        outcome = compute_outcome(model, inputs, request, services.traffic.counts(served), services.settings)
        outcome.served = served
        reply = render(outcome)
    served.seconds.observe(monotonic() - started)
    served.rows.inc(len(outcome.predictions))
    for warning in outcome.warnings:
        if warning.code not in served.warning_counters:
            counter = services.meters.warnings.labels(served.version.model, warning.code)
            served.warning_counters[warning.code] = counter
        served.warning_counters[warning.code].inc(warning.count)
    if request.record_by:
        await services.recorder.add(served, _recorded(outcome, request, request.record_by))
    return reply


async def _predict_in_threads(
    session: Session,
    served: LoadedModel,
    table: RequestRows,
    request: PredictRequest,
    render: Callable[[Outcome], Rendered],
    as_table: bool,
) -> tuple[Outcome, Rendered]:
    model, limits = served.model, session.services.settings
    counts = model.reference_bins.new_counts()
    short_rows = rows_within(_SHORT_NANOSECONDS, model, request)

    def read() -> Inputs:
        if isinstance(table, np.ndarray):
            return Inputs(table)
        inputs = None if as_table else read_directly(served.reader, table, request, inf)
        return inputs or read_as_table(served.reader, table, request, limits)

    def compute() -> tuple[Outcome, Rendered]:
        outcome = compute_outcome(model, inputs, request, counts, limits, threads.checkpoint)
        outcome.served = served
        return outcome, render(outcome)

    with ThreadedRequest(session.disconnected) as threads:
        inputs = await threads.run(read, is_short=_is_short(table, short_rows))
        result = await threads.run(compute, is_short=len(inputs.source) <= max(short_rows, 1))
    session.services.traffic.counts(served)[...] += counts
    return result


def _is_short(table: RequestRows, short_rows: float) -> bool:
    if isinstance(table, ParsedJson):
        return len(table.rows) <= max(short_rows, 1)
    return isinstance(table, np.ndarray) or (isinstance(table, bytes) and len(table) <= _SHORT_BYTES)


def _recorded(outcome: Outcome, request: PredictRequest, id_column: str) -> Recorded:
    inputs = outcome.inputs
    assert inputs.ids is not None, "a bare matrix has no ids"
    # A true value is not expected to fall within the interval of a mean.
    bounds, level = (outcome.bounds, request.interval) if request.interval_of == "row" else (None, None)
    return Recorded(
        id_column, inputs.ids, inputs.source, outcome.predictions, bounds, level, inputs.unseen or {}
    )
