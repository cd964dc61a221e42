"""The command tree."""

from typing import Annotated

import typer

from ordinate.cli import admin, monitor, predict, train, version_commands
from ordinate.cli.options import Command
from ordinate.cli.terminal import say
from ordinate.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"ordinate {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Post a table, get a live regression model."""


def _add_panel(title: str, *commands: Command) -> None:
    for command in commands:
        app.command(command.__name__.removesuffix("_"), rich_help_panel=title)(command)


_add_panel(
    "Train and predict", train.train, predict.predict, version_commands.metrics, version_commands.summary
)
_add_panel("Monitor", monitor.evaluate, monitor.drift, monitor.actuals, monitor.accuracy)
_add_panel(
    "Manage versions",
    version_commands.models,
    version_commands.versions,
    version_commands.promote,
    version_commands.rollback,
    version_commands.cancel,
    version_commands.delete,
    version_commands.export,
    version_commands.import_,
)
admin.add_commands(app)
