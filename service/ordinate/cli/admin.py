"""Commands that work on the database itself: serve, worker, keys and db."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from ordinate.errors import InvalidInput, NotFound, OrdinateError

if TYPE_CHECKING:
    import sqlalchemy as sa

_PANEL = "Run a server"

keys_app = typer.Typer(help="Make, list and revoke keys, in ORDINATE_DATABASE_URL.", no_args_is_help=True)
db_app = typer.Typer(help="Copy a registry.", no_args_is_help=True)


class KeyScope(StrEnum):
    predict = "predict"
    read = "read"
    admin = "admin"


def add_commands(app: typer.Typer) -> None:
    for command in (serve, worker, warm):
        app.command(rich_help_panel=_PANEL)(command)
    app.add_typer(keys_app, name="keys", rich_help_panel=_PANEL)
    app.add_typer(db_app, name="db", rich_help_panel=_PANEL)


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Serving processes.")] = 1,
    worker: Annotated[bool, typer.Option(help="Also run a worker that trains.")] = True,
) -> None:
    """Serve the API and the console."""
    from ordinate.cli.server import run_server

    with _explained():
        run_server(host, port, workers, with_worker=worker)


def worker(
    check: Annotated[
        bool, typer.Option("--check", help="Only test that this host has a live worker.")
    ] = False,
    attached: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Train queued versions, on any machine that reaches the database."""
    from ordinate.cli.worker import check_worker, run_worker

    with _explained():
        if check:
            check_worker()
        else:
            run_worker(attached=attached)


def warm() -> None:
    """Compile the numeric code now, as when building an image, and not at the first start."""
    from importlib import import_module
    from pkgutil import walk_packages

    import ordinate

    # A module compiles its kernels as it is imported.
    for module in walk_packages(ordinate.__path__, "ordinate."):
        if not module.name.endswith("__main__"):
            import_module(module.name)


@keys_app.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Shown in logs and in a model's history.")],
    scope: Annotated[KeyScope, typer.Option(help="Each scope includes those before it.")] = KeyScope.predict,
    model: Annotated[list[str] | None, typer.Option(help="Limit it to this model; may repeat.")] = None,
) -> None:
    """Make a key and print it, once. From then on the server needs a key."""
    from ordinate.names import NAME_PATTERN
    from ordinate.registry import keys

    with _changing_keys(may_start_registry=True) as connection:
        if not all(re.fullmatch(NAME_PATTERN, text) for text in (name, *(model or ()))):
            raise InvalidInput(f"The names of keys and models match {NAME_PATTERN}.")
        secret = keys.create(connection, name, scope.value, model or None)
    typer.echo(secret)


@keys_app.command("list")
def list_keys() -> None:
    """List the keys, without their secrets."""
    from ordinate.registry import keys

    with _changing_keys() as connection:
        for key in keys.list_all(connection):
            state = (
                f"revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else f"made {key.created_at:%Y-%m-%d}"
            )
            typer.echo(f"{key.name:<24} {key.scope:<8} {state:<19} {', '.join(key.models or ['all models'])}")


@keys_app.command("revoke")
def revoke_key(name: str) -> None:
    """Revoke a key. Revoking the last one does not open the server again."""
    from ordinate.registry import keys

    with _changing_keys() as connection:
        keys.revoke(connection, name)
    typer.echo(f"Revoked {name}.")


@db_app.command("copy")
def copy_database(source: str, destination: str) -> None:
    """Copy a whole registry to a new database: a backup, or a move from SQLite to Postgres."""
    from ordinate.registry.backup import copy_registry

    with _explained():
        counts = copy_registry(source, destination)
    typer.echo(
        f"Copied {counts['versions']} versions, {counts['datasets']} datasets and {counts['api_keys']} keys."
    )


@contextmanager
def _changing_keys(*, may_start_registry: bool = False) -> Iterator["sa.Connection"]:
    """Ends once every running server knows of the change."""
    import time

    from ordinate.registry.changes import FRESH_SECONDS
    from ordinate.registry.database import Database
    from ordinate.registry.migrate import open_registry
    from ordinate.settings import Settings

    with _explained():
        url = Settings().database_url.get_secret_value()
        if absent := Database(url).absent_file:
            advice = "For a server's keys, run this in its folder or set ORDINATE_DATABASE_URL."
            if not may_start_registry:
                raise NotFound(f"There is no registry at {absent}. {advice}")
            typer.echo(f"Starting a new registry at {absent}. {advice}", err=True)
        with open_registry(url).write() as connection:
            yield connection
    time.sleep(FRESH_SECONDS)


@contextmanager
def _explained() -> Iterator[None]:
    """End with the cause in one line, not a traceback."""
    from pydantic import ValidationError

    try:
        yield
    except OrdinateError as error:
        raise SystemExit(f"Error: {error.detail}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise SystemExit(f"Error: ORDINATE_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
