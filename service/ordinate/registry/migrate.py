"""Brings a database to this release's schema. Alembic is loaded only if there is something to do."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ordinate.registry.database import Database
from ordinate.registry.errors import NewerDatabase

if TYPE_CHECKING:
    from alembic.config import Config

_BUNDLED = Path(__file__).parents[1] / "_migrations"
_FOLDER = _BUNDLED if _BUNDLED.is_dir() else Path(__file__).parents[3] / "migrations"
_APPLIED = sa.table("alembic_version", sa.column("version_num"))


def open_registry(url: str) -> Database:
    """Connect and migrate. Safe when several processes start at once: they take turns on the write lock."""
    database = Database(url)
    with database.read() as connection:
        if _is_current(connection):
            return database
    from alembic import command

    with database.write() as connection:
        command.upgrade(alembic_config(connection), "head")
    return database


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def _is_current(connection: sa.Connection) -> bool:
    """Revisions count up from 0001, and each starts the name of its file."""
    if not sa.inspect(connection).has_table(_APPLIED.name):
        return False
    applied: str = connection.execute(_APPLIED.select()).scalar_one()
    known = [script.name.partition("_")[0] for script in _FOLDER.glob("versions/[0-9]*.py")]
    if applied not in known:
        raise NewerDatabase(applied)
    return applied == max(known)
