"""The command tree."""

import typer

from ordinate.cli import admin

app = typer.Typer(
    help="Post a table, get a live regression model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
admin.add_commands(app)
