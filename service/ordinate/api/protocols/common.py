"""What the protocols share in reading a request."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar

import orjson
from anyio.to_thread import run_sync

from ordinate.api.protocols.schemas import ProtocolOptions
from ordinate.errors import InvalidInput
from ordinate.formatting import quote_all
from ordinate.http.call import Call
from ordinate.http.fields import Fields, validated
from ordinate.operations import predictions
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.cache import LoadedModel
from ordinate.serving.inputs import RequestRows
from ordinate.serving.positional_columns import Layouts
from ordinate.settings import Limits
from ordinate.tables.json_body import LARGE_JSON_BYTES
from ordinate.tables.json_shapes import parse_json
from ordinate.tables.reader_pool import isolated
from ordinate.tables.source import JsonBody, ParsedJson

Options = TypeVar("Options")

_LOOP_BYTES = 1 << 18
_NO_OPTIONS = PredictRequest()
# Up to the next NaN outside a string, or a bounded stretch, so that no one match holds the GIL for long.
_UP_TO_NAN = re.compile(rb'((?:[^"N]{1,4096}+|"(?:[^"\\]++|\\.)*+"?|N(?!aN)){0,256}+)(NaN)?')


class Signature(NamedTuple):
    """What decoding must know of a model. Unlike the model, it can be sent to a reader process."""

    features: list[str]
    layouts: Layouts
    # Whether numbers as they are sent are the model's source matrix.
    takes_numbers: bool

    def vector_width(self, length: int) -> int:
        """A bare vector is one row, unless the model has one feature."""
        if len(self.features) > 1:
            return length
        if length > 1 and length in self.layouts:
            raise InvalidInput(
                f"These {length} values could be {length} rows, or one row for an earlier version that took "
                f"{quote_all(self.layouts[length])}. Send a list of rows.",
                code="wrong_width",
            )
        return 1


async def find_model(call: Call) -> LoadedModel:
    """The version that the path names, as a ref or as a name and a version."""
    params = call.params
    ref = f"{params['name']}@{params['version']}" if "version" in params else params["ref"]
    loaded = await predictions.find(call, ref)
    if call.scope["query_string"]:
        raise InvalidInput("This route takes no query. Give `strict` among the body's parameters.")
    return loaded


async def run_decoder(
    decoder: Callable[[Signature, Limits, bytes], tuple[RequestRows, Options]],
    loaded: LoadedModel,
    limits: Limits,
    body: bytes,
    json_length: int | None = None,
) -> tuple[RequestRows, Options]:
    """A short body is decoded on the event loop, a longer one in a thread, and large JSON by a reader."""
    features = [feature.name for feature in loaded.model.features]
    signature = Signature(features, loaded.layouts, loaded.reader.takes_numbers)
    if len(body) <= _LOOP_BYTES:
        return decoder(signature, limits, body)
    if (json_length or len(body)) <= LARGE_JSON_BYTES:
        return await run_sync(decoder, signature, limits, body)
    return await run_sync(_decode_in_reader, body, partial(decoder, signature, limits), limits)


@isolated
def _decode_in_reader(
    body: bytes, decode: Callable[[bytes], tuple[RequestRows, Options]], limits: Limits
) -> tuple[RequestRows, Options]:
    """Rows go back as text: as Python objects they would stall the serving process after all."""
    rows, options = decode(body)
    if not isinstance(rows, ParsedJson):
        return rows, options
    with suppress(orjson.JSONEncodeError):
        return JsonBody(orjson.dumps({"columns": rows.columns, "rows": rows.rows})), options
    raise InvalidInput("The JSON is nested too deep for a table.", code="invalid_json")


def read_message(text: bytes, schema: type[Fields]) -> Fields:
    """The Python clients write a missing value as NaN, which JSON does not have."""
    try:
        document = parse_json(text)
    except InvalidInput:
        if b"NaN" not in text:
            raise
        document = parse_json(_UP_TO_NAN.sub(_nan_to_null, text))
    if type(document) is not dict:
        raise InvalidInput("The body must be a JSON object.")
    return validated(schema, document, strict=True)


def _nan_to_null(match: re.Match[bytes]) -> bytes:
    return match[1] + b"null" if match[2] else match[1]


def predict_request(options: ProtocolOptions | None) -> PredictRequest:
    if options is None or not (options.strict or options.record_by):
        return _NO_OPTIONS
    return PredictRequest(strict=options.strict, record_by=options.record_by)
