"""`ordinate train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordinate.cli import remote
from ordinate.cli.remote import READING, USAGE, connected, contents, fail, given, pairs
from ordinate.cli.terminal import print_json, progress_bar, tell
from ordinate.cli.views import show_version
from ordinate.names import model_name_for

if TYPE_CHECKING:
    from ordinate import Client
    from ordinate.schemas.versions import Version

_VALIDATION = "Validation"
_INTERRUPTED = 130


def _many(flag: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(flag, help=f"{help}; may repeat.", rich_help_panel=panel)


def train(
    file: remote.TableFile,
    target: Annotated[list[str], typer.Option("--target", "-t", help="The column to predict; may repeat.")],
    name: Annotated[
        str | None, typer.Option("--name", "-n", help="The model; by default the file's name.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(help="auto, linear, svr or tree.", show_default="auto")
    ] = None,
    param: Annotated[list[str] | None, _many("--param", "NAME=VALUE, or NAME=A,B,C to search")] = None,
    features: Annotated[list[str] | None, _many("--feature", "A column to use")] = None,
    exclude: Annotated[list[str] | None, _many("--exclude", "A column to leave out")] = None,
    promote: Annotated[str | None, typer.Option(help="if_compatible, if_better, always or never.")] = None,
    description: Annotated[str | None, typer.Option(help="Kept with the version.")] = None,
    tag: Annotated[list[str] | None, _many("--tag", "NAME=VALUE")] = None,
    time_limit: Annotated[float | None, typer.Option(help="Seconds after which the training fails.")] = None,
    wait: Annotated[bool, typer.Option(help="Wait for the training to end.")] = True,
    folds: Annotated[
        int | None, typer.Option(help="0 skips validation.", rich_help_panel=_VALIDATION)
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="auto, shuffle or forward.", rich_help_panel=_VALIDATION)
    ] = None,
    order_by: Annotated[list[str] | None, _many("--order-by", "The order in time", _VALIDATION)] = None,
    group_by: Annotated[list[str] | None, _many("--group-by", "Groups share a fold", _VALIDATION)] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the folds.", rich_help_panel=_VALIDATION)] = None,
    types: Annotated[
        list[str] | None, _many("--type", "COLUMN=number, category or datetime", READING)
    ] = None,
    missing: remote.Missing = None,
    decimal: remote.DecimalMark = None,
    date_format: remote.DateFormat = None,
    header: remote.HeaderOption = None,
    sheet: remote.SheetOption = None,
    as_json: remote.AsJson = False,
    url: remote.Url = None,
) -> None:
    """Train the next version of a model from a file."""
    fields = given(target=target, algorithm=algorithm, features=features, exclude=exclude, promote=promote)
    fields |= given(folds=folds, split=split, order_by=order_by, group_by=group_by, seed=seed)
    fields |= given(description=description, tags=dict(pairs("--tag", tag)), time_limit=time_limit)
    fields |= given(types=dict(pairs("--type", types)), missing=missing, decimal=decimal)
    fields |= given(date_format=date_format, header=header, sheet=sheet, wait=None if wait else 0)
    for key, values in pairs("--param", param):
        fields.setdefault(f"params.{key}", []).extend(values.split(","))
    name = name or model_name_for(file.name)
    if name is None:
        fail(f"{file.name!r} does not make a model's name. Give one with --name.", USAGE)
    with connected(url) as client:
        version = _watch(client, name, contents(file), fields)
    (print_json if as_json else show_version)(version)


def _watch(client: "Client", name: str, table: Path | bytes, fields: dict[str, Any]) -> "Version":
    numbers: set[int] = set()
    try:
        with progress_bar() as draw:

            def report(version: "Version") -> None:
                numbers.add(version.version)
                draw(version)

            return client.train(name, table, on_progress=report, **fields)
    except KeyboardInterrupt:
        tell(*(f"The training goes on. `ordinate cancel {name}@{number}` stops it." for number in numbers))
        raise typer.Exit(_INTERRUPTED) from None
