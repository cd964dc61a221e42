"""What the protocols share in reading a request."""

import asyncio
import re
from collections.abc import Callable
from typing import TypeVar

from ordinate.api.protocols.schemas import ProtocolOptions
from ordinate.errors import InvalidInput
from ordinate.formatting import quote_all
from ordinate.http.body import parse_json
from ordinate.http.call import Call
from ordinate.http.fields import Fields, validated
from ordinate.operations import predictions
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.cache import LoadedModel

Decoded = TypeVar("Decoded")

_LOOP_BYTES = 1 << 18
_LENIENT, _STRICT = PredictRequest(), PredictRequest(strict=True)
# Up to the next NaN outside a string, or a bounded stretch, so that no one match holds the GIL for long.
_UP_TO_NAN = re.compile(rb'((?:[^"N]{1,4096}+|"(?:[^"\\]++|\\.)*+"?|N(?!aN)){0,256}+)(NaN)?')


async def find_served(call: Call) -> LoadedModel:
    """The version that the path names, as a ref or as a name and a version."""
    params = call.params
    ref = f"{params['name']}@{params['version']}" if "version" in params else params["ref"]
    served = await predictions.find(call, ref)
    if call.scope["query_string"]:
        raise InvalidInput("This route takes no query. Give `strict` among the body's parameters.")
    return served


async def run_decoder(body: bytes, decode: Callable[[bytes], Decoded]) -> Decoded:
    """A long body is decoded off the event loop."""
    return decode(body) if len(body) <= _LOOP_BYTES else await asyncio.to_thread(decode, body)


def read_message(text: bytes, schema: type[Fields]) -> Fields:
    """The Python clients write a missing value as NaN, which JSON does not have."""
    try:
        document = parse_json(text)
    except InvalidInput:
        if b"NaN" not in text:
            raise
        document = parse_json(
            _UP_TO_NAN.sub(lambda match: match[1] + b"null" if match[2] else match[1], text)
        )
    if type(document) is not dict:
        raise InvalidInput("The body must be a JSON object.")
    return validated(schema, document, strict=True)


def predict_request(options: ProtocolOptions | None) -> PredictRequest:
    return _STRICT if options and options.strict else _LENIENT


def names_in_order(served: LoadedModel, width: int) -> list[str]:
    """The names of `width` columns that came without any."""
    if width not in served.layouts:
        names = [feature.name for feature in served.model.features]
        raise InvalidInput(
            f"A row has {width} values, but the model takes {len(names)}, in this order: {quote_all(names)}.",
            code="wrong_width",
        )
    return served.layouts[width]


def vector_width(served: LoadedModel, length: int) -> int:
    """A bare vector is one row, unless the model has one feature."""
    if len(served.model.features) > 1:
        return length
    if length > 1 and length in served.layouts:
        raise InvalidInput(
            f"These {length} values could be {length} rows, or one row for an earlier version that took "
            f"{quote_all(served.layouts[length])}. Send a list of rows.",
            code="wrong_width",
        )
    return 1
