"""The command tree."""

from typing import Annotated

import typer

from ordinate.cli import admin, monitor, predict, train, version_commands
from ordinate.cli.terminal import say
from ordinate.version import __version__

_MANAGING = "Manage versions"

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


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


for command in (train.train, predict.predict, version_commands.metrics, version_commands.summary):
    app.command(rich_help_panel="Train and predict")(command)
for watching in (monitor.evaluate, monitor.drift, monitor.actuals, monitor.accuracy):
    app.command(rich_help_panel="Monitor")(watching)
for managing in (
    version_commands.models,
    version_commands.versions,
    version_commands.promote,
    version_commands.rollback,
    version_commands.cancel,
    version_commands.delete,
):
    app.command(rich_help_panel=_MANAGING)(managing)
app.command(rich_help_panel=_MANAGING)(version_commands.export)
app.command("import", rich_help_panel=_MANAGING)(version_commands.import_model)
admin.add_commands(app)
