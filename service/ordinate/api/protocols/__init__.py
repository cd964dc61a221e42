"""The protocols of other model servers, and what the app must know of them. Patterns match whole paths."""

from ordinate.api.protocols import mlflow, v1, v2
from ordinate.api.protocols.errors import infer_error, invocation_error
from ordinate.http.errors import ErrorRenderer

ROUTERS = (v2.router, v1.router, mlflow.router)
PUBLIC = ("/v2/health/(live|ready)",)
ERROR_RENDERERS: dict[str, ErrorRenderer] = {
    "/v[12](/.*)?": infer_error,
    "/models/[^/]+/(invocations|ping)": invocation_error,
}
