"""Predicting. Every route, protocol and page comes through here."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from ordinate.arrays import Counts
from ordinate.operations.session import Session
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.cache import LoadedModel
from ordinate.serving.predict import Outcome, Rows, compute_outcome, quick_source, read_source

Reply = TypeVar("Reply")


async def find(session: Session, ref: str) -> LoadedModel:
    """The loaded version, for a caller who may predict with it."""
    session.caller.require("predict", ref)
    return session.services.cache.by_ref.get(ref) or await session.services.catalog.served(ref)


async def predict(
    session: Session,
    served: LoadedModel,
    table: Rows,
    request: PredictRequest,
    render: Callable[[Outcome], Reply],
    *,
    as_table: bool = False,
) -> Reply:
    """Small requests run on the event loop; costly ones run in a thread, and `render` with them."""
    services = session.services
    started = served.used_at = monotonic()
    source = None if as_table else quick_source(served, table, request)
    if source is not None:
        outcome = compute_outcome(served, source, request, services.traffic.counts(served), services.settings)
        reply = render(outcome)
    else:
        counts = served.model.reference_bins.new_counts()
        outcome, reply = await asyncio.to_thread(
            _predict_batch, session, served, table, request, counts, render, as_table
        )
        services.traffic.counts(served)[...] += counts
    served.seconds.observe(monotonic() - started)
    served.rows.inc(len(outcome.predictions))
    for warning in outcome.warnings:
        services.meters.warnings.labels(served.version.model, warning.code).inc(warning.count)
    return reply


def _predict_batch(
    session: Session,
    served: LoadedModel,
    table: Rows,
    request: PredictRequest,
    counts: Counts,
    render: Callable[[Outcome], Reply],
    as_table: bool,
) -> tuple[Outcome, Reply]:
    limits = session.services.settings
    source, batch = read_source(served, table, request, limits, as_table=as_table)
    outcome = compute_outcome(served, source, request, counts, limits)
    outcome.batch = batch
    return outcome, render(outcome)
