"""The Prometheus figures that a process counts for itself. Labels hold only names that exist."""

import os
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0001, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Meters:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "ordinate_requests", "HTTP requests.", ["method", "route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "ordinate_prediction_seconds",
            "Time from parsed rows to a reply.",
            ["model"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.rows = Counter(
            "ordinate_predicted_rows", "Rows predicted.", ["model", "version"], registry=registry
        )
        self.warnings = Counter(
            "ordinate_prediction_warnings", "Cells that drew a warning.", ["model", "code"], registry=registry
        )
        self.recorded = Counter(
            "ordinate_recorded_rows", "Predictions stored for `record_by`.", ["model"], registry=registry
        )
        self.dropped_records = Counter(
            "ordinate_dropped_records",
            "Predictions that could not be recorded.",
            ["model"],
            registry=registry,
        )

    def collect(self) -> Iterable[Metric]:
        """Added up over the processes of `--workers`."""
        if SHARED_FOLDER_VARIABLE in os.environ:
            return list(MultiProcessCollector(None).collect())  # type: ignore[no-untyped-call]
        return self._registry.collect()
