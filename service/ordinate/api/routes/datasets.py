"""Tables that are uploaded once and trained on many times."""

from typing import Literal

from fastapi import APIRouter, Response

from ordinate.errors import Conflict, NotFound, StorageFull, TooLarge
from ordinate.http.accept import preferred
from ordinate.http.body import parse_body
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import NoTable, fields_of
from ordinate.http.openapi import BINARY, takes
from ordinate.http.parameters import DatasetId, Paging
from ordinate.http.rendering import ARROW_FILE, ARROW_STREAM, CSV
from ordinate.operations import datasets
from ordinate.schemas.common import Page
from ordinate.schemas.requests import Search, UploadBody, UploadRequest
from ordinate.schemas.tables import Dataset

router = APIRouter(tags=["datasets"])

_FORMS: dict[str, Literal["csv", "arrow_stream", "arrow_file"]] = {
    CSV: "csv",
    ARROW_STREAM: "arrow_stream",
    ARROW_FILE: "arrow_file",
}


@router.post(
    "/datasets",
    status_code=201,
    responses=documented(TooLarge, StorageFull),
    openapi_extra=takes(UploadRequest, UploadBody, file=True),
)
async def upload_dataset(call: ThisCall, response: Response) -> Dataset:
    """Store a table and get its profile. The same content is stored once."""
    call.caller.require("admin")
    body = await parse_body(call)
    if body.table is None:
        raise NoTable
    request = fields_of(UploadRequest, call.scope["query_string"], body)
    dataset = await datasets.upload(call, body.table, request, name=request.name or body.filename)
    response.headers["Location"] = call.url(f"/datasets/{dataset.id}")
    return dataset


@router.get("/datasets")
async def list_datasets(call: ThisCall, window: Paging, search: Search = "") -> Page[Dataset]:
    """List the stored tables."""
    return await datasets.list_page(call, window, search)


@router.get("/datasets/{id}", responses=documented(NotFound))
async def get_dataset(id: DatasetId, call: ThisCall) -> Dataset:
    """Get a stored table's profile."""
    return await datasets.get(call, id)


@router.get(
    "/datasets/{id}/rows",
    response_class=Response,
    responses={200: {"content": {kind: {"schema": BINARY} for kind in _FORMS}}, **documented(NotFound)},
)
async def download_dataset(id: DatasetId, call: ThisCall) -> Response:
    """Download a stored table as it was read: CSV, or Arrow if `Accept` asks for it."""
    media_type = preferred(call.headers.get(b"accept", b""), *_FORMS)
    rows = await datasets.download(call, id, _FORMS[media_type])
    disposition = f'attachment; filename="{id}.{"csv" if media_type == CSV else "arrow"}"'
    return Response(rows, media_type=media_type, headers={"Content-Disposition": disposition})


@router.delete("/datasets/{id}", status_code=204, responses=documented(NotFound, Conflict))
async def delete_dataset(id: DatasetId, call: ThisCall) -> None:
    """Delete a stored table that no version uses."""
    await datasets.delete(call, id)
