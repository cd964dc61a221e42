"""Requests to one server: its key, its errors, and retries of what is safe to repeat."""

import random
import time
from collections.abc import Mapping
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from ssl import SSLContext
from typing import Any

import httpx
import orjson

from ordinate.client.errors import error_in
from ordinate.errors import InvalidInput, Unavailable

Content = bytes | Path
QueryFields = Mapping[str, Any]

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_CUT_OFF = (httpx.NetworkError, httpx.RemoteProtocolError)
_TRANSIENT_STATUSES = (429, 502, 503, 504)
_CONNECT_SECONDS = 5
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30
# Below uvicorn's five seconds, so that a connection is not reused just as the server closes it.
_IDLE_SECONDS = 4
# For these an empty list says no more than leaving the field out.
_OPTIONAL_LISTS = ("exclude", "keep")


class Connection:
    def __init__(
        self, url: str, api_key: str | None, timeout: float, retries: int, verify: SSLContext | bool
    ) -> None:
        self._base = _parse_url(url)
        self.url = str(self._base).rstrip("/")
        self._retries = retries
        self._headers = _authorization(api_key)
        self._timeout = {"timeout": httpx.Timeout(timeout, connect=_CONNECT_SECONDS).as_dict()}
        self._address = lru_cache(maxsize=256)(httpx.URL)
        self._http = httpx.Client(
            # Loading the certificates takes longer than a prediction, and plain HTTP has no use for them.
            verify=verify if self._base.scheme == "https" else False,
            trust_env=self._base.host not in _LOOPBACK,
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        query: QueryFields | None = None,
        body: Content = b"",
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool = False,
    ) -> httpx.Response:
        """A successful reply. Unless `repeatable`, a request is tried again only if it never left."""
        text = _query_text(query) if query else ""
        address = self._address(f"{self.url}{path}?{text}" if text else self.url + path)
        for attempt in range(self._retries + 1):
            is_last, asked = attempt == self._retries, ""
            try:
                response = self._once(method, address, body, {**self._headers, **(headers or {})})
            except httpx.TransportError as error:
                if is_last or not isinstance(error, _NEVER_SENT + _CUT_OFF if repeatable else _NEVER_SENT):
                    raise self._unreachable(error) from error
            else:
                if response.is_success:
                    return response
                if is_last or not (repeatable and response.status_code in _TRANSIENT_STATUSES):
                    break
                asked = response.headers.get("retry-after", "")
            _pause(attempt, asked)
        raise error_in(response)

    def _once(
        self, method: str, address: httpx.URL, body: Content, headers: dict[str, str]
    ) -> httpx.Response:
        with body.open("rb") if isinstance(body, Path) else nullcontext(body) as content:
            request = httpx.Request(
                method, address, content=content, headers=headers, extensions=self._timeout
            )
            return self._http.send(request)

    def _unreachable(self, error: httpx.TransportError) -> Unavailable:
        if isinstance(error, _NEVER_SENT):
            advice = "Start one with `ordinate serve`, or set ORDINATE_URL."
            return Unavailable(f"No server answers at {self.url} ({error}). {advice}", code="unreachable")
        detail = f"{self.url} did not reply ({error}). It may have carried out the request."
        return Unavailable(detail, code="no_reply")


def _parse_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or parsed.userinfo:
        raise InvalidInput(
            "A server's URL looks like http://localhost:8000, with no password.", code="bad_url"
        )
    return parsed


def _authorization(api_key: str | None) -> dict[str, str]:
    key = (api_key or "").strip()
    # httpx would refuse such a header with a message that shows the key.
    if not (key.isascii() and key.isprintable()):
        raise InvalidInput("The key holds a character that no key has. Copy it again.", code="bad_key")
    return {"Authorization": f"Bearer {key}"} if key else {}


def _query_text(query: QueryFields) -> str:
    """Lists repeat, objects go as JSON, and None is left out."""
    fields: dict[str, Any] = {}
    for name, value in query.items():
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, Mapping):
            fields[name] = orjson.dumps(dict(value), option=orjson.OPT_SERIALIZE_NUMPY).decode()
        elif isinstance(value, list | tuple | set):
            fields[name] = list(value) or ([] if name in _OPTIONAL_LISTS else "")
        elif value is not None:
            fields[name] = value
    return str(httpx.QueryParams(fields))


def _pause(attempt: int, retry_after: str) -> None:
    seconds = int(retry_after) if retry_after.isdecimal() else _FIRST_PAUSE * 2**attempt
    time.sleep(min(seconds * random.uniform(1, 1.25), _LONGEST_PAUSE))
