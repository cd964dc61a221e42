"""How a model's recorded predictions turned out, and the true values that tell."""

from fastapi import APIRouter, Response

from ordinate.console import curl
from ordinate.console.forms import read_options, read_upload
from ordinate.console.pages import page
from ordinate.http.call import Call, ThisCall
from ordinate.http.fields import validated
from ordinate.http.parameters import Name
from ordinate.operations import actuals
from ordinate.schemas.monitoring import ActualsMatch, ActualsRequest, Every

router = APIRouter(prefix="/console/models/{name}/accuracy", include_in_schema=False)


@router.get("")
async def show_accuracy(name: Name, call: ThisCall, every: Every = actuals.DEFAULT_EVERY) -> Response:
    return await _accuracy_page(call, name, every, None)


@router.post("")
async def add_true_values(name: Name, call: ThisCall) -> Response:
    call.caller.require("admin", name)
    upload = await read_upload(call)
    reading = read_options(upload.form).model_dump(exclude_unset=True)
    request = validated(ActualsRequest, reading | {"id": upload.form.get("id", "")})
    match = await actuals.add(call, name, upload.required_table(), request)
    response = await _accuracy_page(call, name, actuals.DEFAULT_EVERY, match)
    response.headers["Content-Location"] = call.url(call.path)
    return response


async def _accuracy_page(call: Call, name: str, every: Every, match: ActualsMatch | None) -> Response:
    commands = {"Record predictions by id": curl.with_file(call, f"/models/{name}/predict", record_by="id")}
    if call.caller.may("admin"):
        commands["Send true values"] = curl.with_file(call, f"/models/{name}/actuals", id="id")
    accuracy = await actuals.accuracy(call, name, every=every)
    return await page(call, "accuracy", accuracy=accuracy, match=match, commands=commands)
