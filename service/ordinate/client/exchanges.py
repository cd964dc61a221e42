"""Requests to one server: its key, its errors, and retries of what is safe to repeat.

An `Exchange` is a generator that yields what must be done and is sent the result, so that `Client` and
`AsyncClient` run the same ones.
"""

import os
import random
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar
from urllib.parse import quote

import httpx
import orjson

from ordinate.client.errors import error_in
from ordinate.errors import InvalidInput, Unavailable
from ordinate.version import __version__

Content = bytes | Path

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_CUT_OFF = (httpx.NetworkError, httpx.RemoteProtocolError)
_TRANSIENT_STATUSES = (408, 429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30
# For these an empty list says no more than leaving the field out.
_OPTIONAL_LISTS = ("exclude", "keep")


@dataclass(frozen=True, slots=True)
class Send:
    """Its result is the response. A transport error is thrown into the exchange."""

    method: str
    url: httpx.URL
    content: Content
    headers: dict[str, str]


@dataclass(frozen=True, slots=True)
class Pause:
    seconds: float


T = TypeVar("T")
Exchange: TypeAlias = Generator[Send | Pause, Any, T]


class Server:
    def __init__(self, url: str, api_key: str | None, retries: int) -> None:
        self.base = _parse_url(url)
        self.url = str(self.base).rstrip("/")
        self._retries = retries
        self._headers = {"User-Agent": f"ordinate-python/{__version__}", **_authorization(api_key)}
        self._address = lru_cache(maxsize=256)(httpx.URL)

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Content = b"",
        headers: Mapping[str, str] | None = None,
        *,
        repeatable: bool = False,
    ) -> Exchange[httpx.Response]:
        """A successful reply. Unless `repeatable`, a request is tried again only if it never left."""
        text = _query_text(query) if query else ""
        address = self._address(f"{self.url}{path}?{text}" if text else self.url + path)
        request = Send(method, address, body, {**self._headers, **_file_name(body), **(headers or {})})
        retried_errors = _NEVER_SENT + _CUT_OFF if repeatable else _NEVER_SENT
        for attempt in range(self._retries + 1):
            is_last = attempt == self._retries
            try:
                response: httpx.Response = yield request
            except httpx.TransportError as error:
                if is_last or not isinstance(error, retried_errors):
                    raise self._unreachable(error) from error
                retry_after = ""
            else:
                if response.is_success:
                    return response
                if is_last or not (repeatable and response.status_code in _TRANSIENT_STATUSES):
                    break
                retry_after = response.headers.get("retry-after", "")
            yield _pause(attempt, retry_after)
        raise error_in(response)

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


def _file_name(body: Content) -> dict[str, str]:
    """The server names a stored table after its file."""
    if isinstance(body, bytes):
        return {}
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(os.fsencode(body.name))}"}


def _query_text(query: Mapping[str, Any]) -> str:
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


def _pause(attempt: int, retry_after: str) -> Pause:
    seconds = int(retry_after) if retry_after.isdecimal() else _FIRST_PAUSE * 2**attempt
    return Pause(min(seconds * random.uniform(1, 1.25), _LONGEST_PAUSE))
