"""From a file to a training: upload, look at the columns, choose, submit."""

from contextlib import suppress
from itertools import count
from typing import Any

from fastapi import APIRouter, Response

from ordinate.console import curl, training_form
from ordinate.console.errors import NameInUse
from ordinate.console.forms import Form, Upload, query_form, read_options, read_upload, reading_answers
from ordinate.console.pages import confirmation, go_to, page
from ordinate.console.training_form import controls
from ordinate.errors import InvalidInput, NotFound
from ordinate.formatting import quote
from ordinate.http.call import Call, ThisCall
from ordinate.http.parameters import DatasetId, Paging
from ordinate.names import is_name, model_name_for
from ordinate.operations import datasets, models, training
from ordinate.schemas.params import PARAMS
from ordinate.schemas.requests import Search, TrainRequest
from ordinate.schemas.tables import Dataset

router = APIRouter(prefix="/console", include_in_schema=False)


@router.get("/datasets")
async def list_tables(call: ThisCall, paging: Paging, search: Search = "") -> Response:
    return await page(
        call, "datasets", datasets=await datasets.list_page(call, paging, search), search=search
    )


@router.post("/datasets")
async def upload_table(call: ThisCall) -> Response:
    call.caller.require("admin")
    upload = await read_upload(call)
    dataset = await datasets.upload(
        call, upload.required_table(), read_options(upload.form), name=upload.filename
    )
    start = {field: upload.form[field] for field in ("existing", "like") if field in upload.form}
    return go_to(call, f"/console/datasets/{dataset.id}", **start)


@router.post("/first-lines")
async def show_first_lines(call: ThisCall) -> Response:
    upload = await read_upload(call)
    lines = await datasets.first_lines(call, upload.required_table(), read_options(upload.form))
    return await page(call, "first_lines", lines=lines)


@router.get("/datasets/{id}")
async def show_table(id: DatasetId, call: ThisCall) -> Response:
    """With `existing` and `like`, the form starts from the request of that model's version."""
    dataset, query = await datasets.get(call, id), query_form(call)
    name, number = query.get("existing", ""), query.get("like", "")
    if not is_name(name):
        return await _table_page(call, dataset, Form(model=await _free_name(call, dataset.name)))
    request: dict[str, Any] = {}
    if number.isdecimal():
        with suppress(NotFound):
            request = (await training.wait(call, name, int(number[:9]), 0)).request or {}
    answers = [("model", name), ("existing", name), *training_form.training_answers(request)]
    return await _table_page(call, dataset, Form(answers))


@router.post("/datasets/{id}/read")
async def read_table_again(id: DatasetId, call: ThisCall) -> Response:
    """The reply is the page itself, since a redirection could not carry all of the form's answers."""
    call.caller.require("admin")
    upload = await read_upload(call)
    dataset = await _read_as_asked(call, id, upload)
    response = await _table_page(call, dataset, upload.form)
    response.headers["Content-Location"] = call.url(f"/console/datasets/{dataset.id}")
    return response


@router.post("/datasets/{id}/train")
async def train_on_table(id: DatasetId, call: ThisCall) -> Response:
    call.caller.require("admin")
    upload = await read_upload(call)
    name = _model_name(upload.form)
    if upload.form.get("existing") != name and await _exists(call, name):
        raise NameInUse(name)
    number = (await training.submit(call, name, await _request(call, id, upload), None)).version
    return go_to(call, f"/console/models/{name}/versions/{number}")


@router.post("/datasets/{id}/curl")
async def show_training_command(id: DatasetId, call: ThisCall) -> Response:
    call.caller.require("admin")
    upload = await read_upload(call)
    path = f"/models/{_model_name(upload.form)}/train"
    body = (await _request(call, id, upload)).given_fields()
    return await page(call, "command", command=curl.with_json(call, path, body))


@router.get("/datasets/{id}/delete")
async def confirm_table_deletion(id: DatasetId, call: ThisCall) -> Response:
    dataset = await datasets.get(call, id)
    question = f"Delete {dataset.name or 'this table'} from the server?"
    return await confirmation(call, question, "Delete the table", back=f"/console/datasets/{id}")


@router.post("/datasets/{id}/delete")
async def delete_table(id: DatasetId, call: ThisCall) -> Response:
    await datasets.delete(call, id)
    return go_to(call, "/console/datasets")


async def _table_page(call: Call, dataset: Dataset, answers: Form) -> Response:
    reading = await datasets.reading(call, dataset.id)
    return await page(
        call,
        "dataset",
        dataset=dataset,
        reading=Form(list(reading_answers(reading.model_dump()))),
        given=answers,
        interactions=training_form.interactions(answers),
        per_column=training_form.per_column_rows(answers),
        unusable=training_form.unusable_columns(answers, dataset),
        allowed_names=sorted(call.caller.models or ()),
        options=controls(TrainRequest),
        params={algorithm: controls(schema) for algorithm, schema in PARAMS.items()},
    )


async def _request(call: Call, dataset_id: str, upload: Upload) -> TrainRequest:
    """The table that the page shows stays stored, since the form is sent there again after a refusal."""
    request = training_form.train_request(upload.form, dataset_id)
    dataset = await _read_as_asked(call, dataset_id, upload, replace=False)
    return request.model_copy(update={"dataset": dataset.id})


async def _read_as_asked(call: Call, dataset_id: str, upload: Upload, *, replace: bool = True) -> Dataset:
    """The table as the form's reading options give it, from the file if it was sent along."""
    asked, used = read_options(upload.form), await datasets.reading(call, dataset_id)
    if upload.table is not None:
        replaces = dataset_id if replace else None
        return await datasets.upload(call, upload.table, asked, name=upload.filename, replaces=replaces)
    changed = set(reading_answers(asked.model_dump())) ^ set(reading_answers(used.model_dump()))
    if not changed:
        return await datasets.get(call, dataset_id)
    if {field for field, _ in changed} == {"types"} and used.types.keys() <= asked.types.keys():
        return await datasets.retype(call, dataset_id, asked.types, replace=replace)
    raise InvalidInput("To read it in this way, choose the file again under “Read it differently”.")


def _model_name(form: Form) -> str:
    name = form.get("model", "").strip()
    if not is_name(name):
        raise InvalidInput(
            f"{quote(name)} cannot be a model's name. Start with a letter from A to Z, and go on with "
            "at most 62 letters, digits, - or _, as in sales-2024."
        )
    return name


async def _free_name(call: Call, file_name: str | None) -> str:
    """The file's name, with a number after it if a model has that name."""
    name = stem = model_name_for(file_name or "") or "model"
    for number in count(2):
        if not call.caller.sees(name) or not await _exists(call, name):
            break
        name = f"{stem[:56]}-{number}"
    return name


async def _exists(call: Call, name: str) -> bool:
    with suppress(NotFound):
        await models.get(call, name)
        return True
    return False
