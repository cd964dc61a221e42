"""Brings a database to this release's schema."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from ordinate.registry.database import Database
from ordinate.registry.errors import NewerDatabase

_BUNDLED = Path(__file__).parents[1] / "_migrations"
_CHECKOUT = Path(__file__).parents[3] / "migrations"


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    location = _BUNDLED if _BUNDLED.is_dir() else _CHECKOUT
    config.set_main_option("script_location", str(location).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """Safe when several processes start at once: they take turns on the write lock."""
    with database.write() as connection:
        config = alembic_config(connection)
        scripts = ScriptDirectory.from_config(config)
        current = MigrationContext.configure(connection).get_current_revision()
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise NewerDatabase(current)
        if current != scripts.get_current_head():
            command.upgrade(config, "head")
