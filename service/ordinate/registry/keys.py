"""Keys. A secret is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import secrets

import sqlalchemy as sa

from ordinate.errors import Conflict, NotFound
from ordinate.registry import changes
from ordinate.registry.schema import api_keys, now, state
from ordinate.schemas.keys import Key, Scope


def digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def create(connection: sa.Connection, name: str, scope: Scope, models: list[str] | None) -> str:
    """The secret, which cannot be read again."""
    if connection.scalar(sa.select(api_keys.c.name).where(api_keys.c.name == name)):
        raise Conflict(f"There is, or was, a key named {name!r}. Choose another name.", code="key_exists")
    secret = f"ord_{secrets.token_urlsafe(32)}"
    rights = {"name": name, "scope": scope, "models": models}
    connection.execute(api_keys.insert(), {**rights, "sha256": digest(secret.encode()), "created_at": now()})
    close(connection)
    return secret


def list_all(connection: sa.Connection) -> list[Key]:
    rows = connection.execute(api_keys.select().order_by(api_keys.c.name))
    return [Key.model_validate(row, from_attributes=True) for row in rows]


def revoke(connection: sa.Connection, name: str) -> None:
    update = api_keys.update().where(api_keys.c.name == name, api_keys.c.revoked_at.is_(None))
    if not connection.execute(update.values(revoked_at=now())).rowcount:
        raise NotFound(f"No key in use is named {name!r}. See `ordinate keys list`.", code="key_not_found")
    changes.announce(connection)


def close(connection: sa.Connection) -> None:
    """From now on every server on this registry asks for a key."""
    connection.execute(state.update().values(closed=True))
    changes.announce(connection)


def is_closed(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(state.c.closed)))
