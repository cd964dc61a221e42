"""What is particular to Postgres: its connections, its locks, its errors and its privileges.

Nothing here outlasts a transaction, since a pooler may give the next one to another session.
"""

import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from ordinate.errors import OrdinateError
from ordinate.registry.errors import DatabaseReadOnly, DatabaseUnavailable, DiskFull, MissingPrivilege

WRITE_LOCK = 0x6F7264696E617465
QUEUE_MIGRATION_LOCK = WRITE_LOCK + 1
# A reader holds up no writer, so it may take its time over what it reads.
BEGIN_READING = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL idle_in_transaction_session_timeout = '10min'"
)

_READ_ONLY, _DISK_FULL, _NO_PRIVILEGE, _NO_SCHEMA = "25006", "53100", "42501", "3F000"
_QUEUE_TABLES = sa.text(
    "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables "
    "WHERE schemaname = :schema AND tablename IN ('workflow_status', 'queues')"
)
_LACKING_PRIVILEGES = sa.text(
    "SELECT privilege, name FROM unnest(CAST(:tables AS text[])) AS name, "
    "unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS privilege "
    "WHERE NOT has_table_privilege(name, privilege)"
)


def create_engine(url: sa.URL, lock_seconds: int) -> sa.Engine:
    defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000", "application_name": "ordinate"}
    engine = sa.create_engine(
        url.update_query_dict({**defaults, **url.query}), hide_parameters=True, pool_pre_ping=True
    )

    @sa.event.listens_for(engine, "begin")
    def set_timeouts(connection: sa.Connection) -> None:
        # A frozen process must not hold the write lock for ever.
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = '{lock_seconds // 2}s'; "
            f"SET LOCAL lock_timeout = '{lock_seconds}s'"
        )

    @sa.event.listens_for(engine, "handle_error")
    def reconnect_if_read_only(context: sa.engine.ExceptionContext) -> None:
        # After a failover, the pool's connections still lead to the old primary.
        if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
            context.is_disconnect = True

    return engine


# On every engine, since DBOS makes its own to migrate.
@sa.event.listens_for(sa.Engine, "do_connect")
def _never_prepare(dialect: sa.Dialect, _record: Any, _arguments: Any, options: dict[str, Any]) -> None:
    if dialect.driver == "psycopg":
        options["prepare_threshold"] = None


def translate(error: sa.exc.DBAPIError) -> OrdinateError | None:
    state = getattr(error.orig, "sqlstate", None)
    if state == _READ_ONLY:
        return DatabaseReadOnly()
    if state == _DISK_FULL:
        return DiskFull()
    if state in (_NO_PRIVILEGE, _NO_SCHEMA):
        return MissingPrivilege(reason(error))
    if isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError) or error.connection_invalidated:
        return DatabaseUnavailable()
    return None


def reason(error: sa.exc.DBAPIError) -> str:
    """In the words of the server or its driver. They name hosts, roles and tables, but no password."""
    first_line = str(error.orig).partition("\n")[0]
    return " ".join(first_line.removeprefix("connection failed:").split()).rstrip(".")


def wait_for_lock(connection: sa.Connection, lock: int) -> None:
    """By polling: the holder may be building an index, which waits for every statement that is running."""
    while not connection.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({lock})").scalar():
        time.sleep(0.05)


def queue_schema(connection: sa.Connection) -> str:
    """Each registry has a queue of its own: in its schema, unless that is `public`."""
    schema: str = connection.exec_driver_sql(
        "SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
        "WHERE pg_class.oid = 'registry_state'::regclass"
    ).scalar_one()
    return "dbos" if schema == "public" else schema


def check_privileges(connection: sa.Connection, tables: Iterable[str]) -> None:
    """Name, at start, a privilege that would otherwise be missed only at the first training."""
    schema = queue_schema(connection)
    queue_tables = connection.scalars(_QUEUE_TABLES, {"schema": schema}).all()
    may_create_schema = sa.select(sa.func.has_database_privilege(sa.func.current_database(), "CREATE"))
    if connection.scalar(sa.select(sa.func.to_regnamespace(sa.func.quote_ident(schema)))):
        needed = "USAGE" if queue_tables else "CREATE"
        if not connection.scalar(sa.select(sa.func.has_schema_privilege(schema, needed))):
            raise MissingPrivilege(f"{needed} on the schema {schema}")
    elif not connection.scalar(may_create_schema):
        raise MissingPrivilege(f"CREATE on the database, to make the schema {schema} for the queue")
    if lacking := connection.execute(_LACKING_PRIVILEGES, {"tables": [*tables, *queue_tables]}).first():
        raise MissingPrivilege(f"{lacking.privilege} on the table {lacking.name}")
