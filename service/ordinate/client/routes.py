"""One method for each route: its request and its reply, written once for both clients."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import inf
from ssl import SSLContext
from time import monotonic
from typing import Any, Literal, cast
from uuid import uuid4

import httpx
import orjson

from ordinate.client.bodies import File, TableLike, file_body, table_body
from ordinate.client.exchanges import Exchange, Send, Server
from ordinate.client.methods import client_method
from ordinate.client.replies import Parsed, PredictionFile, parse, warn
from ordinate.errors import InvalidInput
from ordinate.names import LIVE
from ordinate.schemas.common import Page
from ordinate.schemas.metrics import VersionMetrics
from ordinate.schemas.monitoring import Accuracy, ActualsMatch, Evaluation, TrafficDrift
from ordinate.schemas.predictions import ModelSchema, Prediction, PredictionWarning
from ordinate.schemas.summaries import Summary
from ordinate.schemas.tables import Dataset
from ordinate.schemas.versions import UNFINISHED, AliasMove, ModelInfo, Version

DEFAULT_URL = "http://localhost:8000"
Watcher = Callable[[Version], object]
TableFormat = Literal["csv", "arrow"]

_SEGMENT = re.compile(r"[\w@-]+", re.ASCII)
_MEDIA_TYPES = {"csv": "text/csv", "arrow": "application/vnd.apache.arrow.stream"}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PAGE_SIZE = 1000
_CONNECT_SECONDS = 5
# Below a server's or a proxy's idle timeout, so that a connection is not reused just as it is closed.
_IDLE_SECONDS = 4
# How long the server holds a poll: less than a proxy's timeout, and briefly when progress is reported.
_POLL_SECONDS, _WATCHED_POLL_SECONDS = 20, 0.25


class Routes(ABC):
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
        self._server = Server(url, api_key, retries)
        self._send = self._server.send
        self._poll_seconds = min(_POLL_SECONDS, timeout / 2)
        self._timeout = {"timeout": httpx.Timeout(timeout, connect=_CONNECT_SECONDS).as_dict()}
        self._open(
            # Loading the certificates takes longer than a prediction, and plain HTTP has no use for them.
            verify=verify if self._server.base.scheme == "https" else False,
            trust_env=self._server.base.host not in _LOOPBACK,
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._server.url!r})"

    @client_method
    def train(
        self,
        /,
        name: str,
        table: TableLike | None = None,
        *,
        target: str | Sequence[str] | None = None,
        wait: float = inf,
        on_progress: Watcher | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Exchange[Version]:
        """Train the next version, on a table or a `dataset`. After `wait` seconds it comes back as it is.

        With no `target`, the fields that are not given are those of the live version.
        """
        deadline = monotonic() + wait
        path = _path("models", name, "train")
        query = {"target": target, "wait": self._server_wait(wait, on_progress), **fields}
        headers = {"Idempotency-Key": idempotency_key or uuid4().hex}
        response = yield from self._send("POST", path, query, table_body(table), headers, repeatable=True)
        return (yield from self._follow(parse(response, Version), deadline, on_progress))

    @client_method
    def wait(
        self, name: str, version: int, seconds: float = inf, on_progress: Watcher | None = None
    ) -> Exchange[Version]:
        """Wait for a training as `train` does: one that fails or is cancelled raises."""
        deadline = monotonic() + seconds
        found = yield from self._get(Version, "models", name, "versions", version)
        return (yield from self._follow(found, deadline, on_progress))

    @client_method
    def cancel(self, name: str, version: int) -> Exchange[Version]:
        path = _path("models", name, "versions", version, "cancel")
        return self._call(Version, "POST", path, repeatable=True)

    @client_method
    def predict(self, /, ref: str, table: TableLike, **fields: Any) -> Exchange[Prediction]:
        """Fields include `interval`, `explain` and `strict`. A warning is also an `OrdinateWarning`."""
        path = _path("models", ref, "predict")
        response = yield from self._send("POST", path, fields, table_body(table), repeatable=True)
        prediction = parse(response, Prediction)
        warn(ref, map(_describe, prediction.warnings))
        return prediction

    @client_method
    def predict_file(
        self, /, ref: str, table: TableLike, format: TableFormat = "csv", **fields: Any
    ) -> Exchange[PredictionFile]:
        """The predictions as a table, after the columns that the field `keep` names."""
        path, headers = _path("models", ref, "predict"), {"Accept": _MEDIA_TYPES[format]}
        response = yield from self._send("POST", path, fields, table_body(table), headers, repeatable=True)
        file = PredictionFile.of(response)
        warn(ref, file.warnings)
        return file

    @client_method
    def metrics(self, ref: str) -> Exchange[VersionMetrics]:
        return self._get(VersionMetrics, "models", ref, "metrics")

    @client_method
    def summary(self, ref: str) -> Exchange[Summary]:
        return self._get(cast(type[Summary], Summary), "models", ref, "summary")

    @client_method
    def schema(self, ref: str) -> Exchange[ModelSchema]:
        return self._get(ModelSchema, "models", ref, "schema")

    @client_method
    def plot(
        self, /, ref: str, kind: str, format: Literal["svg", "png"] = "svg", **fields: Any
    ) -> Exchange[bytes]:
        """`kind` is `fit`, `residuals`, `effect`, `importance`, `qq`, `leverage` or `tree`."""
        return self._download(f"{_path('models', ref, 'plots', kind)}.{_segment(format)}", fields)

    @client_method
    def evaluate(self, /, ref: str, table: TableLike | None = None, **fields: Any) -> Exchange[Evaluation]:
        """Score a version on a table or a `dataset` with true values. The server keeps the result."""
        path = _path("models", ref, "evaluate")
        evaluation = yield from self._call(Evaluation, "POST", path, fields, table_body(table))
        warn(ref, map(_describe, evaluation.warnings))
        return evaluation

    @client_method
    def evaluations(self, ref: str) -> Exchange[list[Evaluation]]:
        return self._all_pages(Page[Evaluation], "models", ref, "evaluations")

    @client_method
    def drift(self, ref: str, hours: int | None = None) -> Exchange[TrafficDrift]:
        return self._get(TrafficDrift, "models", ref, "drift", hours=hours)

    @client_method
    def actuals(self, /, name: str, table: TableLike, *, id: str, **fields: Any) -> Exchange[ActualsMatch]:
        """Send the true values of predictions that were made with `record_by`. `id` names their column."""
        path, query = _path("models", name, "actuals"), {"id": id, **fields}
        return self._call(ActualsMatch, "POST", path, query, table_body(table), repeatable=True)

    @client_method
    def accuracy(self, name: str, *, days: int | None = None, every: str | None = None) -> Exchange[Accuracy]:
        return self._get(Accuracy, "models", name, "accuracy", days=days, every=every)

    @client_method
    def actuals_dataset(self, /, name: str, **fields: Any) -> Exchange[Dataset]:
        """Store the recorded rows that have true values, to train or evaluate on."""
        path = _path("models", name, "actuals", "dataset")
        return self._call(Dataset, "POST", path, fields, repeatable=True)

    @client_method
    def models(self) -> Exchange[list[ModelInfo]]:
        return self._all_pages(Page[ModelInfo], "models")

    @client_method
    def model(self, name: str) -> Exchange[ModelInfo]:
        return self._get(ModelInfo, "models", name)

    @client_method
    def versions(self, name: str) -> Exchange[list[Version]]:
        """Newest first."""
        return self._all_pages(Page[Version], "models", name, "versions")

    @client_method
    def version(self, name: str, version: int) -> Exchange[Version]:
        return self._get(Version, "models", name, "versions", version)

    @client_method
    def update_model(self, /, name: str, **fields: Any) -> Exchange[ModelInfo]:
        """Set `keep_versions`; None keeps them all."""
        return self._call(ModelInfo, "PATCH", _path("models", name), body=_json(fields), repeatable=True)

    @client_method
    def update_version(self, /, name: str, version: int, **fields: Any) -> Exchange[Version]:
        """Set `description` or `tags`."""
        path = _path("models", name, "versions", version)
        return self._call(Version, "PATCH", path, body=_json(fields), repeatable=True)

    @client_method
    def delete_model(self, name: str, *, force: bool = False) -> Exchange[None]:
        yield from self._send("DELETE", _path("models", name), {"force": force})

    @client_method
    def delete_version(self, name: str, version: int) -> Exchange[None]:
        yield from self._send("DELETE", _path("models", name, "versions", version))

    @client_method
    def promote(
        self,
        /,
        name: str,
        version: int,
        alias: str = LIVE,
        reason: str | None = None,
        **fields: Any,
    ) -> Exchange[ModelInfo]:
        """Point an alias at a version. It is a `Conflict` if the alias is not at `expected` now."""
        body = _json({"version": version, "reason": reason, **fields})
        return self._call(ModelInfo, "PUT", _path("models", name, "aliases", alias), body=body)

    @client_method
    def delete_alias(self, name: str, alias: str) -> Exchange[None]:
        yield from self._send("DELETE", _path("models", name, "aliases", alias))

    @client_method
    def rollback(
        self, name: str, reason: str | None = None, *, expected: int | None = None
    ) -> Exchange[ModelInfo]:
        """Return `live` to the version before `expected`, which by default is the one that is live now."""
        if expected is None:
            model = yield from self._get(ModelInfo, "models", name)
            expected = model.aliases.get(LIVE)
        body = _json({"reason": reason, "expected": expected})
        return (yield from self._call(ModelInfo, "POST", _path("models", name, "rollback"), body=body))

    @client_method
    def history(self, name: str) -> Exchange[list[AliasMove]]:
        return self._all_pages(Page[AliasMove], "models", name, "history")

    @client_method
    def export(self, ref: str) -> Exchange[bytes]:
        """The stored model, for `import_model` on any server or for `ordinate.load`."""
        return self._download(_path("models", ref, "export"))

    @client_method
    def import_model(self, /, name: str, file: File, **fields: Any) -> Exchange[Version]:
        return self._call(Version, "POST", _path("models", name, "import"), fields, file_body(file))

    @client_method
    def upload(self, /, table: TableLike, **fields: Any) -> Exchange[Dataset]:
        """Store a table, to train on it with `dataset=` its id."""
        return self._call(Dataset, "POST", "/datasets", fields, table_body(table), repeatable=True)

    @client_method
    def datasets(self) -> Exchange[list[Dataset]]:
        return self._all_pages(Page[Dataset], "datasets")

    @client_method
    def dataset(self, id: str) -> Exchange[Dataset]:
        return self._get(Dataset, "datasets", id)

    @client_method
    def dataset_rows(self, id: str, format: TableFormat = "csv") -> Exchange[bytes]:
        return self._download(_path("datasets", id, "rows"), Accept=_MEDIA_TYPES[format])

    @client_method
    def delete_dataset(self, id: str) -> Exchange[None]:
        yield from self._send("DELETE", _path("datasets", id))

    @abstractmethod
    def _open(self, **options: Any) -> None:
        """Make the httpx client."""

    def _request(self, step: Send, content: Any) -> httpx.Request:
        return httpx.Request(
            step.method, step.url, content=content, headers=step.headers, extensions=self._timeout
        )

    def _call(self, schema: type[Parsed], *request: Any, **options: Any) -> Exchange[Parsed]:
        response = yield from self._send(*request, **options)
        return parse(response, schema)

    def _get(self, schema: type[Parsed], *segments: str | int, **query: Any) -> Exchange[Parsed]:
        return self._call(schema, "GET", _path(*segments), query, repeatable=True)

    def _download(self, path: str, query: dict[str, Any] | None = None, **headers: str) -> Exchange[bytes]:
        response = yield from self._send("GET", path, query, headers=headers, repeatable=True)
        return response.content

    def _all_pages(self, schema: type[Page[Parsed]], *segments: str, **query: Any) -> Exchange[list[Parsed]]:
        items: list[Parsed] = []
        cursor = None
        while True:
            page = yield from self._get(schema, *segments, limit=_PAGE_SIZE, cursor=cursor, **query)
            items += page.items
            if (cursor := page.next) is None:
                return items

    def _server_wait(self, seconds: float, watcher: Watcher | None) -> float:
        return min(seconds, _WATCHED_POLL_SECONDS if watcher else self._poll_seconds)

    def _follow(self, version: Version, deadline: float, watcher: Watcher | None) -> Exchange[Version]:
        while True:
            if watcher:
                watcher(version)
            if version.status not in UNFINISHED or (left := deadline - monotonic()) <= 0:
                version.raise_if_failed()
                return version
            segments = ("models", version.model, "versions", version.version)
            version = yield from self._get(Version, *segments, wait=self._server_wait(left, watcher))


def _describe(warning: PredictionWarning) -> str:
    return f"{warning.code} in {warning.column!r}"


def _json(fields: dict[str, Any]) -> bytes:
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def _path(*segments: str | int) -> str:
    return "/" + "/".join(map(_segment, segments))


def _segment(value: str | int) -> str:
    """A name with a slash or dots in it would reach another route."""
    if not _SEGMENT.fullmatch(text := str(value)):
        raise InvalidInput(
            f"{text!r} is not a name. Names have letters, digits, '_' and '-'.", code="bad_ref"
        )
    return text
