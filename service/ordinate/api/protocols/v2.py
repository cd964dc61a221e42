"""The Open Inference Protocol (V2) over REST, with its extension for binary tensors."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from fastapi import APIRouter

from ordinate.api.protocols.common import Signature, find_model, predict_request, read_message, run_decoder
from ordinate.api.protocols.errors import error_responses
from ordinate.api.protocols.schemas import (
    InferError,
    InferReply,
    InferRequest,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
    TensorMetadata,
)
from ordinate.api.protocols.tensors import read_tensors
from ordinate.api.routes.health import ready
from ordinate.errors import InvalidInput
from ordinate.http.call import Call, RawResponse, ThisCall, fast_path
from ordinate.http.openapi import takes
from ordinate.http.rendering import dumps, outcome_headers
from ordinate.http.upload import read_bytes
from ordinate.operations import predictions
from ordinate.serving.inputs import RequestRows
from ordinate.serving.predict import Outcome
from ordinate.settings import Limits
from ordinate.version import __version__

router = APIRouter(tags=["open inference"], responses=error_responses(InferError))

_MODEL, _VERSION = "/v2/models/{ref}", "/v2/models/{name}/versions/{version}"
_OUTPUT = "predict"
_JSON_LENGTH = b"inference-header-content-length"
_BINARY = (b"content-type", b"application/octet-stream")
_INFER: dict[str, Any] = {"response_model": InferReply, "openapi_extra": takes(None, InferRequest)}


@router.get("/v2")
async def v2_server() -> ServerMetadata:
    """V2: describe the server."""
    return ServerMetadata(name="ordinate", version=__version__, extensions=["binary_tensor_data"])


@router.get("/v2/health/live", tags=["health"])
async def v2_live(call: ThisCall) -> ServerHealth:
    """V2: check that the process is up."""
    return ServerHealth(live=True, ready=not call.services.stopping)


@router.get("/v2/health/ready", tags=["health"])
async def v2_ready(call: ThisCall) -> ServerHealth:
    """V2: check that the process can serve predictions."""
    await ready(call)
    return await v2_live(call)


@router.get(_MODEL)
@router.get(_VERSION, name="v2_version")
async def v2_model(call: ThisCall) -> ModelMetadata:
    """V2: list a version's inputs and outputs."""
    loaded = await find_model(call)
    return ModelMetadata(
        name=loaded.version.model,
        platform=f"ordinate_{loaded.model.card.algorithm}",
        versions=[str(loaded.version.number)],
        inputs=[
            TensorMetadata(
                name=feature.name, datatype="FP64" if feature.type == "number" else "BYTES", shape=[-1]
            )
            for feature in loaded.model.features
        ],
        outputs=[TensorMetadata(name=_OUTPUT, datatype="FP64", shape=[-1, len(loaded.model.targets)])],
    )


@router.get(f"{_MODEL}/ready")
@router.get(f"{_VERSION}/ready", name="v2_version_ready")
async def v2_model_ready(call: ThisCall) -> ModelReadiness:
    """V2: check that a version can predict."""
    return ModelReadiness(name=(await find_model(call)).version.model, ready=True)


@router.post(f"{_MODEL}/infer", **_INFER)
@router.post(f"{_VERSION}/infer", name="v2_version_infer", **_INFER)
@fast_path
async def v2_infer(call: Call) -> RawResponse:
    """V2: predict for one tensor per column, or for one matrix.

    Binary tensors follow the JSON, whose length is in `Inference-Header-Content-Length`.
    """
    loaded, limits = await find_model(call), call.services.settings
    body = await read_bytes(call, limits.max_json_bytes)
    length = _json_length(call, body)
    table, request = await run_decoder(partial(_decode, length), loaded, limits, body, length)
    options = predict_request(request.parameters)
    return await predictions.predict(call, loaded, table, options, partial(_render, request))


def _decode(
    json_length: int, signature: Signature, limits: Limits, body: bytes
) -> tuple[RequestRows, InferRequest]:
    request = read_message(body[:json_length], InferRequest)
    if request.parameters and request.parameters.record_by:
        # The source matrix has no place for the ids.
        signature = signature._replace(takes_numbers=False)
    table = read_tensors(signature, request.inputs, memoryview(body)[json_length:], limits)
    request.inputs.clear()
    return table, request


def _json_length(call: Call, body: bytes) -> int:
    with suppress(ValueError):
        if 0 < (length := int(call.headers.get(_JSON_LENGTH, len(body)))) <= len(body):
            return length
    raise InvalidInput("Inference-Header-Content-Length is the length of the JSON that opens the body.")


def _render(request: InferRequest, outcome: Outcome) -> RawResponse:
    version, values = outcome.served.version, outcome.predictions.ravel()
    outputs, binary = [], []
    for name, is_binary in _requested_outputs(request):
        output: dict[str, Any] = {"name": name, "datatype": "FP64", "shape": outcome.predictions.shape}
        if is_binary:
            output["parameters"] = {"binary_data_size": values.nbytes}
            binary.append(np.asarray(values, "<f8").tobytes())
        else:
            output["data"] = values
        outputs.append(output)
    reply: dict[str, Any] = {"model_name": version.model, "model_version": str(version.number)}
    if request.id is not None:
        reply["id"] = request.id
    if outcome.warnings:
        # The protocol allows no list among the parameters.
        reply["parameters"] = {"warnings": dumps(outcome.warnings).decode()}
    text = dumps(reply | {"outputs": outputs})
    if not binary:
        return RawResponse(200, outcome_headers(outcome), text)
    headers = [*outcome_headers(outcome, _BINARY), (_JSON_LENGTH, b"%d" % len(text))]
    return RawResponse(200, headers, b"".join([text, *binary]))


def _requested_outputs(request: InferRequest) -> list[tuple[str, bool]]:
    """The name of each output, and whether it goes as bytes."""
    by_default = bool(request.parameters and request.parameters.binary_data_output)
    if not request.outputs:
        return [(_OUTPUT, by_default)]
    asked = [(output.name, output.parameters and output.parameters.binary_data) for output in request.outputs]
    return [(name, by_default if choice is None else bool(choice)) for name, choice in asked]
