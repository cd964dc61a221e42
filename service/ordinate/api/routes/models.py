"""Models and their versions."""

from typing import Annotated

from fastapi import APIRouter, Query

from ordinate.errors import Conflict, NotFound
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import read_fields
from ordinate.http.openapi import takes
from ordinate.http.parameters import Name, Number, Paging
from ordinate.operations import models, training
from ordinate.schemas.common import Page
from ordinate.schemas.requests import Labels, ModelChanges, Search, Wait
from ordinate.schemas.versions import ModelInfo, Version

router = APIRouter(tags=["models"])


@router.get("/models")
async def list_models(call: ThisCall, paging: Paging, search: Search = "") -> Page[ModelInfo]:
    """List the models, by name."""
    return await models.list_page(call, paging, search)


@router.get("/models/{name}", responses=documented(NotFound))
async def get_model(name: Name, call: ThisCall) -> ModelInfo:
    """Get a model's aliases and latest version."""
    return await models.get(call, name)


@router.patch("/models/{name}", responses=documented(NotFound), openapi_extra=takes(None, ModelChanges))
async def change_model(name: Name, call: ThisCall) -> ModelInfo:
    """Set how many versions a model keeps. Older ones are deleted now, and after each training."""
    call.caller.require("admin", name)
    return await models.change(call, name, await read_fields(call, ModelChanges))


@router.delete("/models/{name}", status_code=204, responses=documented(NotFound, Conflict))
async def delete_model(
    name: Name, call: ThisCall, force: Annotated[bool, Query(description="Even if it has an alias.")] = False
) -> None:
    """Delete a model and all its versions. Their numbers are not used again."""
    await models.delete(call, name, force=force)


@router.get("/models/{name}/versions", responses=documented(NotFound))
async def list_versions(name: Name, call: ThisCall, paging: Paging) -> Page[Version]:
    """List a model's versions, newest first."""
    return await models.list_versions(call, name, paging)


@router.get("/models/{name}/versions/{version}", responses=documented(NotFound))
async def get_version(name: Name, version: Number, call: ThisCall, wait: Wait = 0) -> Version:
    """Get a version, whatever its status."""
    return await training.wait(call, name, version, wait)


@router.patch(
    "/models/{name}/versions/{version}", responses=documented(NotFound), openapi_extra=takes(None, Labels)
)
async def change_version(name: Name, version: Number, call: ThisCall) -> Version:
    """Replace a version's `description` or `tags`. One that is left out stays as it is."""
    call.caller.require("admin", name)
    return await models.relabel(call, name, version, await read_fields(call, Labels))


@router.delete("/models/{name}/versions/{version}", status_code=204, responses=documented(NotFound, Conflict))
async def delete_version(name: Name, version: Number, call: ThisCall) -> None:
    """Delete a version that no alias names."""
    await models.delete_version(call, name, version)
