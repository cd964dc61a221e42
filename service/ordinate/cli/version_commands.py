"""The commands that inspect and move versions."""

from pathlib import Path
from typing import Annotated

import typer

from ordinate.cli import views
from ordinate.cli.connecting import STANDARD_STREAM, connected, contents, numbered, write
from ordinate.cli.options import AsJson, NameArgument, RefArgument, Url, given, option
from ordinate.cli.summaries import show_summary
from ordinate.cli.terminal import print_json, say

Numbered = Annotated[str, typer.Argument(help="A version, such as sales@3 or sales@latest.")]
Reason = Annotated[str | None, option("Kept in the model's history.")]
Expected = Annotated[int | None, option("Fail unless the alias names this version now.")]


def models(as_json: AsJson = False, url: Url = None) -> None:
    """List the models."""
    with connected(url) as client:
        (print_json if as_json else views.show_models)(client.models())


def versions(name: NameArgument, as_json: AsJson = False, url: Url = None) -> None:
    """List a model's versions, newest first."""
    with connected(url) as client:
        (print_json if as_json else views.show_versions)(client.versions(name))


def metrics(ref: RefArgument, as_json: AsJson = False, url: Url = None) -> None:
    """Show how good a version is."""
    with connected(url) as client:
        (print_json if as_json else views.show_metrics)(client.metrics(ref))


def summary(ref: RefArgument, as_json: AsJson = False, url: Url = None) -> None:
    """Show what a version learned."""
    with connected(url) as client:
        (print_json if as_json else show_summary)(client.summary(ref))


def promote(
    ref: Numbered,
    alias: Annotated[str, typer.Option(help="The alias to move.")] = "live",
    reason: Reason = None,
    expected: Expected = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a version live, or point another alias at it."""
    with connected(url) as client:
        model = client.promote(*numbered(client, ref), alias, reason, expected=expected)
        (print_json if as_json else views.show_aliases)(model)


def rollback(
    name: NameArgument,
    reason: Reason = None,
    expected: Expected = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Return a model to the version that was live before."""
    with connected(url) as client:
        (print_json if as_json else views.show_aliases)(client.rollback(name, reason, expected=expected))


def cancel(ref: Numbered, as_json: AsJson = False, url: Url = None) -> None:
    """Stop a training."""
    with connected(url) as client:
        (print_json if as_json else views.show_version)(client.cancel(*numbered(client, ref)))


def delete(
    ref: Annotated[str, typer.Argument(help="A model, or one version such as sales@3.")],
    force: Annotated[bool, typer.Option("--force", help="Delete a model even if it has an alias.")] = False,
    url: Url = None,
) -> None:
    """Delete a version, or a model with all its versions."""
    with connected(url) as client:
        if "@" in ref:
            client.delete_version(*numbered(client, ref))
        else:
            client.delete_model(ref, force=force)
    say(f"Deleted {ref}.")


def export(
    ref: RefArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default NAME-VERSION.safetensors.")
    ] = None,
    url: Url = None,
) -> None:
    """Save a version to a file, to import it on another server."""
    with connected(url) as client:
        version = client.metrics(ref)
        file = output or Path(f"{version.model}-{version.version}.safetensors")
        write(file, client.export(f"{version.model}@{version.version}"))
    if file != STANDARD_STREAM:
        say(str(file))


def import_(
    name: NameArgument,
    file: Annotated[Path, typer.Argument(help="What `export` wrote; - for standard input.")],
    promote: Annotated[str | None, typer.Option(help="if_compatible, always or never.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add an exported version to a model."""
    with connected(url) as client:
        version = client.import_model(name, contents(file), **given(promote=promote))
        (print_json if as_json else views.show_version)(version)
