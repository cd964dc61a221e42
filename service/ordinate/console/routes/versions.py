"""One version: its progress, then what it learned; and what is done to it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from ordinate.console import curl
from ordinate.console.pages import confirmation, go_to, page
from ordinate.console.training_form import changed_fields
from ordinate.http.call import ThisCall
from ordinate.http.parameters import Name, Number
from ordinate.names import LIVE
from ordinate.operations import models, reports, training
from ordinate.plots import DEFAULT_DEPTH, MAX_DEPTH
from ordinate.schemas.versions import Version

PREFIX = "/console/models/{name}/versions/{number}"
router = APIRouter(prefix=PREFIX, include_in_schema=False)


async def _this_version(name: Name, number: Number, call: ThisCall) -> Version:
    return await training.wait(call, name, number, 0)


ThisVersion = Annotated[Version, Depends(_this_version)]


def ref_of(version: Version) -> str:
    return f"{version.model}@{version.version}"


@router.get("")
async def show_version(version: ThisVersion, call: ThisCall) -> Response:
    request = changed_fields(version.request or {})
    if version.status != "ready":
        return await page(call, "training", version=version, request=request)
    ref = ref_of(version)
    example = (await reports.schema(call, ref)).example
    served_as = version.model if LIVE in version.aliases else ref
    commands = {
        "Predict": curl.with_json(call, f"/models/{served_as}/predict", example),
        "Get the scores": curl.command(call, f"/models/{ref}/metrics"),
    }
    summary = await reports.summary(call, ref)
    depths = {"default_depth": DEFAULT_DEPTH, "max_depth": MAX_DEPTH}
    return await page(
        call, "overview", version=version, request=request, summary=summary, commands=commands, **depths
    )


@router.post("/cancel")
async def cancel_version(name: Name, number: Number, call: ThisCall) -> Response:
    await training.cancel(call, name, number)
    return go_to(call, PREFIX.format(name=name, number=number))


@router.get("/delete")
async def confirm_version_deletion(version: ThisVersion, call: ThisCall) -> Response:
    question = f"Delete version {version.version} of {version.model} for good?"
    return await confirmation(call, question, "Delete the version", back=f"/console/models/{version.model}")


@router.post("/delete")
async def remove_version(name: Name, number: Number, call: ThisCall) -> Response:
    await models.delete_version(call, name, number)
    return go_to(call, f"/console/models/{name}")
