"""Signing in and out. The cookie holds the key itself, so revoking a key ends its sessions."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from ordinate.console.pages import go_to, origin, sign_in_page
from ordinate.errors import TooLarge, Unauthenticated
from ordinate.http.access import KEY_COOKIE, Guard
from ordinate.http.body import query_pairs, read_bytes
from ordinate.http.call import Call, ThisCall

router = APIRouter()

SIGN_IN = "/console/sign-in"
_OWN_PAGE = re.compile(r"/console(/[\w-]+)+(\?[\w%&=+.~-]*)?", re.ASCII)
_LONGEST_FORM = 16_384


@router.post(SIGN_IN)
async def sign_in(request: Request, call: ThisCall) -> Response:
    guard: Guard = request.app.state.guard
    guard.check_same_site(call)
    form = await _read_short_form(call)
    key, back = form.get("key", "").strip(), form.get("back", "")
    back = back if _OWN_PAGE.fullmatch(back) else "/"
    try:
        _check(guard, key)
    except Unauthenticated as error:
        return sign_in_page(call, back, error).as_response()
    response = go_to(call, back)
    response.set_cookie(KEY_COOKIE, key, **_cookie_terms(call))
    return response


@router.post("/console/sign-out")
async def sign_out(call: ThisCall) -> Response:
    response = go_to(call, "/")
    response.delete_cookie(KEY_COOKIE, **_cookie_terms(call))
    return response


async def _read_short_form(call: Call) -> dict[str, str]:
    """Anyone may post here, so a long body is refused before it is read."""
    if b"transfer-encoding" in call.headers or int(call.headers.get(b"content-length", 0)) > _LONGEST_FORM:
        raise TooLarge(f"The sign-in form states its length, of at most {_LONGEST_FORM:,} bytes.")
    return dict(query_pairs(await read_bytes(call, _LONGEST_FORM)))


def _check(guard: Guard, key: str) -> None:
    if not key.isascii():
        raise Unauthenticated("The console takes only keys of ASCII characters.")
    if not guard.keyring.identify(key.encode()).may("read"):
        raise Unauthenticated("This key can only predict. The console needs the scope `read` or `admin`.")


def _cookie_terms(call: Call) -> dict[str, Any]:
    secure = origin(call).startswith("https:")
    return {"path": call.url("") or "/", "secure": secure, "httponly": True, "samesite": "strict"}
