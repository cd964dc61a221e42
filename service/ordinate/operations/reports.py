"""What can be asked of a version: its scores, summary, plots and request schema."""

from collections.abc import Callable
from typing import TypeVar

from anyio.to_thread import run_sync

from ordinate.model import storage
from ordinate.model.model import Model
from ordinate.model.summary import summarise
from ordinate.operations.session import Session
from ordinate.registry import versions
from ordinate.registry.paging import Row
from ordinate.schemas.common import Page
from ordinate.schemas.metrics import VersionMetrics
from ordinate.schemas.predictions import ModelSchema
from ordinate.schemas.summaries import Summary
from ordinate.serving.request_schema import request_schema

Result = TypeVar("Result")


async def metrics(session: Session, ref: str) -> VersionMetrics:
    session.caller.require("read", ref)
    version = await session.services.catalog.version(ref)
    return metrics_of(await session.read(versions.row_of, version.model, version.number))


async def live_metrics(session: Session) -> Page[VersionMetrics]:
    session.caller.require("read")
    rows = await session.read(versions.live_rows, session.caller.models)
    return await session.once_visible(None, Page(items=[*map(metrics_of, rows)], next=None))


def metrics_of(row: Row) -> VersionMetrics:
    return VersionMetrics(model=row.model, version=row.number, **row.card["metrics"])


async def summary(session: Session, ref: str) -> Summary:
    session.caller.require("read", ref)
    return await run_sync(summarise, (await session.services.catalog.served(ref)).model)


async def schema(session: Session, ref: str) -> ModelSchema:
    session.caller.require("predict", ref)
    return ModelSchema(**request_schema((await session.services.catalog.served(ref)).model))


async def with_training_sample(session: Session, ref: str, use: Callable[[Model], Result]) -> Result:
    """Run `use` off the event loop on the whole model; the served copy leaves the sample rows out."""
    session.caller.require("read", ref)
    version = await session.services.catalog.version(ref)
    blob = await session.read(versions.stored_model, version.model, version.number)
    return await run_sync(lambda: use(storage.load(blob)))
