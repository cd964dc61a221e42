"""The command tree."""

from typing import Annotated

import typer

from ordinate.cli import admin, manage, monitor, predict, train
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


for command in (train.train, predict.predict, manage.metrics, manage.summary):
    app.command(rich_help_panel="Train and predict")(command)
for watching in (monitor.evaluate, monitor.drift, monitor.actuals, monitor.accuracy):
    app.command(rich_help_panel="Monitor")(watching)
for managing in (
    manage.models,
    manage.versions,
    manage.promote,
    manage.rollback,
    manage.cancel,
    manage.delete,
):
    app.command(rich_help_panel=_MANAGING)(managing)
app.command(rich_help_panel=_MANAGING)(manage.export)
app.command("import", rich_help_panel=_MANAGING)(manage.import_model)
admin.add_commands(app)
