"""The commands that show how a model does after training."""

from typing import Annotated

import typer

from ordinate.cli import options, views
from ordinate.cli.connecting import connected, contents
from ordinate.cli.exits import CHECK_FAILED, fail
from ordinate.cli.options import (
    AsJson,
    Fields,
    NameArgument,
    RefArgument,
    TableFile,
    Url,
    option,
    with_fields,
)
from ordinate.cli.terminal import cell_text, print_json


@with_fields(options.reading)
def evaluate(
    fields: Fields,
    ref: RefArgument,
    file: TableFile,
    min_r2: Annotated[float | None, option("Exit with 8 if R² is below this for any target.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Score a version on a file with true values."""
    with connected(url) as client:
        evaluation = client.evaluate(ref, contents(file), **fields)
    (print_json if as_json else views.show_evaluation)(evaluation)
    views.show_warnings(evaluation.warnings)
    if min_r2 is None:
        return
    for target, scores in evaluation.scores.items():
        # An undefined score must not pass a gate.
        if scores.r2 is None or not scores.r2 >= min_r2:
            found = "undefined" if scores.r2 is None else cell_text(scores.r2)
            fail(f"R² for {target!r} is {found}, and --min-r2 is {min_r2:g}.", CHECK_FAILED)


def drift(
    ref: RefArgument,
    hours: Annotated[int | None, typer.Option(help="How far back to look.", show_default="24")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Compare a version's recent traffic with its training rows."""
    with connected(url) as client:
        (print_json if as_json else views.show_drift)(client.drift(ref, hours))


@with_fields(options.reading)
def actuals(
    fields: Fields,
    name: NameArgument,
    file: TableFile,
    id: Annotated[str, option("The column of the ids that --record-by kept.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Send the true values of recorded predictions."""
    with connected(url) as client:
        match = client.actuals(name, contents(file), id=id, **fields)
    (print_json if as_json else views.show_match)(match)


def accuracy(
    name: NameArgument,
    days: Annotated[int | None, option("Only the predictions of today and this many days before.")] = None,
    every: Annotated[str | None, option("day, week or month.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show how a model's recorded predictions turned out."""
    with connected(url) as client:
        (print_json if as_json else views.show_accuracy)(client.accuracy(name, days=days, every=every))
