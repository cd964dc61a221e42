"""`ordinate predict`."""

from pathlib import Path
from typing import Annotated

import typer

from ordinate.cli import options
from ordinate.cli.connecting import STANDARD_STREAM, connected, contents, write
from ordinate.cli.exits import USAGE, fail
from ordinate.cli.options import Fields, given, option, pairs, repeated, with_fields
from ordinate.cli.terminal import tell
from ordinate.cli.views import show_warnings


def _prediction(
    keep: Annotated[
        list[str] | None, repeated("--keep", "A column to copy into the reply, or * for all")
    ] = None,
    interval: Annotated[float | None, option("Add limits at this level, such as 0.9.")] = None,
    interval_of: Annotated[str | None, option("mean, for the interval of the mean response.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add each column's contribution.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail where there would be a warning.")] = False,
    record_by: Annotated[str | None, option("A column of ids under which to keep the predictions.")] = None,
) -> Fields:
    return given(
        keep=keep,
        interval=interval,
        interval_of=interval_of,
        explain=explain,
        strict=strict,
        record_by=record_by,
    )


@with_fields(_prediction, options.reading)
def predict(
    fields: Fields,
    ref: options.RefArgument,
    file: Annotated[Path | None, typer.Argument(help="The rows; - for standard input.")] = None,
    cells: Annotated[
        list[str] | None, typer.Option("--set", "-s", help="COLUMN=VALUE, for one row in place of a file.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the CSV goes.")] = STANDARD_STREAM,
    as_json: options.AsJson = False,
    url: options.Url = None,
) -> None:
    """Predict for the rows of a file, and print CSV."""
    if bool(file) == bool(cells):
        fail("Give a file, or one row as --set COLUMN=VALUE.", USAGE)
    if file and STANDARD_STREAM not in (file, output) and file.resolve() == output.resolve():
        fail("--output would overwrite the rows. Name another file.", USAGE)
    with connected(url) as client:
        table = contents(file) if file else {name: value or None for name, value in pairs("--set", cells)}
        if as_json:
            prediction = client.predict(ref, table, **fields)
            write(output, prediction.model_dump_json(exclude_none=True).encode() + b"\n")
            show_warnings(prediction.warnings)
        else:
            reply = client.predict_file(ref, table, **fields)
            write(output, reply.content)
            for code, count in reply.warnings.items():
                tell(f"Warning: {code} ({count:,}). --json says where.")
