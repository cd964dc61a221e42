"""The Prometheus page: this server's counters, and what the registry knows of jobs and models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from anyio.to_thread import run_sync
from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ordinate.errors import Unavailable
from ordinate.operations.model_gauges import model_gauges
from ordinate.operations.session import Session
from ordinate.registry import processes, versions
from ordinate.schemas.versions import Status


@dataclass
class _Page(Collector):
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


async def prometheus_page(session: Session) -> bytes:
    """The counters are served even while the database is down."""
    session.caller.require("read")
    try:
        gauges = [*await _job_gauges(session), *await model_gauges(session)]
    except Unavailable:
        gauges = []
    gauges.append(GaugeMetricFamily("ordinate_database_up", "1 if the registry answered.", bool(gauges)))
    return await run_sync(lambda: generate_latest(_Page([*_counters(session), *gauges])))


async def _job_gauges(session: Session) -> list[Metric]:
    workers = await session.read(processes.listed, "worker")
    counts = await session.read(versions.count_by_status, session.caller.models)
    by_status = GaugeMetricFamily(
        "ordinate_versions", "Versions by status; `queued` and `running` are the jobs.", labels=["status"]
    )
    for status in get_args(Status):
        by_status.add_metric([status], counts.get(status, 0))
    return [GaugeMetricFamily("ordinate_workers", "Workers that hold a lease.", len(workers)), by_status]


def _counters(session: Session) -> list[Metric]:
    """A key that is limited to some models sees only the counters that name them."""
    models, only = session.services.catalog.models, session.caller.models

    def exists(labels: Mapping[str, str]) -> bool:
        model = models.get(labels["model"])
        return model is not None and ("version" not in labels or int(labels["version"]) in model.versions)

    families = session.services.meters.collect(exists)
    if only is not None:
        for family in families:
            family.samples = [sample for sample in family.samples if sample.labels.get("model") in only]
    return families
