"""What the commands that call a server share. The client loads only when one runs, to keep `--help` quick."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from ordinate import errors
from ordinate.cli.terminal import tell

if TYPE_CHECKING:
    from ordinate import Client

READING = "Reading the file"
STANDARD_STREAM = Path("-")
USAGE = 2

Url = Annotated[
    str | None, typer.Option(envvar="ORDINATE_URL", help="The server.", show_default="http://localhost:8000")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")]
RefArgument = Annotated[
    str, typer.Argument(help="sales (the live version), sales@3, sales@latest or sales@staging.")
]
NameArgument = Annotated[str, typer.Argument(help="The model's name.")]
TableFile = Annotated[Path, typer.Argument(help="CSV, Excel, Parquet, Arrow or JSON; - for standard input.")]
Reason = Annotated[str | None, typer.Option(help="Kept in the model's history.")]
Missing = Annotated[
    list[str] | None, typer.Option(help="A value that means 'no value'; may repeat.", rich_help_panel=READING)
]
DecimalMark = Annotated[str | None, typer.Option(help="The decimal mark: . or ,", rich_help_panel=READING)]
DateFormat = Annotated[str | None, typer.Option(help="Such as %d/%m/%Y.", rich_help_panel=READING)]
HeaderOption = Annotated[
    bool | None, typer.Option(help="Whether the first row holds the names.", rich_help_panel=READING)
]
SheetOption = Annotated[
    str | None, typer.Option(help="The name of a workbook's sheet.", rich_help_panel=READING)
]

_EXIT_CODES: dict[type[errors.OrdinateError], int] = {
    errors.InvalidInput: 3,
    errors.TooLarge: 3,
    errors.NotFound: 4,
    errors.Conflict: 5,
    errors.Unauthenticated: 6,
    errors.Forbidden: 6,
    errors.Busy: 7,
    errors.Unavailable: 7,
}


@contextmanager
def connected(url: str | None) -> Iterator["Client"]:
    """A client whose errors end the command with their message and the exit code of their kind."""
    from ordinate import Client
    from ordinate.client.replies import OrdinateWarning

    try:
        # The commands print warnings in full themselves.
        with Client(url) as client, warnings.catch_warnings(action="ignore", category=OrdinateWarning):
            yield client
    except errors.OrdinateError as error:
        code = next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)
        fail(error.detail, code, *map(_located, error.errors if len(error.errors) > 1 else ()))
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        fail(f"{error.strerror}: {error.filename}" if error.filename else str(error), USAGE)


def fail(message: str, code: int, *details: str) -> NoReturn:
    tell(f"Error: {message}", *details)
    raise typer.Exit(code)


def contents(file: Path) -> Path | bytes:
    return sys.stdin.buffer.read() if file == STANDARD_STREAM else file


def write(file: Path, data: bytes) -> None:
    if file == STANDARD_STREAM:
        typer.echo(data, nl=False)
    else:
        file.write_bytes(data)


def given(**fields: Any) -> dict[str, Any]:
    """The options that were given; the server has the defaults."""
    return {name: value for name, value in fields.items() if value is not None and value not in ([], {})}


def pairs(option: str, texts: list[str] | None) -> list[tuple[str, str]]:
    split = [text.partition("=") for text in texts or ()]
    if not all(sign for _, sign, _ in split):
        fail(f"{option} takes NAME=VALUE.", USAGE)
    return [(name, value) for name, _, value in split]


def numbered(client: "Client", ref: str) -> tuple[str, int]:
    """The name and the number of a ref that must say which version it means."""
    name, _, selector = ref.partition("@")
    if not selector:
        fail(f"NameArgument a version, as in {name}@3.", USAGE)
    return name, int(selector) if selector.isdecimal() else client.metrics(ref).version


def _located(entry: errors.ErrorEntry) -> str:
    place = []
    if entry.row is not None:
        place.append(f"row {entry.row}")
    if entry.column:
        place.append(repr(entry.column))
    return f"  {', '.join(place)}: {entry.message}" if place else f"  {entry.message}"
