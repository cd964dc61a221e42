"""Printing. Results go to standard output; progress, warnings and errors to standard error."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

import typer

from ordinate.formatting import FIELD_NAME, figure

if TYPE_CHECKING:
    from ordinate.schemas.versions import Version

# Names come from users' files, and must not reach the terminal as control codes.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}
_UNLIMITED_WIDTH = 100_000
# The options that repeat are named in the singular.
_FLAGS = {
    "features": "feature",
    "interactions": "interaction",
    "params": "param",
    "tags": "tag",
    "transforms": "transform",
    "types": "type",
}


def say(*lines: str) -> None:
    for line in lines:
        typer.echo(line.translate(_CONTROLS))


def tell(*lines: str) -> None:
    for line in lines:
        typer.echo(line.translate(_CONTROLS), err=True)


def with_flags(message: str) -> str:
    """A message of the server's, with an option in place of each field that it names."""
    from ordinate.schemas.predictions import PredictRequest
    from ordinate.schemas.requests import TrainRequest

    has_flag = {*TrainRequest.model_fields, *PredictRequest.model_fields, "expected"} - {"dataset"}

    def flag(field: re.Match[str]) -> str:
        if field[1] not in has_flag:
            return field[0]
        name, value = _FLAGS.get(field[1], field[1]), field[2][1:]
        return f"--{name.replace('_', '-')} {value}".strip()

    return FIELD_NAME.sub(flag, message)


def print_json(reply: Any) -> None:
    from pydantic_core import to_json

    typer.echo(to_json(reply, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers are aligned right. In a pipe, no cell is wrapped."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    listed, table = list(rows), Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        is_number = any(isinstance(row[place], int | float) for row in listed)
        table.add_column(Text(cell_text(heading)), justify="right" if is_number else "left", overflow="fold")
    for row in listed:
        table.add_row(*(Text(cell_text(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return figure(value)
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    return "-" if value in (None, "") else str(value).translate(_CONTROLS)


def params_text(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={cell_text(value)}" for name, value in params.items())


@contextmanager
def progress_bar() -> Iterator[Callable[["Version"], None]]:
    """What to call with each report of a training. Only a terminal gets the bar."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:-1], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("sending", total=None)
        yield lambda version: bar.update(
            task, description=version.status, completed=version.progress, total=1
        )
