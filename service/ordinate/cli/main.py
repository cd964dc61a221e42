"""The command tree."""

import typer

from ordinate.cli import admin, manage, predict, train

app = typer.Typer(
    help="Post a table, get a live regression model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (train.train, predict.predict, predict.evaluate, manage.metrics, manage.summary):
    app.command(rich_help_panel="Train and predict")(command)
for name, command in {
    "models": manage.models,
    "versions": manage.versions,
    "promote": manage.promote,
    "rollback": manage.rollback,
    "cancel": manage.cancel,
    "delete": manage.delete,
    "export": manage.export,
    "import": manage.import_model,
}.items():
    app.command(name, rich_help_panel="Manage versions")(command)
admin.add_commands(app)
