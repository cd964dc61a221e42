"""How a version does after training: on rows with true values, and on its traffic."""

from anyio.to_thread import run_sync

from ordinate import tables
from ordinate.arrays import Counts
from ordinate.monitoring.drift import measure_drift
from ordinate.monitoring.evaluation import assess
from ordinate.operations.session import Session
from ordinate.registry import evaluations, traffic
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import Page
from ordinate.schemas.monitoring import Assessment, Evaluation, TrafficDrift
from ordinate.schemas.tables import ReadOptions
from ordinate.serving.cache import LoadedModel
from ordinate.tables.source import Source

DEFAULT_HOURS = 24


async def evaluate(session: Session, ref: str, source: Source, options: ReadOptions) -> Evaluation:
    session.caller.require("admin", ref)
    served = await session.services.catalog.served(ref)
    model = served.model

    def measure() -> Assessment:
        columns = [*(feature.column for feature in model.features), *model.target_columns]
        return assess(
            model, tables.read_batch(source, columns, options, session.services.settings, labelled=True).table
        )

    return await session.write(evaluations.add, served.version, await run_sync(measure))


async def list_evaluations(session: Session, ref: str, window: PageRequest) -> Page[Evaluation]:
    session.caller.require("read", ref)
    return await session.read(evaluations.list_page, await session.services.catalog.version(ref), window)


async def drift(session: Session, ref: str, hours: int = DEFAULT_HOURS) -> TrafficDrift:
    session.caller.require("read", ref)
    served = await session.services.catalog.served(ref)
    await session.services.traffic.store_if_quick()
    counted = await session.read(traffic.recent, [served.version.id], hours)
    return await run_sync(drift_of, served, counted.get(served.version.id), hours)


def drift_of(served: LoadedModel, stored: Counts | None, hours: int) -> TrafficDrift:
    counts = served.model.reference_bins.new_counts()
    if stored is not None:
        counts += stored
    measured = measure_drift(served.model, counts)
    return TrafficDrift(
        model=served.version.model, version=served.version.number, hours=hours, **dict(measured)
    )
