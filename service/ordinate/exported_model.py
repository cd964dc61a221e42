"""An exported model in the caller's own process, for batch jobs and devices that have no server."""

import os
import sys
from inspect import unwrap
from math import inf
from pathlib import Path
from typing import Any

import orjson
from pydantic import ValidationError

from ordinate import tables
from ordinate.client.bodies import TableLike, table_body
from ordinate.client.replies import warn
from ordinate.errors import InvalidInput
from ordinate.model import storage
from ordinate.model.model import Model
from ordinate.schemas.predictions import Prediction, PredictRequest
from ordinate.schemas.versions import ModelCard
from ordinate.serving.inputs import read_as_table, read_directly
from ordinate.serving.predict import compute_outcome
from ordinate.serving.replies import reply_fields
from ordinate.serving.rows import RowReader
from ordinate.settings import Limits
from ordinate.tables.source import ParsedJson, Source

_ROWS = b'{"rows":[{'
# A server's limits shield its callers from one another, and here there is only one.
_LIFTED = ("max_json_bytes", "max_expanded_bytes", "max_cells", "max_contributions")
_NO_LIMITS = Limits().model_copy(update=dict.fromkeys(_LIFTED, sys.maxsize))


class LocalModel:
    """It reads cells and predicts exactly as a server does. Threads may share it."""

    def __init__(self, name: str, model: Model) -> None:
        self.name, self._model = name, model
        self._reader = RowReader(model.features)

    @property
    def card(self) -> ModelCard:
        """The algorithm, features, targets, metrics and notes."""
        return self._model.card

    def predict(self, table: TableLike, **fields: Any) -> Prediction:
        """As `Client.predict`. An exported file has no version number, so the reply's `version` is 0."""
        request, source, model = _request(fields), _source(table), self._model
        inputs = read_directly(self._reader, source, request, inf)
        if inputs is None:
            # Unwrapped, it reads here and starts no reader process.
            inputs = read_as_table(self._reader, source, request, _NO_LIMITS, unwrap(tables.read_batch))
        outcome = compute_outcome(model, inputs, request, model.reference_bins.new_counts(), _NO_LIMITS)
        warn(self.name, (f"{warning.code} in {warning.column!r}" for warning in outcome.warnings))
        reply = orjson.dumps(reply_fields(outcome, self.name, 0), option=orjson.OPT_SERIALIZE_NUMPY)
        return Prediction.model_validate(orjson.loads(reply))


def load(path: str | os.PathLike[str]) -> LocalModel:
    """Open a file that `export` saved. It holds only numbers and text, so opening it runs no code."""
    file = Path(path).expanduser()
    return LocalModel(file.stem, storage.load(file.read_bytes(), training_sample=False))


def _request(fields: dict[str, Any]) -> PredictRequest:
    try:
        request = PredictRequest.model_validate({name: v for name, v in fields.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise InvalidInput(f"`{first['loc'][0]}`: {message}." if first["loc"] else f"{message}.") from None
    if request.record_by:
        raise InvalidInput("`record_by` needs a server, which keeps the records.")
    return request


def _source(table: TableLike) -> Source:
    body = table_body(table)
    is_file = isinstance(table, bytes) or hasattr(table, "read")
    if not is_file and isinstance(body, bytes) and body.startswith(_ROWS):
        return ParsedJson(None, orjson.loads(body)["rows"])
    return body
