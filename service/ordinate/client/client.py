"""One method for each route."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from math import inf
from ssl import SSLContext
from time import monotonic
from typing import Any, Literal, Self, cast
from uuid import uuid4

import orjson

from ordinate.client.bodies import File, TableLike, file_body, table_body
from ordinate.client.connection import Connection
from ordinate.client.replies import Parsed, PredictionFile, parse, warn
from ordinate.errors import InvalidInput
from ordinate.names import LIVE
from ordinate.schemas.common import Page
from ordinate.schemas.metrics import VersionMetrics
from ordinate.schemas.monitoring import Evaluation, TrafficDrift
from ordinate.schemas.predictions import ModelSchema, Prediction
from ordinate.schemas.summaries import Summary
from ordinate.schemas.tables import Dataset
from ordinate.schemas.versions import UNFINISHED, AliasMove, ModelInfo, Version

DEFAULT_URL = "http://localhost:8000"
Watcher = Callable[[Version], object]

_SEGMENT = re.compile(r"[\w@-]+", re.ASCII)
_MEDIA_TYPES = {"csv": "text/csv", "arrow": "application/vnd.apache.arrow.stream"}
_PAGE = 1000
# How long the server holds a poll: less than a proxy's patience, or briefly for one who watches.
_POLL_SECONDS, _WATCHED_POLL_SECONDS = 20, 0.25


class Client:
    """An Ordinate server, by default at `ORDINATE_URL` with the key `ORDINATE_API_KEY`.

    A `ref` is `sales`, `sales@3`, `sales@latest` or `sales@staging`. `fields` are the route's own, under the
    same names. Errors are the kinds in `ordinate.errors`. Threads may share a client.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 3,
        verify: SSLContext | bool = True,
    ) -> None:
        url = url or os.environ.get("ORDINATE_URL") or DEFAULT_URL
        api_key = os.environ.get("ORDINATE_API_KEY") if api_key is None else api_key
        self._connection = Connection(url, api_key, timeout, retries, verify)
        self._send = self._connection.send
        self._poll_seconds = min(_POLL_SECONDS, timeout / 2)

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def train(
        self,
        name: str,
        table: TableLike | None = None,
        *,
        target: str | Sequence[str],
        wait: float = inf,
        on_progress: Watcher | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Version:
        """Train the next version, on a table or a `dataset`. After `wait` seconds it comes back as it is."""
        deadline = monotonic() + wait
        query = {"target": target, "wait": self._hold(wait, on_progress), **fields}
        body = b"" if table is None else table_body(table)
        headers = {"Idempotency-Key": idempotency_key or uuid4().hex}
        response = self._send("POST", _path("models", name, "train"), query, body, headers, repeatable=True)
        return self._follow(parse(response, Version), deadline, on_progress)

    def wait(
        self, name: str, version: int, seconds: float = inf, on_progress: Watcher | None = None
    ) -> Version:
        """Wait for a training as `train` does: one that fails or is cancelled raises."""
        return self._follow(self.version(name, version), monotonic() + seconds, on_progress)

    def cancel(self, name: str, version: int) -> Version:
        path = _path("models", name, "versions", version, "cancel")
        return parse(self._send("POST", path, repeatable=True), Version)

    def predict(self, ref: str, table: TableLike, **fields: Any) -> Prediction:
        """Fields include `interval`, `explain` and `strict`. A warning is also an `OrdinateWarning`."""
        response = self._send(
            "POST", _path("models", ref, "predict"), fields, table_body(table), repeatable=True
        )
        prediction = parse(response, Prediction)
        warn(ref, (f"{warning.code} in {warning.column!r}" for warning in prediction.warnings))
        return prediction

    def predict_file(
        self, ref: str, table: TableLike, format: Literal["csv", "arrow"] = "csv", **fields: Any
    ) -> PredictionFile:
        """The predictions as a table, after the columns that the field `keep` names."""
        path, headers = _path("models", ref, "predict"), {"Accept": _MEDIA_TYPES[format]}
        file = PredictionFile.of(
            self._send("POST", path, fields, table_body(table), headers, repeatable=True)
        )
        warn(ref, file.warnings)
        return file

    def metrics(self, ref: str) -> VersionMetrics:
        return self._get(VersionMetrics, "models", ref, "metrics")

    def summary(self, ref: str) -> Summary:
        return self._get(cast(type[Summary], Summary), "models", ref, "summary")

    def schema(self, ref: str) -> ModelSchema:
        return self._get(ModelSchema, "models", ref, "schema")

    def plot(self, ref: str, kind: str, format: Literal["svg", "png"] = "svg", **fields: Any) -> bytes:
        """`kind` is `fit`, `residuals`, `effect`, `importance` or `tree`."""
        path = f"{_path('models', ref, 'plots', kind)}.{_segment(format)}"
        return self._send("GET", path, fields, repeatable=True).content

    def evaluate(self, ref: str, table: TableLike, **fields: Any) -> Evaluation:
        """Score a version on a table with true values. The server keeps the result."""
        response = self._send("POST", _path("models", ref, "evaluate"), fields, table_body(table))
        evaluation = parse(response, Evaluation)
        warn(ref, (f"{warning.code} in {warning.column!r}" for warning in evaluation.warnings))
        return evaluation

    def evaluations(self, ref: str) -> list[Evaluation]:
        return list(self._every(Page[Evaluation], "models", ref, "evaluations"))

    def drift(self, ref: str, hours: int | None = None) -> TrafficDrift:
        return self._get(TrafficDrift, "models", ref, "drift", hours=hours)

    def models(self) -> list[ModelInfo]:
        return list(self._every(Page[ModelInfo], "models"))

    def model(self, name: str) -> ModelInfo:
        return self._get(ModelInfo, "models", name)

    def versions(self, name: str) -> list[Version]:
        """Newest first."""
        return list(self._every(Page[Version], "models", name, "versions"))

    def version(self, name: str, version: int) -> Version:
        return self._get(Version, "models", name, "versions", version)

    def delete_model(self, name: str, *, force: bool = False) -> None:
        self._send("DELETE", _path("models", name), {"force": force})

    def delete_version(self, name: str, version: int) -> None:
        self._send("DELETE", _path("models", name, "versions", version))

    def promote(self, name: str, version: int, alias: str = LIVE, reason: str | None = None) -> ModelInfo:
        """Point an alias at a version."""
        body = orjson.dumps({"version": version, "reason": reason}, option=orjson.OPT_SERIALIZE_NUMPY)
        return parse(self._send("PUT", _path("models", name, "aliases", alias), body=body), ModelInfo)

    def delete_alias(self, name: str, alias: str) -> None:
        self._send("DELETE", _path("models", name, "aliases", alias))

    def rollback(self, name: str, reason: str | None = None) -> ModelInfo:
        """Return `live` to the version before."""
        body = orjson.dumps({"reason": reason})
        return parse(self._send("POST", _path("models", name, "rollback"), body=body), ModelInfo)

    def history(self, name: str) -> list[AliasMove]:
        return list(self._every(Page[AliasMove], "models", name, "history"))

    def export(self, ref: str) -> bytes:
        """The stored model, for `import_model` on any server."""
        return self._send("GET", _path("models", ref, "export"), repeatable=True).content

    def import_model(self, name: str, file: File, **fields: Any) -> Version:
        return parse(self._send("POST", _path("models", name, "import"), fields, file_body(file)), Version)

    def upload(self, table: TableLike, **fields: Any) -> Dataset:
        """Store a table, to train on it with `dataset=` its id."""
        return parse(self._send("POST", "/datasets", fields, table_body(table), repeatable=True), Dataset)

    def datasets(self) -> list[Dataset]:
        return list(self._every(Page[Dataset], "datasets"))

    def dataset(self, id: str) -> Dataset:
        return self._get(Dataset, "datasets", id)

    def delete_dataset(self, id: str) -> None:
        self._send("DELETE", _path("datasets", id))

    def _get(self, schema: type[Parsed], *segments: str | int, **query: Any) -> Parsed:
        return parse(self._send("GET", _path(*segments), query, repeatable=True), schema)

    def _every(self, schema: type[Page[Parsed]], *segments: str) -> Iterator[Parsed]:
        page = self._get(schema, *segments, limit=_PAGE)
        yield from page.items
        while page.next:
            page = self._get(schema, *segments, limit=_PAGE, cursor=page.next)
            yield from page.items

    def _hold(self, seconds: float, watcher: Watcher | None) -> float:
        return min(seconds, _WATCHED_POLL_SECONDS if watcher else self._poll_seconds)

    def _follow(self, version: Version, deadline: float, watcher: Watcher | None) -> Version:
        while True:
            if watcher:
                watcher(version)
            if version.status not in UNFINISHED or (left := deadline - monotonic()) <= 0:
                version.raise_if_failed()
                return version
            segments = ("models", version.model, "versions", version.version)
            version = self._get(Version, *segments, wait=self._hold(left, watcher))


def _path(*segments: str | int) -> str:
    return "/" + "/".join(map(_segment, segments))


def _segment(value: str | int) -> str:
    """A name with a slash or dots in it would reach another route."""
    if not _SEGMENT.fullmatch(text := str(value)):
        raise InvalidInput(
            f"{text!r} is not a name. Names have letters, digits, '_' and '-'.", code="bad_ref"
        )
    return text
