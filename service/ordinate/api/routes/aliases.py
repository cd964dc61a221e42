"""What is live, and what was."""

from fastapi import APIRouter

from ordinate.errors import Conflict, NotFound
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import read_fields
from ordinate.http.openapi import takes
from ordinate.http.parameters import Alias, Name, Paging
from ordinate.operations import aliases
from ordinate.schemas.common import Page
from ordinate.schemas.versions import AliasMove, AliasTarget, ModelInfo, Rollback

router = APIRouter(tags=["aliases"], responses=documented(NotFound))


@router.put(
    "/models/{name}/aliases/{alias}", responses=documented(Conflict), openapi_extra=takes(None, AliasTarget)
)
async def set_alias(name: Name, alias: Alias, call: ThisCall) -> ModelInfo:
    """Point an alias at a version."""
    call.caller.require("admin", name)
    target = await read_fields(call, AliasTarget)
    return await aliases.put(
        call, name, alias, target.version, target.reason, expected=target.expected, reorder=target.reorder
    )


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: Name, alias: Alias, call: ThisCall) -> None:
    """Remove an alias."""
    await aliases.remove(call, name, alias)


@router.post("/models/{name}/rollback", responses=documented(Conflict), openapi_extra=takes(None, Rollback))
async def rollback(name: Name, call: ThisCall) -> ModelInfo:
    """Return `live` to the version before; again, to the one before that.

    Give `expected`, so that a request which is repeated does not go back twice.
    """
    call.caller.require("admin", name)
    request = await read_fields(call, Rollback)
    return await aliases.rollback(call, name, request.reason, expected=request.expected)


@router.get("/models/{name}/history")
async def history(name: Name, call: ThisCall, paging: Paging) -> Page[AliasMove]:
    """List every move of a model's aliases, newest first."""
    return await aliases.history(call, name, paging)
