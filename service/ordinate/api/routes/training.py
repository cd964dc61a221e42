"""Making versions: by training, or from an exported one."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Response

from ordinate.errors import Busy, Conflict, InvalidInput, NotFound, StorageFull, TooLarge
from ordinate.http.body import parse_body
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import fields_of
from ordinate.http.openapi import BINARY, takes
from ordinate.http.parameters import Name, Number, Ref
from ordinate.operations import training, transfer
from ordinate.schemas.requests import ImportRequest, TrainBody, WaitingTrainRequest
from ordinate.schemas.versions import Version

router = APIRouter(tags=["train"])

_FILE = "application/octet-stream"
IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="A repeat with the same key rejoins the first request.")
]


@router.post(
    "/models/{name}/train",
    status_code=201,
    responses={
        202: {"model": Version, "description": "Still in training; poll `Location`."},
        **documented(NotFound, Conflict, TooLarge, Busy, StorageFull),
    },
    openapi_extra=takes(WaitingTrainRequest, TrainBody, file=True),
)
async def train(
    name: Name, call: ThisCall, response: Response, idempotency_key: IdempotencyKey = None
) -> Version:
    """Train the next version of a model.

    With a file, give the other fields in the query or the form. Hanging up never cancels.
    """
    call.caller.require("admin", name)
    body = await parse_body(call, field_names=WaitingTrainRequest.model_fields.keys())
    request = fields_of(WaitingTrainRequest, call.scope["query_string"], body)
    accepted = await training.submit(call, name, request, body.table, idempotency_key, filename=body.filename)
    del body
    call.release_body()
    version = await training.follow(call, accepted, request.wait)
    version.raise_if_failed()
    response.status_code = 201 if version.status == "ready" else 202
    response.headers["Location"] = call.url(f"/models/{name}/versions/{version.version}")
    return version


@router.post("/models/{name}/versions/{version}/cancel", responses=documented(NotFound, Conflict))
async def cancel(name: Name, version: Number, call: ThisCall) -> Version:
    """Stop a training that is queued or running."""
    return await training.cancel(call, name, version)


@router.get(
    "/models/{ref}/export",
    response_class=Response,
    responses={200: {"content": {_FILE: {"schema": BINARY}}}, **documented(NotFound, Conflict)},
)
async def export_model(ref: Ref, call: ThisCall) -> Response:
    """Download the stored model, to import it on another server."""
    version, blob = await transfer.export(call, ref)
    disposition = f'attachment; filename="{version.model}-{version.number}.safetensors"'
    headers = {"Content-Disposition": disposition, "Ordinate-Version": str(version.number)}
    return Response(blob, media_type=_FILE, headers=headers)


@router.post(
    "/models/{name}/import",
    status_code=201,
    responses=documented(TooLarge, StorageFull),
    openapi_extra=takes(ImportRequest, None, file=True),
)
async def import_model(name: Name, call: ThisCall) -> Version:
    """Add an exported model as the next version."""
    call.caller.require("admin", name)
    body = await parse_body(call, as_file=True)
    request = fields_of(ImportRequest, call.scope["query_string"], body)
    if not isinstance(body.table, bytes | Path):
        raise InvalidInput(
            "Send a model's exported file.", code="invalid_model", advice="GET /models/{ref}/export gives it."
        )
    return await transfer.import_model(call, name, body.table, request)
