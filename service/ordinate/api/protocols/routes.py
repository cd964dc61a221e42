"""What the app must know of the protocols. Patterns match whole paths."""

from ordinate.api.protocols import mlflow, v1, v2
from ordinate.api.protocols.refusals import infer_error, invocation_error
from ordinate.http.errors import ErrorStyle

ROUTERS = (v2.router, v1.router, mlflow.router)
PUBLIC = ("/v2/health/(live|ready)",)
ERROR_STYLES: dict[str, ErrorStyle] = {
    "/v[12](/.*)?": infer_error,
    "/models/[^/]+/(invocations|ping)": invocation_error,
}
