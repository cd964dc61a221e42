"""How good a version is, and what it learned."""

from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Path, Query, Response

from ordinate.errors import Conflict, NotFound
from ordinate.http.accept import preferred
from ordinate.http.call import ThisCall
from ordinate.http.errors import documented
from ordinate.http.openapi import BINARY
from ordinate.http.parameters import REF_HELP, Ref
from ordinate.operations import prometheus as exposition
from ordinate.operations import reports
from ordinate.plots import (
    DEFAULT_DEPTH,
    DEFAULT_WIDTH,
    MAX_DEPTH,
    MAX_WIDTH,
    MIN_WIDTH,
    ImageFormat,
    PlotKind,
    draw,
)
from ordinate.schemas.common import Page
from ordinate.schemas.metrics import VersionMetrics
from ordinate.schemas.predictions import ModelSchema
from ordinate.schemas.summaries import Summary

router = APIRouter(tags=["reports"], responses=documented(NotFound, Conflict))

_JSON, _PROMETHEUS = "application/json", "text/plain"
_IMAGE_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


@router.get("/models/{ref}/metrics")
async def get_metrics(ref: Ref, call: ThisCall) -> VersionMetrics:
    """Get a version's validation and training scores."""
    return await reports.metrics(call, ref)


@router.get(
    "/metrics",
    response_model=VersionMetrics | Page[VersionMetrics],
    responses={200: {"content": {_PROMETHEUS: {"schema": {"type": "string"}}}}},
)
async def metrics(
    call: ThisCall, model: Annotated[str | None, Query(description=REF_HELP)] = None
) -> VersionMetrics | Page[VersionMetrics] | Response:
    """Get one version's scores, or the Prometheus page.

    Without `model`: traffic, jobs and the quality of each live version for Prometheus; or, with
    `Accept: application/json`, the list of every live version's scores.
    """
    if model is not None:
        return await reports.metrics(call, model)
    if preferred(call.headers.get(b"accept", b""), _PROMETHEUS, _JSON) == _JSON:
        return await reports.live_metrics(call)
    return Response(await exposition.prometheus_page(call), media_type=f"{_PROMETHEUS}; version=0.0.4")


@router.get("/models/{ref}/summary", response_model=Summary)
async def get_summary(ref: Ref, call: ThisCall) -> Response:
    """Get what a version learned: coefficients, support vectors or nodes, and importances."""
    summary = await reports.summary(call, ref)
    return Response(await run_sync(summary.model_dump_json), media_type=_JSON)


@router.get("/models/{ref}/schema")
async def get_schema(ref: Ref, call: ThisCall) -> ModelSchema:
    """Get the JSON Schema of a version's request and reply, with an example."""
    return await reports.schema(call, ref)


@router.get(
    "/models/{ref}/plots/{kind}.{format}",
    response_class=Response,
    responses={200: {"content": {media_type: {"schema": BINARY} for media_type in _IMAGE_TYPES.values()}}},
)
async def get_plot(
    ref: Ref,
    kind: Annotated[PlotKind, Path(examples=["fit"])],
    format: Annotated[ImageFormat, Path(examples=["svg"])],
    call: ThisCall,
    feature: Annotated[str | None, Query(description="For `effect`; by default the most important.")] = None,
    target: Annotated[str | None, Query(description="Of several targets; by default the first.")] = None,
    depth: Annotated[int, Query(ge=1, le=MAX_DEPTH, description="Levels of a `tree`.")] = DEFAULT_DEPTH,
    width: Annotated[
        int, Query(ge=MIN_WIDTH, le=MAX_WIDTH, description="In CSS pixels. Text keeps its size.")
    ] = DEFAULT_WIDTH,
) -> Response:
    """Draw a plot of a version."""
    image = await reports.with_training_sample(
        call,
        ref,
        lambda model: draw(model, kind, format, feature=feature, target=target, depth=depth, width=width),
    )
    policy = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
    return Response(image, media_type=_IMAGE_TYPES[format], headers=policy)
