"""From a template to a reply.

Every reply is a whole page, so forms work without the script, which only lifts out the part it needs.
"""

from collections.abc import Sequence
from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from anyio.to_thread import run_sync
from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ordinate.console import wording
from ordinate.console.errors import advice_for, remedies_for
from ordinate.errors import OrdinateError, Unauthenticated
from ordinate.http.call import Call, RawResponse
from ordinate.http.errors import error_answer, status_of

if TYPE_CHECKING:
    from jinja2 import Environment

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


async def page(call: Call, template: str, **context: Any) -> Response:
    return HTMLResponse(await run_sync(_render, call, template, context), headers=_HEADERS)


async def confirmation(
    call: Call,
    question: str,
    label: str,
    *,
    back: str,
    effects: Sequence[str] = (),
    dangers: Sequence[str] = (),
    expected: int | None = None,
) -> Response:
    """A page whose form posts to its own address. With `expected`, it is a move of `live`."""
    call.caller.require("admin")
    words = {"question": question, "label": label, "effects": effects, "dangers": dangers}
    return await page(call, "confirm", path=call.path, back=back, expected=expected, **words)


def go_to(call: Call, path: str, **query: str) -> Response:
    return RedirectResponse(_with_query(call.url(path), urlencode(query)), HTTPStatus.SEE_OTHER)


def error_page(call: Call, error: OrdinateError) -> RawResponse:
    if isinstance(error, Unauthenticated):
        asked_for = _with_query(call.path, call.scope["query_string"].decode("latin-1"))
        back = asked_for if call.scope["method"] == "GET" else "/"
        return sign_in_page(call, back, error if error.code != Unauthenticated.code else None)
    status = HTTPStatus(status_of(error))
    return _error_response(
        call, status, "error", error=error, advice=advice_for(error), remedies=remedies_for(error)
    )


def sign_in_page(call: Call, back: str, error: OrdinateError | None) -> RawResponse:
    return _error_response(call, HTTPStatus.UNAUTHORIZED, "sign_in", back=back, error=error)


def origin(call: Call) -> str:
    """The scheme and host that the browser sees, which a proxy may have changed on the way."""
    schemes = (call.scope["scheme"], call.header(b"x-forwarded-proto"), call.header(b"origin"))
    scheme = "https" if any(each and each.startswith("https") for each in schemes) else "http"
    return f"{scheme}://{call.header(b'x-forwarded-host') or call.header(b'host')}"


def _error_response(call: Call, status: HTTPStatus, template: str, **context: Any) -> RawResponse:
    body = _render(call, template, context | {"status": status})
    answer = error_answer(status.value, "text/html; charset=utf-8", body.encode())
    answer.headers.extend((name.encode(), value.encode()) for name, value in _HEADERS.items())
    return answer


def _with_query(path: str, query: str) -> str:
    return f"{path}?{query}" if query else path


def _render(call: Call, template: str, context: dict[str, Any]) -> str:
    def url(path: str, **query: object) -> str:
        return _with_query(call.url(path), urlencode({name: value for name, value in query.items() if value}))

    viewer = {"url": url, "is_admin": call.caller.may("admin"), "key_name": call.caller.key_name}
    return _templates().get_template(f"{template}.html").render(viewer | context)


@cache
def _templates() -> "Environment":
    """Made at the first page, so that a server that only predicts never imports Jinja."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(wording.FILTERS)
    return environment
