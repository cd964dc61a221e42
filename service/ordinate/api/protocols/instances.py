"""The JSON that V1 and MLflow both took from TensorFlow Serving."""

from typing import Any

from pydantic import BaseModel

from ordinate.api.protocols.common import Signature
from ordinate.errors import InvalidInput
from ordinate.http.call import RawResponse
from ordinate.http.fields import NoTable
from ordinate.http.rendering import dumps, outcome_headers
from ordinate.serving.predict import Outcome
from ordinate.serving.replies import per_row
from ordinate.settings import Limits
from ordinate.tables.json_shapes import from_columns
from ordinate.tables.source import ParsedJson


def only_field(message: BaseModel, *names: str) -> Any:
    """The value of the one of these fields that was given."""
    given = [value for name in names if (value := getattr(message, name)) is not None]
    if len(given) != 1:
        raise InvalidInput(f"Send the rows in exactly one of: {', '.join(names)}.", code="no_table")
    return given[0]


def read_instances(signature: Signature, instances: Any, limits: Limits) -> ParsedJson:
    """An object of columns, or a list: of objects, of lists in the model's order, or of bare values."""
    if type(instances) is dict:
        return _named_tensors(instances, limits)
    if type(instances) is not list:
        raise InvalidInput("The rows are a list of objects, a list of lists, or an object of columns.")
    first = instances[0] if instances else {}
    if type(first) is list:
        return ParsedJson(signature.layouts.names(len(first)), instances)
    if type(first) is not dict:
        rows = [[cell] for cell in instances] if signature.vector_width(len(instances)) == 1 else [instances]
        return read_instances(signature, rows, limits)
    if first and all(type(cell) is list for cell in first.values()):
        # KServe's callers wrap each value in a list.
        return ParsedJson(None, [row for columns in instances for row in _as_objects(columns, limits)])
    return ParsedJson(None, instances)


def as_predictions(outcome: Outcome) -> RawResponse:
    reply: dict[str, Any] = {"predictions": per_row(outcome.predictions)}
    if outcome.warnings:
        reply["warnings"] = outcome.warnings
    return RawResponse(200, outcome_headers(outcome), dumps(reply))


def _named_tensors(tensors: dict[str, Any], limits: Limits) -> ParsedJson:
    if not tensors:
        raise NoTable
    return from_columns({name: _column(cells) for name, cells in tensors.items()}, limits)


def _column(cells: Any) -> list[Any]:
    """A value, a list, or a list of lists of one."""
    if type(cells) is not list:
        return [cells]
    return [cell[0] if type(cell) is list and len(cell) == 1 else cell for cell in cells]


def _as_objects(columns: Any, limits: Limits) -> list[Any]:
    if type(columns) is not dict:
        raise InvalidInput("The first row is an object, so every row must be one.", code="invalid_row")
    return [dict(zip(columns, row, strict=True)) for row in _named_tensors(columns, limits).rows]
