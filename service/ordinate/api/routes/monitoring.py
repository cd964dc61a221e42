"""How a version does on new data."""

from typing import Annotated

from fastapi import APIRouter, Query

from ordinate.errors import Conflict, NotFound, StorageFull, TooLarge
from ordinate.http.body import parse_body
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.fields import fields_of, read_table_and
from ordinate.http.openapi import takes
from ordinate.http.parameters import Name, Paging, Ref
from ordinate.operations import actuals, monitoring
from ordinate.registry.drift_counts import KEPT_HOURS
from ordinate.schemas.common import Page
from ordinate.schemas.monitoring import (
    Accuracy,
    ActualsBody,
    ActualsMatch,
    ActualsRequest,
    EvaluateBody,
    EvaluateRequest,
    Evaluation,
    Every,
    TrafficDrift,
)
from ordinate.schemas.tables import Dataset

router = APIRouter(tags=["monitoring"], responses=documented(NotFound, Conflict))

Hours = Annotated[int, Query(ge=0, le=KEPT_HOURS, description="Whole clock hours before the present one.")]
Days = Annotated[
    int | None, Query(ge=0, le=36_500, description="Whole days before today, in UTC; by default all.")
]


@router.post(
    "/models/{ref}/evaluate",
    responses=documented(TooLarge, StorageFull),
    openapi_extra=takes(EvaluateRequest, EvaluateBody, file=True),
)
async def evaluate(ref: Ref, call: ThisCall) -> Evaluation:
    """Score a version on a table with true values, and keep the result."""
    call.caller.require("admin", ref)
    posted = await parse_body(call)
    request = fields_of(EvaluateRequest, call.scope["query_string"], posted)
    return await monitoring.evaluate(call, ref, posted.table, request)


@router.get("/models/{ref}/evaluations")
async def list_evaluations(ref: Ref, call: ThisCall, paging: Paging) -> Page[Evaluation]:
    """List a version's evaluations, newest first."""
    return await monitoring.list_evaluations(call, ref, paging)


@router.get("/models/{ref}/drift")
async def get_drift(ref: Ref, call: ThisCall, hours: Hours = monitoring.DEFAULT_HOURS) -> TrafficDrift:
    """Compare a version's recent traffic with its training data."""
    return await monitoring.drift(call, ref, hours)


@router.post(
    "/models/{name}/actuals",
    responses=documented(TooLarge, StorageFull),
    openapi_extra=takes(ActualsRequest, ActualsBody, file=True),
)
async def add_actuals(name: Name, call: ThisCall) -> ActualsMatch:
    """Give the true values of predictions that were recorded with `record_by`."""
    call.caller.require("admin", name)
    return await actuals.add(call, name, *await read_table_and(call, ActualsRequest))


@router.get("/models/{name}/accuracy")
async def get_accuracy(
    name: Name,
    call: ThisCall,
    days: Days = None,
    every: Annotated[Every, Query(description="The length of each of `periods`.")] = actuals.DEFAULT_EVERY,
) -> Accuracy:
    """Score the recorded predictions that have true values, in all, by version and by period."""
    return await actuals.accuracy(call, name, days, every)


@router.post("/models/{name}/actuals/dataset", status_code=201, responses=documented(TooLarge, StorageFull))
async def make_actuals_dataset(name: Name, call: ThisCall, days: Days = None) -> Dataset:
    """Store the recorded rows that have true values as a dataset, to train or evaluate on."""
    return await actuals.make_dataset(call, name, days)
