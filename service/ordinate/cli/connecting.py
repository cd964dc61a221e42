"""What the commands that call a server share. The client loads only when one runs, to keep `--help` quick."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ordinate.cli.exits import USAGE, fail, fail_with
from ordinate.errors import OrdinateError

if TYPE_CHECKING:
    from ordinate import Client

STANDARD_STREAM = Path("-")


@contextmanager
def connected(url: str | None) -> Iterator["Client"]:
    """A client whose errors end the command with their message and the exit code of their kind."""
    from ordinate import Client
    from ordinate.client.replies import OrdinateWarning

    try:
        # The commands print warnings in full themselves.
        with Client(url) as client, warnings.catch_warnings(action="ignore", category=OrdinateWarning):
            yield client
    except OrdinateError as error:
        fail_with(error)
    except BrokenPipeError:
        raise
    except OSError as error:
        fail(f"{error.strerror}: {error.filename}" if error.filename else str(error), USAGE)


def contents(file: Path) -> Path | bytes:
    return sys.stdin.buffer.read() if file == STANDARD_STREAM else file


def write(file: Path, data: bytes) -> None:
    if file == STANDARD_STREAM:
        typer.echo(data, nl=False)
    else:
        file.write_bytes(data)


def numbered(client: "Client", ref: str) -> tuple[str, int]:
    """The name and the number of a ref that must say which version it means."""
    name, _, selector = ref.partition("@")
    if not selector:
        fail(f"Name a version, as in {name}@3.", USAGE)
    return name, int(selector) if selector.isdecimal() else client.metrics(ref).version
