"""Tables that are uploaded once and trained on many times."""

from fastapi import APIRouter, Response

from ordinate.errors import Conflict, NotFound, StorageFull, TooLarge
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import read_table_and
from ordinate.http.openapi import takes
from ordinate.http.parameters import DatasetId, Paging
from ordinate.operations import datasets
from ordinate.schemas.common import Page
from ordinate.schemas.tables import Dataset, ReadOptions, TableBody

router = APIRouter(tags=["datasets"])


@router.post(
    "/datasets",
    status_code=201,
    responses=documented(TooLarge, StorageFull),
    openapi_extra=takes(ReadOptions, TableBody, file=True),
)
async def upload_dataset(call: ThisCall, response: Response) -> Dataset:
    """Store a table and get its profile. The same content is stored once."""
    call.caller.require("admin")
    dataset = await datasets.upload(call, *await read_table_and(call, ReadOptions))
    response.headers["Location"] = call.url(f"/datasets/{dataset.id}")
    return dataset


@router.get("/datasets")
async def list_datasets(call: ThisCall, window: Paging) -> Page[Dataset]:
    """List the stored tables."""
    return await datasets.list_page(call, window)


@router.get("/datasets/{id}", responses=documented(NotFound))
async def get_dataset(id: DatasetId, call: ThisCall) -> Dataset:
    """Get a stored table's profile."""
    return await datasets.get(call, id)


@router.delete("/datasets/{id}", status_code=204, responses=documented(NotFound, Conflict))
async def delete_dataset(id: DatasetId, call: ThisCall) -> None:
    """Delete a stored table that no version uses."""
    await datasets.delete(call, id)
