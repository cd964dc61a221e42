"""Who gets in. With a key: whoever shows it. With none: this machine, but not web pages from elsewhere."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import cookie_parser

from ordinate.errors import Forbidden, Unauthenticated
from ordinate.http.call import Call
from ordinate.operations.access import ANONYMOUS, HOW_TO_MAKE_A_KEY, LOCAL, Caller, Keyring
from ordinate.operations.services import Services

# The console keeps its key here.
KEY_COOKIE = "ordinate_key"

# A DNS name and a port. Longer text stays out of the caches.
_LONGEST_HOST = 260
_FORWARDING = frozenset(
    (b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip")
)


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, services: Services) -> None:
        self.keyring = Keyring(services.settings, services.catalog)
        self._allowed_hosts = {host.lower() for host in services.settings.allowed_hosts}
        self._answers_to = lru_cache(maxsize=64)(self._is_allowed_host)
        # `*` does not count here: with no key, it would hand the server to every web page.
        self._trusted_origins = {origin.encode() for origin in services.settings.cors_origins} - {b"*"}

    def admit(self, call: Call, *, is_public: bool) -> Caller:
        if not self.keyring.is_closed:
            self._check_local(call)
            return LOCAL
        if is_public:
            return ANONYMOUS
        if self._allowed_hosts:
            self._check_host(call)
        return self.keyring.identify(self._secret(call))

    def check_same_site(self, call: Call) -> None:
        """A browser sends cookies, and reaches loopback, on behalf of any page."""
        headers = call.headers
        origin = headers.get(b"origin")
        site = headers.get(b"sec-fetch-site")
        if origin is None:
            is_link = headers.get(b"sec-fetch-dest") == b"document" and call.scope["method"] == "GET"
            is_allowed = is_link or site in (None, b"none", b"same-origin")
        else:
            is_allowed = site == b"same-origin" or origin.partition(b"://")[2] == headers.get(b"host")
        if not is_allowed:
            raise Forbidden("A web page from another site may not call this server.", code="foreign_origin")

    def _secret(self, call: Call) -> bytes:
        scheme, _, secret = call.headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"bearer":
            return secret.strip()
        if cookie := cookie_parser(call.header(b"cookie") or "").get(KEY_COOKIE):
            self.check_same_site(call)
            return cookie.encode()
        raise Unauthenticated(
            "This server needs a key.", advice="Send the header `Authorization: Bearer KEY`."
        )

    def _check_local(self, call: Call) -> None:
        client = call.scope.get("client")
        if not (client and is_loopback(client[0])) or not _FORWARDING.isdisjoint(call.headers):
            raise Forbidden(
                f"Without a key this server answers only its own machine, and no proxy. {HOW_TO_MAKE_A_KEY}",
                code="key_required",
            )
        self._check_host(call)
        is_from_browser = b"origin" in call.headers or b"sec-fetch-site" in call.headers
        if is_from_browser and call.headers.get(b"origin") not in self._trusted_origins:
            self.check_same_site(call)

    def _check_host(self, call: Call) -> None:
        header = call.headers.get(b"host", b"localhost")
        if len(header) > _LONGEST_HOST or not self._answers_to(header):
            raise Forbidden(
                "This server does not answer to that Host. Add it to ORDINATE_ALLOWED_HOSTS.",
                code="unexpected_host",
            )

    def _is_allowed_host(self, header: bytes) -> bool:
        host = _host_name(header)
        return is_loopback(host) or host in self._allowed_hosts


def _host_name(header: bytes) -> str:
    with suppress(ValueError):
        return urlsplit(f"//{header.decode('latin-1')}").hostname or ""
    return ""
