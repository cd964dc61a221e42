"""KServe's V1 protocol, which is also TensorFlow Serving's row format."""

from typing import Any

from fastapi import APIRouter

from ordinate.api.protocols.common import Signature, find_model, predict_request, read_message, run_decoder
from ordinate.api.protocols.errors import error_responses
from ordinate.api.protocols.instances import as_predictions, only_field, read_instances
from ordinate.api.protocols.schemas import InferError, ModelNames, ModelReadiness, Predictions, V1Request
from ordinate.api.protocols.v2 import v2_model_ready
from ordinate.http.call import Call, RawResponse, ThisCall, fast_path
from ordinate.http.openapi import takes
from ordinate.http.upload import read_bytes
from ordinate.names import LIVE
from ordinate.operations import predictions
from ordinate.schemas.predictions import PredictRequest
from ordinate.settings import Limits
from ordinate.tables.source import ParsedJson

router = APIRouter(tags=["kserve"], responses=error_responses(InferError))

_PREDICT: dict[str, Any] = {"response_model": Predictions, "openapi_extra": takes(None, V1Request)}


@router.get("/v1/models")
async def v1_models(call: ThisCall) -> ModelNames:
    """V1: list the models that have a live version."""
    call.caller.require("predict")
    models = call.services.catalog.models
    return ModelNames(
        models=[name for name in sorted(models) if LIVE in models[name].aliases and call.caller.sees(name)]
    )


@router.get("/v1/models/{ref}")
async def v1_model_ready(call: ThisCall) -> ModelReadiness:
    """V1: check that a version can predict."""
    return await v2_model_ready(call)


@router.post("/v1/models/{ref}:predict", **_PREDICT)
@router.post("/v1/models/{name}/versions/{version}:predict", name="v1_version_predict", **_PREDICT)
@fast_path
async def v1_predict(call: Call) -> RawResponse:
    """V1: predict for `instances`."""
    loaded, limits = await find_model(call), call.services.settings
    body = await read_bytes(call, limits.max_json_bytes)
    table, request = await run_decoder(_decode, loaded, limits, body)
    return await predictions.predict(call, loaded, table, request, as_predictions)


def _decode(signature: Signature, limits: Limits, body: bytes) -> tuple[ParsedJson, PredictRequest]:
    message = read_message(body, V1Request)
    table = read_instances(signature, only_field(message, "instances", "inputs"), limits)
    return table, predict_request(message.parameters)
