"""MLflow's scoring protocol. Its client adds `/invocations` to a prefix, which here names the version."""

from pathlib import Path

from fastapi import APIRouter

from ordinate.api.protocols.common import Signature, find_model, predict_request, read_message, run_decoder
from ordinate.api.protocols.errors import error_responses
from ordinate.api.protocols.instances import as_predictions, only_field, read_instances
from ordinate.api.protocols.schemas import (
    Invocation,
    InvocationError,
    ModelReadiness,
    Predictions,
    SplitFrame,
)
from ordinate.api.protocols.v2 import v2_model_ready
from ordinate.http.call import Call, RawResponse, ThisCall, fast_path
from ordinate.http.fields import NoTable
from ordinate.http.openapi import takes
from ordinate.http.upload import read_body
from ordinate.operations import predictions
from ordinate.schemas.predictions import PredictRequest
from ordinate.settings import Limits
from ordinate.tables.json_shapes import from_rows
from ordinate.tables.source import ParsedJson, looks_like_json

router = APIRouter(tags=["mlflow"], responses=error_responses(InvocationError))


@router.get("/models/{ref}/ping")
async def mlflow_ping(call: ThisCall) -> ModelReadiness:
    """MLflow: check that a version can predict."""
    return await v2_model_ready(call)


@router.post("/models/{ref}/invocations", response_model=Predictions, openapi_extra=takes(None, Invocation))
@fast_path
async def mlflow_invoke(call: Call) -> RawResponse:
    """MLflow: predict for a data frame or a tensor.

    The body may also be a CSV or Parquet file.
    """
    loaded, body = await find_model(call), await read_body(call)
    if not body:
        raise NoTable
    if isinstance(body, Path) or not looks_like_json(body):
        return await predictions.predict(call, loaded, body, predict_request(None), as_predictions)
    table, request = await run_decoder(_decode, loaded, call.services.settings, body)
    return await predictions.predict(call, loaded, table, request, as_predictions)


def _decode(signature: Signature, limits: Limits, body: bytes) -> tuple[ParsedJson, PredictRequest]:
    message = read_message(body, Invocation)
    rows = only_field(message, "dataframe_split", "dataframe_records", "instances", "inputs")
    if not isinstance(rows, SplitFrame):
        table = read_instances(signature, rows, limits)
    elif _has_names(signature, rows):
        table = from_rows(rows.columns, rows.data)
    else:
        table = read_instances(signature, rows.data, limits)
    return table, predict_request(message.params)


def _has_names(signature: Signature, frame: SplitFrame) -> bool:
    """A frame that was made from an array numbers its columns, as a model trained on one does too."""
    columns = frame.columns or []
    is_numbered = columns == list(range(len(columns)))
    return not is_numbered or set(signature.features) <= set(map(str, columns))
