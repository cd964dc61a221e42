"""The options that several commands share, and the request fields that they stand for."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from ordinate.cli.exits import USAGE, fail

Fields = dict[str, Any]
Command = Callable[..., None]

_READING = "Reading the file"

Url = Annotated[
    str | None, typer.Option(envvar="ORDINATE_URL", help="The server.", show_default="http://localhost:8000")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
RefArgument = Annotated[
    str, typer.Argument(help="sales (the live version), sales@3, sales@latest or sales@staging.")
]
NameArgument = Annotated[str, typer.Argument(help="The model's name.")]
TableFile = Annotated[Path, typer.Argument(help="CSV, Excel, Parquet, Arrow or JSON; - for standard input.")]


def option(help: str, panel: str | None = None) -> Any:
    return typer.Option(help=help, rich_help_panel=panel)


def repeated(flag: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(flag, help=f"{help}; may repeat.", rich_help_panel=panel)


def reading(
    missing: Annotated[
        list[str] | None, repeated("--missing", "A value that means 'no value'", _READING)
    ] = None,
    decimal: Annotated[str | None, option("The decimal mark: . or ,", _READING)] = None,
    date_format: Annotated[str | None, option("Such as %d/%m/%Y.", _READING)] = None,
    timezone: Annotated[
        str | None, option("Of times that name none, such as Europe/Paris.", _READING)
    ] = None,
    encoding: Annotated[str | None, option("Such as cp1251.", _READING)] = None,
    sheet: Annotated[str | None, option("The name of a workbook's sheet.", _READING)] = None,
    header: Annotated[bool | None, option("Whether the first row holds the names.", _READING)] = None,
    header_line: Annotated[int | None, option("The line with the names, from 1.", _READING)] = None,
    first_line: Annotated[int | None, option("The first line of values.", _READING)] = None,
    last_line: Annotated[int | None, option("The last line of values.", _READING)] = None,
) -> Fields:
    cells = given(missing=missing, decimal=decimal, date_format=date_format, timezone=timezone)
    lines = given(header=header, header_line=header_line, first_line=first_line, last_line=last_line)
    return cells | lines | given(encoding=encoding, sheet=sheet)


def types(
    types: Annotated[
        list[str] | None, repeated("--type", "COLUMN=number, category or datetime", _READING)
    ] = None,
) -> Fields:
    return given(types=dict(pairs("--type", types)))


def with_fields(*groups: Callable[..., Fields]) -> Callable[[Command], Command]:
    """Give a command the options of each group, in place of its first parameter, which gets their fields."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            fields: Fields = {}
            for group in groups:
                fields |= group(**{name: values.pop(name) for name in signature(group).parameters})
            command(fields, **values)

        _, *parameters = signature(command).parameters.values()
        for group in groups:
            parameters += signature(group).parameters.values()
        # Typer reads a command's options from these two.
        keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
        vars(run)["__signature__"] = signature(command).replace(parameters=keywords)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def given(**fields: Any) -> Fields:
    """The options that were given; the server has the defaults."""
    return {name: value for name, value in fields.items() if value is not None and value not in ([], {})}


def pairs(flag: str, texts: list[str] | None) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts or ()]
    if not all(sign for _, sign, _ in split):
        fail(f"{flag} takes NAME=VALUE.", USAGE)
    return [(name, value) for name, _, value in split]
