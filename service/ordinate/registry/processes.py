"""Which servers and workers are alive, by leases on the database's clock."""

from socket import gethostname
from typing import Any, Literal
from uuid import uuid4

import sqlalchemy as sa

from ordinate.registry.schema import processes

Role = Literal["server", "worker"]

_JULIAN_DAY_OF_1970 = 2440587.5


def new_id() -> str:
    return f"{gethostname()}/{uuid4().hex}"


def renew(connection: sa.Connection, process_id: str, role: Role, lease_seconds: float) -> None:
    """Take or extend a lease. It needs no write lock."""
    leave(connection, process_id)
    expiry = _clock(connection) + lease_seconds
    connection.execute(processes.insert().values(id=process_id, role=role, expires_at=expiry))


def leave(connection: sa.Connection, process_id: str) -> None:
    connection.execute(processes.delete().where(processes.c.id == process_id))


def drop_expired(connection: sa.Connection) -> None:
    connection.execute(processes.delete().where(processes.c.expires_at < _clock(connection)))


def listed(connection: sa.Connection, role: Role) -> set[str]:
    """Those that have not left or been dropped."""
    return set(connection.scalars(sa.select(processes.c.id).where(processes.c.role == role)))


def runs_here(connection: sa.Connection, role: Role) -> bool:
    """Whether a process on this host holds a lease that has not run out."""
    here = processes.c.id.startswith(f"{gethostname()}/", autoescape=True)
    leased = sa.exists().where(here, processes.c.role == role, processes.c.expires_at > _clock(connection))
    return bool(connection.scalar(sa.select(leased)))


def _clock(connection: sa.Connection) -> sa.ColumnElement[Any]:
    if connection.dialect.name == "sqlite":
        return (sa.func.julianday("now") - _JULIAN_DAY_OF_1970) * 86400
    return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
