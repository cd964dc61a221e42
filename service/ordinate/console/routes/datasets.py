"""From a file to a training: upload, look at the columns, choose, submit."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from ordinate.console import curl
from ordinate.console.forms import Form, controls, read_form, read_options, read_upload, train_request
from ordinate.console.pages import go_to, page
from ordinate.errors import InvalidInput, NotFound
from ordinate.http.body import query_pairs
from ordinate.http.call import Call, ThisCall
from ordinate.http.openapi import OWN_QUERY
from ordinate.http.parameters import DatasetId, Paging
from ordinate.names import NAME_PATTERN, is_name, model_name_for
from ordinate.operations import datasets, models, training
from ordinate.registry.paging import PageRequest
from ordinate.schemas.params import PARAMS
from ordinate.schemas.requests import TrainRequest

router = APIRouter(prefix="/console/datasets")


@router.get("")
async def list_tables(call: ThisCall, window: Paging) -> Response:
    return await page(call, "datasets", datasets=await datasets.list_page(call, window))


@router.post("")
async def upload_table(call: ThisCall) -> Response:
    """The form's answers go along in the query, to fill it in again for another reading."""
    call.caller.require("admin")
    table, form = await read_upload(call)
    dataset = await datasets.upload(call, table, read_options(form))
    return go_to(call, f"/console/datasets/{dataset.id}?{urlencode(form.multi_items())}")


@router.get("/{id}", openapi_extra={OWN_QUERY: True})
async def show_table(id: DatasetId, call: ThisCall) -> Response:
    given = Form(query_pairs(call.scope["query_string"]))
    return await page(
        call,
        "dataset",
        dataset=await datasets.get(call, id),
        given=given,
        name=given.get("model") or model_name_for(given.get("file_name", "")) or "",
        earlier_targets=await _earlier_targets(call, given.get("model", "")),
        name_pattern=NAME_PATTERN.replace("_-", r"_\-"),
        options=controls(TrainRequest),
        params={algorithm: controls(schema) for algorithm, schema in PARAMS.items()},
    )


@router.post("/{id}/train")
async def train_on_table(id: DatasetId, call: ThisCall) -> Response:
    name, request = await _read_training(call, id)
    number = (await training.submit(call, name, request, None)).version
    return go_to(call, f"/console/models/{name}/versions/{number}")


@router.post("/{id}/curl")
async def show_training_command(id: DatasetId, call: ThisCall) -> Response:
    name, request = await _read_training(call, id)
    body = request.model_dump(mode="json", exclude_unset=True)
    return await page(call, "command", command=curl.with_json(call, f"/models/{name}/train", body))


@router.post("/{id}/delete")
async def delete_table(id: DatasetId, call: ThisCall) -> Response:
    await datasets.delete(call, id)
    return go_to(call, "/console/datasets")


async def _read_training(call: Call, dataset_id: str) -> tuple[str, TrainRequest]:
    call.caller.require("admin")
    form = await read_form(call)
    name = form.get("model", "")
    if not is_name(name):
        raise InvalidInput("A model's name is a letter, then up to 62 letters, digits, - or _.")
    return name, train_request(form, dataset_id)


async def _earlier_targets(call: Call, name: str) -> list[str]:
    """What the model's newest version predicts, so that training again starts from the same choice."""
    if not is_name(name):
        return []
    try:
        newest = (await models.list_versions(call, name, PageRequest(1))).items
    except NotFound:
        return []
    return newest[0].targets if newest else []
