"""Predictions."""

from collections.abc import Awaitable
from typing import Any

from fastapi import APIRouter

from ordinate.errors import Conflict, InvalidInput, NotFound, TooLarge
from ordinate.http.body import parse_body
from ordinate.http.call import Call, RawResponse, fast_path
from ordinate.http.errors import documented
from ordinate.http.fields import NoTable, fields_of, shared_fields_of
from ordinate.http.openapi import BINARY, takes
from ordinate.http.rendering import ARROW_STREAM, CSV, as_json, renderer_for
from ordinate.operations import predictions
from ordinate.schemas.predictions import (
    ModelPredictBody,
    ModelPredictRequest,
    PredictBody,
    Prediction,
    PredictRequest,
)

router = APIRouter(tags=["predict"])

_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "model": Prediction,
        "content": {CSV: {"schema": {"type": "string"}}, ARROW_STREAM: {"schema": BINARY}},
    },
    **documented(NotFound, Conflict, TooLarge),
}


@router.post(
    "/models/{ref}/predict",
    name="predict",
    responses=_RESPONSES,
    openapi_extra=takes(PredictRequest, PredictBody, file=True),
)
@fast_path
def predict_by_path(call: Call) -> Awaitable[RawResponse]:
    """Predict for the rows of a table.

    Columns are matched by name, and extra ones are ignored. `Accept` may ask for CSV or Arrow.
    """
    return _answer(call, PredictRequest)


@router.post(
    "/predict", responses=_RESPONSES, openapi_extra=takes(ModelPredictRequest, ModelPredictBody, file=True)
)
@fast_path
def predict_by_field(call: Call) -> Awaitable[RawResponse]:
    """Predict with the version that the field `model` names."""
    return _answer(call, ModelPredictRequest)


async def _answer(call: Call, schema: type[PredictRequest]) -> RawResponse:
    ref, query = call.params.get("ref"), call.scope["query_string"]
    call.caller.require("predict", ref)
    body = await parse_body(call)
    if body.table is None:
        raise NoTable
    request = fields_of(schema, query, body) if body.fields or body.form else shared_fields_of(schema, query)
    served = call.services.cache.by_ref.get(ref) if ref else None
    if served is None:
        served = await predictions.find(call, ref or _named_model(request))
    render = renderer_for(call.headers.get(b"accept", b""))
    return await predictions.predict(
        call, served, body.table, request, render, as_table=render is not as_json
    )


def _named_model(request: PredictRequest) -> str:
    ref: str | None = getattr(request, "model", None)
    if ref is None:
        raise InvalidInput("Name a version in `model`, as in /predict?model=sales.", code="no_model")
    return ref
