"""The Prometheus page: this server's counters, and what the registry knows of jobs and live versions."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import get_args

from anyio.to_thread import run_sync
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ordinate.errors import OrdinateError, Unavailable
from ordinate.operations.monitoring import DEFAULT_HOURS, drift_of
from ordinate.operations.reports import metrics_of
from ordinate.operations.session import Session
from ordinate.registry import evaluations, processes, traffic, versions
from ordinate.registry.paging import Row
from ordinate.schemas.metrics import Scores
from ordinate.schemas.monitoring import Assessment, TrafficDrift
from ordinate.schemas.versions import Status

_HELP = {
    "database_up": "1 if the registry answered.",
    "workers": "Workers that hold a lease.",
    "versions": "Versions by status; `queued` and `running` are the jobs.",
    "live_version": "The version that is live.",
    "validation_score": "The live version's out-of-fold scores.",
    "evaluation_score": "The live version's scores in its last evaluation.",
    "evaluation_coverage": "How often the 90% interval held in the last evaluation.",
    "drift_rows": "Rows that the live version predicted in the last day.",
    "drift_psi": "Population stability index of the last day's traffic.",
    "drifted": "1 if the last day's traffic differs from the training data.",
}


class _Page(Collector):
    def __init__(self, counted: Iterable[Metric], only: frozenset[str] | None) -> None:
        self._counted, self._only = list(counted), only
        self._gauges = {name: GaugeMetricFamily(f"ordinate_{name}", text) for name, text in _HELP.items()}

    def add(self, name: str, value: float | None, **labels: str) -> None:
        if value is not None:
            self._gauges[name].add_sample(f"ordinate_{name}", labels, value)

    def add_scores(self, name: str, by_target: Mapping[str, Scores] | None, **labels: str) -> None:
        for target, scores in (by_target or {}).items():
            for score, value in scores:
                self.add(name, value, target=target, score=score, **labels)

    def collect(self) -> Iterable[Metric]:
        for family in self._counted:
            family.samples = [
                sample
                for sample in family.samples
                if not sample.name.endswith("_created")
                and (self._only is None or sample.labels.get("model") in self._only)
            ]
        return [*self._counted, *self._gauges.values()]


async def prometheus_page(session: Session) -> bytes:
    """The counters are served even while the database is down."""
    session.caller.require("read")
    page = _Page(await run_sync(lambda: list(session.services.meters.collect())), session.caller.models)
    try:
        await _add_registry(page, session)
    except Unavailable:
        page.add("database_up", 0)
    else:
        page.add("database_up", 1)
    return await run_sync(generate_latest, page)


async def _add_registry(page: _Page, session: Session) -> None:
    page.add("workers", len(await session.read(processes.listed, "worker")))
    by_status = await session.read(versions.count_by_status, session.caller.models)
    for status in get_args(Status):
        page.add("versions", by_status.get(status, 0), status=status)
    live = await session.read(versions.live_rows, session.caller.models)
    await run_sync(_add_quality, page, live, await session.read(evaluations.latest_by_version))
    await session.services.traffic.store_if_quick()
    counted = await session.read(traffic.recent, [row.id for row in live], DEFAULT_HOURS)
    for row in (row for row in live if row.id in counted):
        # One damaged or just-deleted version must not take the page down.
        with suppress(OrdinateError):
            served = await session.services.catalog.served(f"{row.model}@{row.number}")
            _add_drift(page, await run_sync(drift_of, served, counted[row.id], DEFAULT_HOURS))


def _add_quality(page: _Page, live: list[Row], assessments: Mapping[str, Assessment]) -> None:
    for row in live:
        labels = {"model": row.model, "version": str(row.number)}
        page.add("live_version", row.number, model=row.model)
        page.add_scores("validation_score", metrics_of(row).validation, **labels)
        if assessment := assessments.get(row.id):
            page.add_scores("evaluation_score", assessment.scores, **labels)
            for target, share in assessment.coverage.items():
                page.add("evaluation_coverage", share, target=target, **labels)


def _add_drift(page: _Page, drift: TrafficDrift) -> None:
    labels = {"model": drift.model, "version": str(drift.version)}
    page.add("drift_rows", drift.row_count, **labels)
    for kind, columns in (("feature", drift.features), ("prediction", drift.predictions)):
        for column in columns:
            page.add("drift_psi", column.psi, kind=kind, column=column.name, **labels)
            page.add("drifted", column.verdict == "drifted", kind=kind, column=column.name, **labels)
