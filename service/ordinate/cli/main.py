"""The command tree."""

import typer

from ordinate.cli import admin, manage, predict, train

_MANAGING = "Manage versions"

app = typer.Typer(
    help="Post a table, get a live regression model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (train.train, predict.predict, predict.evaluate, manage.metrics, manage.summary):
    app.command(rich_help_panel="Train and predict")(command)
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
