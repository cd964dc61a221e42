"""Brings a database to this release's schema. Alembic is loaded only if there is something to do."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ordinate.registry import postgres
from ordinate.registry.database import Database
from ordinate.registry.errors import ForeignDatabase, NewerDatabase
from ordinate.registry.schema import metadata, state

if TYPE_CHECKING:
    from alembic.config import Config

_BUNDLED = Path(__file__).parents[1] / "_migrations"
_FOLDER = _BUNDLED if _BUNDLED.is_dir() else Path(__file__).parents[3] / "migrations"
_REVISION = re.compile("[0-9]{4}")
_APPLIED = sa.table("alembic_version", sa.column("version_num"))


def open_registry(url: str) -> Database:
    """Connect and migrate. Safe when several processes start at once: they take turns on the write lock."""
    database = Database(url)
    database.check_connection()
    database.even_if_full(lambda: _migrate(database))
    if not database.is_sqlite:
        database.run_read(postgres.check_privileges, metadata.tables)
    return database


def _migrate(database: Database) -> None:
    if database.run_read(_is_current):
        return
    from alembic import command

    with database.write() as connection:
        database.allow_pauses(connection)
        command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def _is_current(connection: sa.Connection) -> bool:
    """Revisions count up from 0001, and each starts the name of its file."""
    present = set(sa.inspect(connection).get_table_names())
    if state.name not in present:
        if taken := present & {_APPLIED.name, *metadata.tables}:
            raise ForeignDatabase(min(taken))
        return False
    known = {script.name.partition("_")[0] for script in _FOLDER.glob("versions/[0-9]*.py")}
    applied = set(connection.scalars(_APPLIED.select()))
    if unknown := applied - known:
        revision = min(unknown)
        raise NewerDatabase(revision) if _REVISION.fullmatch(revision) else ForeignDatabase(_APPLIED.name)
    return max(known) in applied
