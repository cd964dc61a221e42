"""The server's errors, raised again as the same kinds."""

import httpx
from pydantic import ValidationError

from ordinate import errors
from ordinate.errors import ErrorEntry, OrdinateError
from ordinate.schemas.common import Problem

_KINDS: dict[int, type[OrdinateError]] = {
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    408: errors.Unavailable,
    409: errors.Conflict,
    413: errors.TooLarge,
    414: errors.TooLarge,
    422: errors.InvalidInput,
    429: errors.Busy,
    431: errors.TooLarge,
    502: errors.Unavailable,
    503: errors.Unavailable,
    504: errors.Unavailable,
    507: errors.StorageFull,
}


def error_in(response: httpx.Response) -> OrdinateError:
    kind = _KINDS.get(response.status_code, OrdinateError)
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        return unexpected(response, kind)
    entries = (ErrorEntry(**dict(item)) for item in problem.errors)
    cause = problem.cause or problem.detail
    advice = problem.detail.removeprefix(cause).strip()
    return kind(cause, entries, code=problem.code, advice=advice, options=problem.options)


def unexpected(response: httpx.Response, kind: type[OrdinateError] = OrdinateError) -> OrdinateError:
    """For a reply from something else, such as a proxy."""
    return kind(
        f"{response.url.copy_with(query=None)} answered {response.status_code} {response.reason_phrase}, "
        "and not as Ordinate does. Check the URL, and any proxy in front of it.",
        code="unexpected_reply",
    )
