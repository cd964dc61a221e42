"""`ordinate train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ordinate.cli import options
from ordinate.cli.connecting import connected, contents
from ordinate.cli.exits import CHECK_FAILED, INTERRUPTED, USAGE, fail
from ordinate.cli.options import Fields, given, option, pairs, repeated, with_fields
from ordinate.cli.terminal import print_json, progress_bar, tell
from ordinate.cli.views import show_version
from ordinate.names import model_name_for

if TYPE_CHECKING:
    from ordinate import Client
    from ordinate.schemas.versions import Version

Texts = list[str] | None

_MODEL, _TERMS, _VALIDATION, _VERSION = "The model", "Terms", "Validation", "The version"


def _model(
    target: Annotated[
        Texts, typer.Option("--target", "-t", help="The column to predict; may repeat.")
    ] = None,
    features: Annotated[Texts, repeated("--feature", "A column to use", _MODEL)] = None,
    exclude: Annotated[Texts, repeated("--exclude", "A column to leave out", _MODEL)] = None,
    algorithm: Annotated[
        Texts, repeated("--algorithm", "auto (the default), linear, svr, tree, boosted or blend", _MODEL)
    ] = None,
    param: Annotated[Texts, repeated("--param", "NAME=VALUE, or NAME=A,B,C to search", _MODEL)] = None,
    weight: Annotated[str | None, option("A column of row weights.", _MODEL)] = None,
    minimum: Annotated[Texts, repeated("--minimum", "TARGET=VALUE, or TARGET=null for none", _MODEL)] = None,
    maximum: Annotated[Texts, repeated("--maximum", "TARGET=VALUE", _MODEL)] = None,
) -> Fields:
    fields = given(target=target, features=features, exclude=exclude, algorithm=algorithm, weight=weight)
    for name, values in pairs("--param", param):
        fields.setdefault(f"params.{name}", []).extend(values.split(","))
    return fields | _dotted("minimum", "--minimum", minimum) | _dotted("maximum", "--maximum", maximum)


def _terms(
    interactions: Annotated[Texts, repeated("--interaction", "COLUMN:COLUMN", _TERMS)] = None,
    transforms: Annotated[Texts, repeated("--transform", "COLUMN=log, sqrt or none", _TERMS)] = None,
    reference: Annotated[Texts, repeated("--reference", "COLUMN=LEVEL, the baseline", _TERMS)] = None,
    order: Annotated[Texts, repeated("--order", "COLUMN=LEVEL, from the lowest level up", _TERMS)] = None,
    covariance: Annotated[str | None, option("auto, classical, hc3, cluster or hac.", _TERMS)] = None,
) -> Fields:
    return (
        given(interactions=interactions, covariance=covariance)
        | _dotted("transforms", "--transform", transforms)
        | _dotted("reference", "--reference", reference)
        | _dotted("order", "--order", order)
    )


def _validation(
    folds: Annotated[int | None, option("0 skips validation.", _VALIDATION)] = None,
    split: Annotated[str | None, option("auto, shuffle or forward.", _VALIDATION)] = None,
    order_by: Annotated[
        Texts, repeated("--order-by", "A column that gives the order in time", _VALIDATION)
    ] = None,
    group_by: Annotated[
        Texts, repeated("--group-by", "Rows that agree on this column share a fold", _VALIDATION)
    ] = None,
    seed: Annotated[int | None, option("Seeds the folds.", _VALIDATION)] = None,
) -> Fields:
    return given(folds=folds, split=split, order_by=order_by, group_by=group_by, seed=seed)


def _version(
    like: Annotated[str | None, option("Take the other options from this version.", _VERSION)] = None,
    append: Annotated[
        bool | None, typer.Option("--append", help="Add the rows to its table.", rich_help_panel=_VERSION)
    ] = None,
    promote: Annotated[
        str | None, option("if_sound (the default), if_better, if_compatible, always or never.", _VERSION)
    ] = None,
    description: Annotated[str | None, option("Kept with the version.", _VERSION)] = None,
    tag: Annotated[Texts, repeated("--tag", "NAME=VALUE", _VERSION)] = None,
    time_limit: Annotated[float | None, option("Seconds after which the training fails.", _VERSION)] = None,
) -> Fields:
    labels = given(description=description, tags=dict(pairs("--tag", tag)))
    return labels | given(like=like, append=append, promote=promote, time_limit=time_limit)


@with_fields(_model, _terms, _validation, _version, options.types, options.reading)
def train(
    fields: Fields,
    file: options.TableFile,
    name: Annotated[
        str | None, typer.Option("--name", "-n", help="The model; by default the file's name.")
    ] = None,
    wait: Annotated[bool, option("Wait for the training to end.")] = True,
    require_promotion: Annotated[
        bool, typer.Option("--require-promotion", help="Exit with 8 unless the new version goes live.")
    ] = False,
    as_json: options.AsJson = False,
    url: options.Url = None,
) -> None:
    """Train the next version of a model from a file. With no --target, it is trained like the live one."""
    name = name or model_name_for(file.name)
    if name is None:
        fail(f"{file.name!r} does not make a model's name. Give one with --name.", USAGE)
    if require_promotion and not wait:
        fail("--require-promotion must wait for the training; leave out --no-wait.", USAGE)
    if not wait:
        fields["wait"] = 0
    with connected(url) as client:
        version = _train_with_progress(client, name, contents(file), fields)
    (print_json if as_json else show_version)(version)
    if require_promotion and not (version.promotion and version.promotion.promoted):
        fail(f"{name}@{version.version} did not go live.", CHECK_FAILED)


def _dotted(field: str, flag: str, texts: Texts) -> Fields:
    fields: Fields = {}
    for column, value in pairs(flag, texts):
        fields.setdefault(f"{field}.{column}", []).append(value)
    return fields


def _train_with_progress(client: "Client", name: str, table: Path | bytes, fields: Fields) -> "Version":
    numbers: set[int] = set()
    try:
        with progress_bar() as draw:

            def report(version: "Version") -> None:
                numbers.add(version.version)
                draw(version)

            return client.train(name, table, on_progress=report, **fields)
    except KeyboardInterrupt:
        tell(*(f"The training goes on. `ordinate cancel {name}@{number}` stops it." for number in numbers))
        raise typer.Exit(INTERRUPTED) from None
