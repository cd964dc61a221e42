"""How a version does after training: on a table with true values, and on its traffic."""

from contextlib import suppress
from typing import TYPE_CHECKING

from anyio.to_thread import run_sync

from ordinate import tables
from ordinate.errors import InvalidInput
from ordinate.formatting import quote
from ordinate.model import storage
from ordinate.monitoring.drift_report import measure_drift
from ordinate.operations.datasets import require_one_table
from ordinate.operations.session import Session
from ordinate.registry import datasets, drift_counts, evaluations, versions
from ordinate.registry.changes import VersionEntry
from ordinate.registry.errors import Damaged
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import Page
from ordinate.schemas.monitoring import Assessment, EvaluateRequest, Evaluation, TrafficDrift
from ordinate.tables.columns import Column, match_key
from ordinate.tables.source import Source

if TYPE_CHECKING:
    from ordinate.tables.table import Table

DEFAULT_HOURS = 24
# A larger training table is not worth loading to count the rows seen in training.
_MAX_TRAINING_CELLS = 10_000_000


async def evaluate(session: Session, ref: str, source: Source | None, request: EvaluateRequest) -> Evaluation:
    """On `source`, or else on the request's `dataset`."""
    session.caller.require("admin", ref)
    require_one_table(source, request.dataset)
    served = await session.services.catalog.served(ref)
    version, model = served.version, served.model
    columns = [*(feature.column for feature in model.features), *model.target_columns]
    if source is None:
        if given := request.model_fields_set - {"dataset"}:
            raise InvalidInput(f"A dataset is already read, so give `{min(given)}` when you upload it.")
        assert request.dataset is not None
        await session.read(datasets.get, request.dataset, session.caller.viewer)
        source = await run_sync(_as_file, await session.stored_table(request.dataset), columns)
    batch = await run_sync(
        lambda: tables.read_batch(source, columns, request, session.services.settings, labelled=True)
    )
    stored = await session.read(versions.stored_model, version.model, version.number)
    is_small = (model.card.row_count or 0) * len(columns) <= _MAX_TRAINING_CELLS
    training_table = await _training_table(session, version) if is_small else None

    def measure() -> Assessment:
        # It loads SciPy's trees, which a server should not need in order to start.
        from ordinate.monitoring.evaluation import assess

        return assess(storage.load(stored), batch.table, training_table)

    return await session.write(evaluations.add, version, await run_sync(measure))


def _as_file(dataset: "Table", columns: list[Column]) -> bytes:
    """As Arrow, to be read by the model's own rules: the upload may have given a column another type."""
    units = {match_key(column.name): column.reading.unit for column in columns}
    for column in dataset.columns:
        unit, trained = column.reading.unit, units.get(match_key(column.name))
        if unit and trained and unit != trained:
            raise InvalidInput(
                f"The dataset has {quote(column.name)} in {quote(unit)}, and training had it in "
                f"{quote(trained)}.",
                code="other_unit",
            )
    return dataset.frame.write_ipc_stream(None).getvalue()


async def _training_table(session: Session, version: VersionEntry) -> "Table | None":
    if dataset_id := (await session.read(versions.row_of, version.model, version.number)).dataset_id:
        with suppress(Damaged):
            return await session.stored_table(dataset_id)
    return None


async def list_evaluations(session: Session, ref: str, window: PageRequest) -> Page[Evaluation]:
    session.caller.require("read", ref)
    return await session.read(evaluations.list_page, await session.services.catalog.version(ref), window)


async def drift(session: Session, ref: str, hours: int = DEFAULT_HOURS) -> TrafficDrift:
    session.caller.require("read", ref)
    served = await session.services.catalog.served(ref)
    version, hour = served.version, drift_counts.this_hour()
    await session.services.traffic.store_if_quick()
    stored = await session.read(drift_counts.totals, [version.id], hour - hours)
    counts = drift_counts.added(stored.get(version.id), served.model.reference_bins.new_counts())
    measured = await run_sync(measure_drift, served.model, counts)
    return TrafficDrift(model=version.model, version=version.number, hours=hours, **dict(measured))
