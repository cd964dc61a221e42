"""How a version does on new data: a file, and its traffic."""

from fastapi import APIRouter, Response

from ordinate.api.routes.monitoring import Hours
from ordinate.console import curl
from ordinate.console.forms import read_options, read_upload
from ordinate.console.pages import go_to, page
from ordinate.console.routes.predictions import file_options
from ordinate.console.routes.versions import PREFIX, ThisVersion, ref_of
from ordinate.http.call import ThisCall
from ordinate.http.fields import validated
from ordinate.http.rendering import CSV
from ordinate.operations import monitoring, predictions
from ordinate.registry.paging import PageRequest
from ordinate.schemas.monitoring import EvaluateRequest

router = APIRouter(prefix=PREFIX, include_in_schema=False)

_RECENT_EVALUATIONS = PageRequest(10)


@router.get("/score")
async def show_scoring(version: ThisVersion, call: ThisCall) -> Response:
    ref = ref_of(version)
    evaluations = (await monitoring.list_evaluations(call, ref, _RECENT_EVALUATIONS)).items
    options = file_options((await predictions.find(call, ref)).model)
    commands = {
        "Predict for a file": curl.with_file(call, f"/models/{ref}/predict", f"-H 'Accept: {CSV}'", **options)
    }
    if call.caller.may("admin"):
        commands["Check against true values"] = curl.with_file(call, f"/models/{ref}/evaluate")
    return await page(call, "score", version=version, evaluations=evaluations, commands=commands)


@router.post("/score")
async def score_file(version: ThisVersion, call: ThisCall) -> Response:
    call.caller.require("admin", version.model)
    upload = await read_upload(call)
    request = validated(EvaluateRequest, read_options(upload.form).model_dump(exclude_unset=True))
    await monitoring.evaluate(call, ref_of(version), upload.required_table(), request)
    return go_to(call, call.path)


@router.get("/drift")
async def show_drift(
    version: ThisVersion, call: ThisCall, hours: Hours = monitoring.DEFAULT_HOURS
) -> Response:
    ref = ref_of(version)
    commands = {"Get the drift": curl.command(call, f"/models/{ref}/drift", hours=hours)}
    drift = await monitoring.drift(call, ref, hours)
    return await page(call, "drift", version=version, drift=drift, commands=commands)
