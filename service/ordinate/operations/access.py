"""Who is calling, and what they may do."""

from dataclasses import dataclass
from typing import get_args

from ordinate.errors import Forbidden, Unauthenticated
from ordinate.formatting import quote
from ordinate.registry import keys
from ordinate.registry.datasets import Viewer
from ordinate.schemas.keys import Scope
from ordinate.serving.catalog import Catalog
from ordinate.settings import Settings

HOW_TO_MAKE_A_KEY = "Set ORDINATE_API_KEY on the server, or run `ordinate keys create NAME --scope admin`."

_RANK = {scope: rank for rank, scope in enumerate(get_args(Scope))}


@dataclass(frozen=True, slots=True)
class Caller:
    """`scope` is None for one who has shown no key to a server that wants one."""

    key_name: str | None
    scope: Scope | None
    models: frozenset[str] | None = None

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.key_name or "", self.models)

    def may(self, scope: Scope) -> bool:
        return self.scope is not None and _RANK[self.scope] >= _RANK[scope]

    def sees(self, model: str) -> bool:
        return self.models is None or model in self.models

    def require(self, scope: Scope, ref: str | None = None) -> None:
        if not self.may(scope):
            raise Forbidden(f"This needs a key with the scope {scope!r}.", code="scope_too_narrow")
        if self.models is not None and ref is not None and ref.partition("@")[0] not in self.models:
            raise Forbidden(
                f"This key is limited to other models than {quote(ref)}.", code="model_not_allowed"
            )


LOCAL = Caller(None, "admin")
ANONYMOUS = Caller(None, None, frozenset())


class Keyring:
    """Identifies callers by their secrets, without reading the database."""

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._catalog = catalog
        self._master = settings.api_key and keys.digest(settings.api_key.get_secret_value().encode())
        self._known: dict[bytes, Caller] = {}
        self._generation = catalog.generation

    @property
    def is_closed(self) -> bool:
        return self._catalog.closed or self._master is not None

    def identify(self, secret: bytes) -> Caller:
        if self._generation != self._catalog.generation:
            self._known, self._generation = {}, self._catalog.generation
        # Python's hash of bytes is keyed, so the time that this takes tells nothing of a secret.
        caller = self._known.get(secret)
        if caller is None:
            caller = self._known[secret] = self._look_up(keys.digest(secret))
        return caller

    def _look_up(self, digest: str) -> Caller:
        if digest == self._master:
            # No stored key can have this name.
            return Caller("$ORDINATE_API_KEY", "admin")
        key = self._catalog.keys_by_digest.get(digest)
        if key is None:
            raise Unauthenticated("This key is unknown or revoked. Ask for a new one.", code="bad_key")
        return Caller(key.name, key.scope, None if key.models is None else frozenset(key.models))
