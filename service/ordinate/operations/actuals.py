"""True values for recorded predictions, and the accuracy that they show."""

import asyncio
from time import monotonic

import sqlalchemy as sa
from anyio.to_thread import run_sync

from ordinate import tables
from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.model.model import Model
from ordinate.monitoring.accuracy import BatchTotals, ScoredBatch, by_period, by_version, combined, day_of
from ordinate.names import LATEST, LIVE
from ordinate.operations import datasets
from ordinate.operations.session import Session
from ordinate.registry import models, processes, records
from ordinate.registry.schema import now
from ordinate.schemas.monitoring import Accuracy, ActualsMatch, ActualsRequest, Every
from ordinate.schemas.tables import Dataset
from ordinate.serving.recorder import STORED_WITHIN_SECONDS
from ordinate.tables.columns import Column, match_key
from ordinate.tables.source import Source

DEFAULT_EVERY: Every = "week"
_LONGEST_WAIT_SECONDS = 30


async def add(session: Session, name: str, source: Source, request: ActualsRequest) -> ActualsMatch:
    """Sending the same values again changes nothing, and other values replace them."""
    session.caller.require("admin", name)
    started, services = monotonic(), session.services
    model = await _current_model(session, name)
    if match_key(request.id) in map(match_key, model.targets):
        raise InvalidInput(f"{quote(request.id)} is a target. `id` names the column of ids.", options=["id"])
    columns = [Column(request.id, "category"), *model.target_columns]
    batch = await run_sync(
        lambda: tables.read_batch(source, columns, request, services.settings, labelled=True)
    )
    await services.recorder.store_within(_LONGEST_WAIT_SECONDS)
    if len(await session.read(processes.listed, "server")) > 1:
        # Another server may still hold the predictions.
        await asyncio.sleep(started + STORED_WITHIN_SECONDS - monotonic())
    # It loads polars, which a server should not need in order to start.
    from ordinate.serving.record_actuals import attach

    return await run_sync(attach, services.database, name, batch.table)


async def accuracy(
    session: Session, name: str, days: int | None = None, every: Every = DEFAULT_EVERY
) -> Accuracy:
    """Of the predictions made today and in the `days` before, or of all that are kept."""
    session.caller.require("read", name)
    await session.read(models.get, name)
    await session.services.recorder.store_within(STORED_WITHIN_SECONDS)

    def measure(connection: sa.Connection) -> Accuracy:
        batches = scored_batches(connection, name, _first_day(days))
        return Accuracy(
            model=name,
            days=days,
            every=every,
            recorded=records.count_rows(connection, name, _first_day(days)),
            versions=by_version(batches),
            periods=by_period(batches, every),
            **dict(combined(batches)),
        )

    return await session.read(measure)


def scored_batches(connection: sa.Connection, name: str, first_day: int) -> list[ScoredBatch]:
    return [
        ScoredBatch(batch.version, batch.day, BatchTotals.model_validate(batch.totals))
        for batch in records.with_actuals(connection, name, first_day)
    ]


async def make_dataset(session: Session, name: str, days: int | None = None) -> Dataset:
    """Of the recorded rows that have true values."""
    session.caller.require("admin", name)
    services, model = session.services, await _current_model(session, name)
    columns = [*(feature.column for feature in model.features), *model.target_columns]
    # It loads polars, which a server should not need in order to start.
    from ordinate.serving.record_actuals import matched_rows

    table = await run_sync(
        matched_rows, services.database, name, _first_day(days), columns, services.settings
    )
    return await datasets.store(session, table, f"{name} actuals")


async def _current_model(session: Session, name: str) -> Model:
    aliases = (await session.read(models.get, name)).aliases
    return (await session.services.catalog.served(f"{name}@{LIVE if LIVE in aliases else LATEST}")).model


def _first_day(days: int | None) -> int:
    return 0 if days is None else day_of(now()) - days
