"""The Prometheus figures that a process counts for itself."""

import os
from collections.abc import Callable, Mapping

from prometheus_client import Counter, Histogram, Metric
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0001, 0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Meters:
    """No label holds a caller's own text, only routes, codes and the names of models."""

    def __init__(self) -> None:
        self._by_name: dict[str, Counter | Histogram] = {}
        self.requests = self._counter("requests", "HTTP requests.", "method", "route", "status")
        self.rows = self._counter("predicted_rows", "Rows predicted.", "model", "version")
        self.warnings = self._counter("prediction_warnings", "Cells that drew a warning.", "model", "code")
        self.recorded = self._counter("recorded_rows", "Predictions stored for `record_by`.", "model")
        self.dropped_records = self._counter("dropped_records", "Predictions lost to `record_by`.", "model")
        name = "ordinate_prediction_seconds"
        self.seconds = self._by_name[name] = Histogram(
            name, "Time from parsed rows to a reply.", ["model"], buckets=_SECONDS, registry=None
        )

    def collect(self, exists: Callable[[Mapping[str, str]], bool]) -> list[Metric]:
        """Added up over the processes of `--workers`, without the series whose model no longer `exists`."""
        is_shared = SHARED_FOLDER_VARIABLE in os.environ
        if is_shared:
            families = list(MultiProcessCollector(None).collect())  # type: ignore[no-untyped-call]
        else:
            families = [family for meter in self._by_name.values() for family in meter.collect()]
        for family in families:
            samples, family.samples = family.samples, []
            for sample in samples:
                is_creation_time = sample.name.endswith("_created")
                if "model" not in sample.labels or exists(sample.labels):
                    if not is_creation_time:
                        family.samples.append(sample)
                # Each series has one such sample. The files that processes share cannot drop a series.
                elif is_creation_time and not is_shared:
                    self._by_name[family.name].remove(*sample.labels.values())
        return families

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        name = f"ordinate_{name}"
        counter = self._by_name[name] = Counter(name, description, labels, registry=None)
        return counter
