"""The list of models, and the pages of a model as a whole."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ordinate.console import curl
from ordinate.console.forms import Form, reading_answers
from ordinate.console.pages import confirmation, go_to, page
from ordinate.http.call import ThisCall
from ordinate.http.parameters import Name, Paging
from ordinate.names import LIVE
from ordinate.operations import aliases, models, reports, training
from ordinate.registry.paging import PageRequest
from ordinate.schemas.common import MAX_VERSION
from ordinate.schemas.requests import Search

router = APIRouter(include_in_schema=False)

_RECENT_MOVES = PageRequest(20)
Compared = Annotated[int, Query(ge=1, le=MAX_VERSION)]


@router.get("/")
async def home(call: ThisCall, paging: Paging, search: Search = "") -> Response:
    return await page(
        call,
        "home",
        models=await models.list_page(call, paging, search),
        live={metrics.model: metrics for metrics in (await reports.live_metrics(call)).items},
        trainings=await training.activity(call),
        search=search,
    )


@router.get("/console")
@router.get("/console/")
async def redirect_home(call: ThisCall) -> Response:
    return go_to(call, "/")


@router.get("/console/models/{name}")
async def show_versions(name: Name, call: ThisCall, paging: Paging) -> Response:
    model = await models.get(call, name)
    live = model.aliases.get(LIVE)
    like = live or model.latest_version
    request = (await training.wait(call, name, like, 0)).request if like else None
    # Where one file ended says nothing of the next.
    reading = Form(list(reading_answers((request or {}) | {"last_line": None})))
    promotion = {"version": model.latest_version or 1}
    commands = {
        "Make a version live": curl.with_json(call, f"/models/{name}/aliases/{LIVE}", promotion, "-X PUT"),
        "Roll back": curl.with_json(call, f"/models/{name}/rollback", {"expected": live}),
    }
    return await page(
        call,
        "versions",
        model=model,
        versions=await models.list_versions(call, name, paging),
        moves=await aliases.history(call, name, _RECENT_MOVES),
        rollback_version=await aliases.rollback_version(call, name),
        like=like,
        reading=reading,
        commands=commands,
    )


@router.get("/console/models/{name}/history")
async def show_history(name: Name, call: ThisCall, paging: Paging) -> Response:
    return await page(call, "history", name=name, moves=await aliases.history(call, name, paging))


@router.get("/console/models/{name}/compare")
async def compare_versions(name: Name, a: Compared, b: Compared, call: ThisCall) -> Response:
    for number in (a, b):
        await reports.metrics(call, f"{name}@{number}")  # Refuses one that is not ready.
    pair = [await training.wait(call, name, number, 0) for number in (a, b)]
    return await page(call, "compare", model=await models.get(call, name), pair=pair)


@router.get("/console/models/{name}/delete")
async def confirm_model_deletion(name: Name, call: ThisCall) -> Response:
    await models.get(call, name)
    question = f"Delete {name} and all its versions for good?"
    effects = ["Its callers will get errors."]
    return await confirmation(
        call, question, "Delete the model", back=f"/console/models/{name}", effects=effects
    )


@router.post("/console/models/{name}/delete")
async def remove_model(name: Name, call: ThisCall) -> Response:
    await models.delete(call, name, force=True)
    return go_to(call, "/")
