"""Moving and removing aliases. A move is asked about first, and refused if the alias has moved since."""

from fastapi import APIRouter, Response

from ordinate.console.forms import read_form
from ordinate.console.pages import confirmation, go_to
from ordinate.errors import Conflict
from ordinate.http.call import Call, ThisCall
from ordinate.http.fields import validated
from ordinate.http.parameters import Alias, Name, Number
from ordinate.names import LIVE
from ordinate.operations import aliases, models, training
from ordinate.schemas.versions import Rollback

router = APIRouter(prefix="/console/models/{name}", include_in_schema=False)


@router.get("/versions/{number}/promote")
async def confirm_promotion(name: Name, number: Number, call: ThisCall) -> Response:
    return await _confirm_move(call, name, number, f"Make version {number} of {name} live?", "Make live")


@router.post("/versions/{number}/promote")
async def promote_version(name: Name, number: Number, call: ThisCall) -> Response:
    move = await _read_move(call, name)
    await aliases.put(call, name, LIVE, number, move.reason, expected=move.expected)
    return go_to(call, f"/console/models/{name}")


@router.get("/rollback")
async def confirm_rollback(name: Name, call: ThisCall) -> Response:
    number = await aliases.rollback_version(call, name)
    if number is None:
        raise Conflict(f"No earlier live version of {name} remains.", code="nothing_to_roll_back")
    question = f"Roll {name} back to version {number}?"
    return await _confirm_move(call, name, number, question, f"Roll back to version {number}")


@router.post("/rollback")
async def roll_back(name: Name, call: ThisCall) -> Response:
    move = await _read_move(call, name)
    await aliases.rollback(call, name, move.reason, expected=move.expected)
    return go_to(call, f"/console/models/{name}")


@router.get("/aliases/{alias}/delete")
async def confirm_alias_removal(name: Name, alias: Alias, call: ThisCall) -> Response:
    ref = name if alias == LIVE else f"{name}@{alias}"
    return await confirmation(
        call,
        f"Remove the alias {alias} from {name}?",
        "Remove the alias",
        back=f"/console/models/{name}",
        effects=[f"Callers of {ref} will get errors. The version itself is kept."],
    )


@router.post("/aliases/{alias}/delete")
async def remove_alias(name: Name, alias: Alias, call: ThisCall) -> Response:
    await aliases.remove(call, name, alias)
    return go_to(call, f"/console/models/{name}")


async def _confirm_move(call: Call, name: str, number: int, question: str, label: str) -> Response:
    live = (await models.get(call, name)).aliases.get(LIVE, 0)
    instead = f", in place of version {live}" if live else ""
    effects = [f"Callers of {name} will get version {number} at once{instead}."]
    promotion = (await training.wait(call, name, number, 0)).promotion
    if promotion and not promotion.promoted:
        effects.append(f"It did not go live when it was trained. {promotion.reason}")
    return await confirmation(
        call,
        question,
        label,
        back=f"/console/models/{name}",
        effects=effects,
        dangers=await aliases.effects_of_going_live(call, name, number),
        expected=live,
    )


async def _read_move(call: Call, name: str) -> Rollback:
    call.caller.require("admin", name)
    form = await read_form(call)
    # A form that does not say what it saw is taken to have seen nothing live.
    return validated(Rollback, {"reason": form.get("reason"), "expected": form.get("expected", 0)})
