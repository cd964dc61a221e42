"""The list of models, and what is done to a model as a whole."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ordinate.console import curl
from ordinate.console.pages import go_to, page
from ordinate.http.call import ThisCall
from ordinate.http.parameters import Name, Paging
from ordinate.names import LIVE
from ordinate.operations import aliases, models, reports, training
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import MAX_VERSION

router = APIRouter()

_RECENT_MOVES = PageRequest(20)
Compared = Annotated[int, Query(ge=1, le=MAX_VERSION)]


@router.get("/")
async def home(call: ThisCall, window: Paging) -> Response:
    listed = await models.list_page(call, window)
    live = {metrics.model: metrics for metrics in (await reports.live_metrics(call)).items}
    return await page(call, "home", models=listed, live=live)


@router.get("/console")
@router.get("/console/")
async def lead_home(call: ThisCall) -> Response:
    return go_to(call, "/")


@router.get("/console/models/{name}")
async def show_versions(name: Name, call: ThisCall, window: Paging) -> Response:
    model = await models.get(call, name)
    promotion = {"version": model.latest_version or 1}
    commands = {
        "Make a version live": curl.with_json(call, f"/models/{name}/aliases/{LIVE}", promotion, "-X PUT"),
        "Roll back": curl.command(call, f"/models/{name}/rollback", "-X POST"),
    }
    return await page(
        call,
        "versions",
        model=model,
        versions=await models.list_versions(call, name, window),
        moves=(await aliases.history(call, name, _RECENT_MOVES)).items,
        commands=commands,
    )


@router.get("/console/models/{name}/compare")
async def compare_versions(name: Name, a: Compared, b: Compared, call: ThisCall) -> Response:
    for number in (a, b):
        await reports.metrics(call, f"{name}@{number}")  # Refuses one that is not ready.
    pair = [await training.wait(call, name, number, 0) for number in (a, b)]
    return await page(call, "compare", model=await models.get(call, name), pair=pair)


@router.post("/console/models/{name}/rollback")
async def roll_back(name: Name, call: ThisCall) -> Response:
    await aliases.rollback(call, name, None)
    return go_to(call, f"/console/models/{name}")


@router.post("/console/models/{name}/delete")
async def remove_model(name: Name, call: ThisCall) -> Response:
    await models.delete(call, name, force=True)
    return go_to(call, "/")
