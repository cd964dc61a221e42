"""What the protocols share in reading a request."""

import re
from collections.abc import Iterable
from typing import Any

from ordinate.api.body import parse_json
from ordinate.api.call import Call
from ordinate.api.fields import Fields, validated
from ordinate.api.protocols.messages import ProtocolOptions
from ordinate.errors import InvalidInput
from ordinate.operations import predictions
from ordinate.schemas.predictions import PredictRequest
from ordinate.serving.cache import Served
from ordinate.tables.columns import quote_all
from ordinate.tables.source import ParsedJson

_LENIENT, _STRICT = PredictRequest(), PredictRequest(strict=True)
# Strings are matched only to be passed over.
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|\bNaN\b')


async def find_served(call: Call) -> Served:
    """The version that the path names, as a ref or as a name and a version."""
    params = call.params or call.scope["path_params"]
    ref = f"{params['name']}@{params['version']}" if "version" in params else params["ref"]
    served = await predictions.find(call, ref)
    if call.scope["query_string"]:
        raise InvalidInput("This route takes no query. Give `strict` among the body's parameters.")
    return served


def read_message(text: bytes, schema: type[Fields]) -> Fields:
    """The Python clients write a missing value as NaN, which JSON does not have."""
    try:
        document = parse_json(text)
    except InvalidInput:
        if b"NaN" not in text:
            raise
        document = parse_json(_STRING_OR_NAN.sub(lambda match: match[1] or b"null", text))
    if type(document) is not dict:
        raise InvalidInput("The body must be a JSON object.")
    return validated(schema, document)


def predict_request(options: ProtocolOptions | None) -> PredictRequest:
    return _STRICT if options and options.strict else _LENIENT


def names_in_order(served: Served, width: int) -> list[str]:
    """The names of `width` columns that came without any."""
    names = [feature.name for feature in served.model.features]
    if width != len(names):
        raise InvalidInput(
            f"A row has {width} values, but the model takes {len(names)}, in this order: {quote_all(names)}.",
            code="wrong_width",
        )
    return names


def rows_of(columns: list[str], cells: list[Any]) -> ParsedJson:
    """A table from a list of cells for each column."""
    check_same_length(map(len, cells))
    return ParsedJson(columns, list(map(list, zip(*cells, strict=True))))


def check_same_length(lengths: Iterable[int]) -> None:
    if len(set(lengths)) > 1:
        raise InvalidInput("The columns differ in length. Give each one value for every row.")
