"""Prometheus figures on each model: its live version, its last training, its drift and its accuracy."""

from collections.abc import Mapping

import numpy as np
import sqlalchemy as sa
from anyio.to_thread import run_sync
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from ordinate.arrays import Counts
from ordinate.monitoring.accuracy import by_version, combined
from ordinate.monitoring.drift import DriftReference
from ordinate.operations.actuals import scored_batches
from ordinate.operations.monitoring import DEFAULT_HOURS
from ordinate.operations.session import Session
from ordinate.registry import drift_counts, evaluations, last_trainings, records, versions
from ordinate.registry.changes import VersionEntry
from ordinate.registry.paging import Row
from ordinate.schemas.metrics import Metrics, Scores
from ordinate.schemas.monitoring import AccuracyFigures

MAX_DRIFT_COLUMNS = 10
# Each period ends with the last day whose predictions have true values, since those may come late.
PERIOD_DAYS = {"day": 1, "week": 7, "month": 30}

_HELP = {
    "live_version": "The version that is live.",
    "validation_score": "The live version's out-of-fold scores.",
    "evaluation_score": "The live version's scores in its last evaluation.",
    "evaluation_coverage": "How often the 90% interval held in the last evaluation.",
    "retraining_held": "1 if the last training is newer than the live version, and was not promoted.",
    "retraining_failed": "1 if the last training is newer than the live version, and failed.",
    "last_training_timestamp_seconds": "When the last training ended.",
    "drift_rows": "Rows that the live version predicted in the last day.",
    "drifted_columns": "Features and predictions in which the last day's traffic has drifted.",
    "drift_psi": "Population stability index of the last day's traffic, for the columns that differ most.",
    "drifted": "1 if the last day's traffic differs from the training data.",
    "accuracy_rows": "Recorded predictions that have a true value.",
    "accuracy_score": "Scores of recorded predictions on their true values.",
    "accuracy_coverage": "How often the recorded interval held the true value.",
}


class _Gauges:
    def __init__(self) -> None:
        self.families = {name: GaugeMetricFamily(f"ordinate_{name}", text) for name, text in _HELP.items()}

    def add(self, name: str, value: float | None, **labels: str) -> None:
        if value is not None:
            self.families[name].add_sample(f"ordinate_{name}", labels, value)

    def add_by_target(self, name: str, values: Mapping[str, float | None], **labels: str) -> None:
        for target, value in values.items():
            self.add(name, value, target=target, **labels)

    def add_scores(self, name: str, by_target: Mapping[str, Scores] | None, **labels: str) -> None:
        for target, scores in (by_target or {}).items():
            for score, value in scores:
                self.add(name, value, target=target, score=score, **labels)


async def model_gauges(session: Session) -> list[Metric]:
    """For the models that the caller may see."""
    gauges, only = _Gauges(), session.caller.models
    live = await session.read(versions.live_rows, only)
    await session.read(_add_live_versions, gauges, live)
    await session.read(_add_trainings, gauges, live, only)
    await session.read(_add_accuracy, gauges, only)
    await _add_drift(session, gauges, live)
    return list(gauges.families.values())


def _labels(row: Row) -> dict[str, str]:
    return {"model": row.model, "version": str(row.number)}


def _add_live_versions(connection: sa.Connection, gauges: _Gauges, live: list[Row]) -> None:
    evaluated = evaluations.latest_scores(connection, [row.id for row in live])
    for row in live:
        gauges.add("live_version", row.number, model=row.model)
        gauges.add_scores(
            "validation_score", Metrics.model_validate(row.card["metrics"]).validation, **_labels(row)
        )
        if row.id in evaluated:
            scores, coverage = evaluated[row.id]
            gauges.add_scores("evaluation_score", scores, **_labels(row))
            gauges.add_by_target("evaluation_coverage", coverage, **_labels(row))


def _add_trainings(
    connection: sa.Connection, gauges: _Gauges, live: list[Row], only: frozenset[str] | None
) -> None:
    live_numbers = {row.model: row.number for row in live}
    for name, last in last_trainings.last_by_model(connection, only).items():
        is_newer = last.number > live_numbers.get(name, 0)
        gauges.add("retraining_held", is_newer and last.held, model=name)
        gauges.add("retraining_failed", is_newer and last.failed, model=name)
        gauges.add("last_training_timestamp_seconds", last.finished_at.timestamp(), model=name)


def _add_accuracy(connection: sa.Connection, gauges: _Gauges, only: frozenset[str] | None) -> None:
    def add(figures: AccuracyFigures, **labels: str) -> None:
        gauges.add("accuracy_rows", figures.row_count, **labels)
        gauges.add_scores("accuracy_score", figures.scores, **labels)
        gauges.add_by_target("accuracy_coverage", figures.coverage, **labels)

    for name, last_day in records.last_days_with_actuals(connection).items():
        if only is not None and name not in only:
            continue
        batches = scored_batches(connection, name, last_day - max(PERIOD_DAYS.values()))
        for period, days in PERIOD_DAYS.items():
            within = [batch for batch in batches if batch.day > last_day - days]
            add(combined(within), model=name, version="all", period=period)
            for figures in by_version(within):
                add(figures, model=name, version=str(figures.version), period=period)


async def _add_drift(session: Session, gauges: _Gauges, live: list[Row]) -> None:
    services = session.services
    await services.traffic.store_if_quick()
    counts = await session.read(services.drift_cache.counts, [row.id for row in live], DEFAULT_HOURS)
    with_traffic = [row for row in live if row.id in counts]
    references = await services.drift_cache.references(
        [VersionEntry(row.id, row.model, row.number, row.status) for row in with_traffic]
    )

    def add_all() -> None:
        for row in with_traffic:
            if row.id in references:
                _add_version_drift(gauges, references[row.id], counts[row.id], _labels(row))

    await run_sync(add_all)


def _add_version_drift(
    gauges: _Gauges, reference: DriftReference, counts: Counts, labels: dict[str, str]
) -> None:
    measures = reference.measure(drift_counts.added(counts, reference.bins.new_counts()))
    drifted, feature_count = measures.drifted, len(reference.features)
    gauges.add("drift_rows", measures.row_count, **labels)
    gauges.add("drifted_columns", int(drifted.sum()), **labels)
    for index in np.argsort(-measures.psi / measures.threshold, kind="stable")[:MAX_DRIFT_COLUMNS]:
        if index < feature_count:
            column = {"kind": "feature", "column": reference.features[index].name}
        else:
            column = {"kind": "prediction", "column": reference.targets[index - feature_count]}
        gauges.add("drift_psi", float(measures.psi[index]), **column, **labels)
        gauges.add("drifted", bool(drifted[index]), **column, **labels)
