"""Signing in and out. The cookie holds the key itself, so revoking a key ends its sessions."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from ordinate.console.pages import go_to, origin, sign_in_page
from ordinate.errors import Unauthenticated
from ordinate.http.access import KEY_COOKIE, Guard
from ordinate.http.body import query_pairs
from ordinate.http.call import Call, ThisCall
from ordinate.http.upload import read_bytes

router = APIRouter(include_in_schema=False)

SIGN_IN = "/console/sign-in"
_OWN_PAGE = re.compile(r"/console(/[\w-]+)+(\?[\w%&=+.~-]*)?", re.ASCII)
_LONGEST_FORM = 16_384


@router.get(SIGN_IN)
async def redirect_to_sign_in(call: ThisCall) -> Response:
    """The first page asks for the key, if it is needed."""
    return go_to(call, "/")


@router.post(SIGN_IN)
async def sign_in(request: Request, call: ThisCall) -> Response:
    guard: Guard = request.app.state.guard
    guard.check_same_site(call)
    form = await _read_short_form(call)
    key, back = form.get("key", "").strip(), form.get("back", "")
    back = back if _OWN_PAGE.fullmatch(back) else "/"
    try:
        _check_key(guard, key)
    except Unauthenticated as error:
        return sign_in_page(call, back, error).as_response()
    response = go_to(call, back)
    response.set_cookie(KEY_COOKIE, key, **_cookie_attributes(call))
    return response


@router.post("/console/sign-out")
async def sign_out(call: ThisCall) -> Response:
    response = go_to(call, "/")
    response.delete_cookie(KEY_COOKIE, **_cookie_attributes(call))
    return response


async def _read_short_form(call: Call) -> dict[str, str]:
    """Anyone may post here, so a long body is refused before it is read."""
    return dict(query_pairs(await read_bytes(call, _LONGEST_FORM)))


def _check_key(guard: Guard, key: str) -> None:
    if not key.isascii():
        raise Unauthenticated("The console takes only keys of ASCII characters.")
    if not guard.keyring.identify(key.encode()).may("read"):
        raise Unauthenticated("This key can only predict. The console needs one that may read.")


def _cookie_attributes(call: Call) -> dict[str, Any]:
    secure = origin(call).startswith("https:")
    # Lax lets a link from another site open a page. The gateway refuses all else that such a site sends.
    return {"path": call.url("") or "/", "secure": secure, "httponly": True, "samesite": "lax"}
