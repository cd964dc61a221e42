"""The API's routes, gathered."""

from fastapi import Depends, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from fastapi.params import Query
from starlette.exceptions import HTTPException

from ordinate.api import protocols
from ordinate.api.routes import aliases, datasets, health, models, monitoring, predictions, reports, training
from ordinate.errors import Forbidden, InvalidInput, NotFound, Unauthenticated, Unavailable
from ordinate.formatting import quote
from ordinate.http.call import current_call
from ordinate.http.errors import MethodNotAllowed, documented, invalid_fields, problem
from ordinate.http.gateway import Site
from ordinate.http.openapi import OWN_QUERY, DocumentedApp
from ordinate.operations.services import Services
from ordinate.version import __version__

_PUBLIC = ["/health", "/ready", "/docs", "/openapi.json", "/docs/assets/.*"]


def build_site(services: Services) -> Site:
    app = DocumentedApp(
        title="Ordinate",
        summary="Post a table, get a live regression model.",
        version=__version__,
        lifespan=lambda _: services.running(),
        dependencies=[Depends(_refuse_unknown_query)],
        responses=documented(Unauthenticated, Forbidden, InvalidInput, Unavailable),
        exception_handlers={RequestValidationError: _raise_invalid, HTTPException: _no_route},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        redirect_slashes=False,
    )
    for routes in (training, predictions, reports, models, aliases, monitoring, datasets, health):
        app.include_router(routes.router)
    for router in protocols.ROUTERS:
        app.include_router(router)
    return Site(app, public=[*_PUBLIC, *protocols.PUBLIC], error_renderers=dict(protocols.ERROR_RENDERERS))


async def _refuse_unknown_query(request: Request) -> None:
    route = request.scope["route"]
    # A link to a page may carry other parties' parameters, such as `utm_source`.
    if not request.query_params or not route.include_in_schema or OWN_QUERY in (route.openapi_extra or {}):
        return
    known = {param.alias for param in get_flat_params(route.dependant) if isinstance(param.field_info, Query)}
    if unknown := request.query_params.keys() - known:
        takes = ", ".join(sorted(known)) or "none"
        raise InvalidInput(f"This route has no query parameter {quote(min(unknown))}. It takes: {takes}.")


async def _raise_invalid(_: Request, error: RequestValidationError) -> Response:
    raise invalid_fields(error.errors())


async def _no_route(request: Request, error: HTTPException) -> Response:
    if error.status_code != 405:
        raise NotFound("There is no such route. /docs lists them.", code="no_such_route")
    not_allowed = MethodNotAllowed(f"This route does not take {request.method}. /docs lists the routes.")
    response = problem(await current_call(request), not_allowed).as_response()
    response.headers.update(error.headers or {})
    return response
