"""How a version does on new data."""

from typing import Annotated

from fastapi import APIRouter, Query

from ordinate.errors import Conflict, NotFound, StorageFull, TooLarge
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import read_table_and
from ordinate.http.openapi import takes
from ordinate.http.parameters import Paging, Ref
from ordinate.operations import monitoring
from ordinate.registry.traffic import KEPT_HOURS
from ordinate.schemas.common import Page
from ordinate.schemas.monitoring import Evaluation, TrafficDrift
from ordinate.schemas.tables import ReadOptions, TableBody

router = APIRouter(tags=["monitoring"], responses=documented(NotFound, Conflict))

Hours = Annotated[int, Query(ge=0, le=KEPT_HOURS, description="Whole clock hours before the present one.")]


@router.post(
    "/models/{ref}/evaluate",
    responses=documented(TooLarge, StorageFull),
    openapi_extra=takes(ReadOptions, TableBody, file=True),
)
async def evaluate(ref: Ref, call: ThisCall) -> Evaluation:
    """Score a version on a table with true values, and keep the result."""
    call.caller.require("admin", ref)
    return await monitoring.evaluate(call, ref, *await read_table_and(call, ReadOptions))


@router.get("/models/{ref}/evaluations")
async def list_evaluations(ref: Ref, call: ThisCall, window: Paging) -> Page[Evaluation]:
    """List a version's evaluations, newest first."""
    return await monitoring.list_evaluations(call, ref, window)


@router.get("/models/{ref}/drift")
async def get_drift(ref: Ref, call: ThisCall, hours: Hours = monitoring.DEFAULT_HOURS) -> TrafficDrift:
    """Compare a version's recent traffic with its training data."""
    return await monitoring.drift(call, ref, hours)
