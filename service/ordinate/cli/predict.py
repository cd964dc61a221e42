"""The commands that send a version new rows."""

from pathlib import Path
from typing import Annotated

import typer

from ordinate.cli import remote
from ordinate.cli.remote import STANDARD_STREAM, USAGE, connected, contents, fail, given, pairs, write
from ordinate.cli.terminal import print_json, tell
from ordinate.cli.views import show_evaluation, show_warnings


def predict(
    ref: remote.RefArgument,
    file: Annotated[Path | None, typer.Argument(help="The rows; - for standard input.")] = None,
    cells: Annotated[
        list[str] | None, typer.Option("--set", "-s", help="COLUMN=VALUE, for one row in place of a file.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the CSV goes.")] = STANDARD_STREAM,
    keep: Annotated[list[str] | None, typer.Option(help="A column to copy into the CSV; may repeat.")] = None,
    interval: Annotated[float | None, typer.Option(help="Add bounds at this level, such as 0.9.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add each column's contribution.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail where there would be a warning.")] = False,
    missing: remote.Missing = None,
    decimal: remote.DecimalMark = None,
    date_format: remote.DateFormat = None,
    header: remote.HeaderOption = None,
    sheet: remote.SheetOption = None,
    as_json: remote.AsJson = False,
    url: remote.Url = None,
) -> None:
    """Predict for the rows of a file, and print CSV."""
    if bool(file) == bool(cells):
        fail("Give a file, or one row as --set COLUMN=VALUE.", USAGE)
    if as_json and keep:
        fail("--keep is for CSV; leave out --json.", USAGE)
    if file and STANDARD_STREAM not in (file, output) and file.resolve() == output.resolve():
        fail("--output would overwrite the rows. NameArgument another file.", USAGE)
    fields = given(keep=keep, interval=interval, explain=explain, strict=strict, missing=missing)
    fields |= given(decimal=decimal, date_format=date_format, header=header, sheet=sheet)
    with connected(url) as client:
        table = contents(file) if file else {name: value or None for name, value in pairs("--set", cells)}
        if as_json:
            prediction = client.predict(ref, table, **fields)
            write(output, prediction.model_dump_json(exclude_none=True).encode() + b"\n")
            show_warnings(prediction.warnings)
        else:
            reply = client.predict_file(ref, table, **fields)
            write(output, reply.content)
            tell(
                *(
                    f"Warning: {code} ({count:,}). --json says where."
                    for code, count in reply.warnings.items()
                )
            )


def evaluate(
    ref: remote.RefArgument,
    file: remote.TableFile,
    missing: remote.Missing = None,
    decimal: remote.DecimalMark = None,
    date_format: remote.DateFormat = None,
    header: remote.HeaderOption = None,
    sheet: remote.SheetOption = None,
    as_json: remote.AsJson = False,
    url: remote.Url = None,
) -> None:
    """Score a version on a file with true values."""
    fields = given(missing=missing, decimal=decimal, date_format=date_format, header=header, sheet=sheet)
    with connected(url) as client:
        evaluation = client.evaluate(ref, contents(file), **fields)
    (print_json if as_json else show_evaluation)(evaluation)
    show_warnings(evaluation.warnings)
