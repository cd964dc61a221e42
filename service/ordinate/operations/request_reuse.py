"""A retraining takes the fields that it does not give from an earlier version's request."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.operations.session import Session
from ordinate.registry import versions
from ordinate.registry.paging import Row
from ordinate.schemas.requests import TrainRequest

# These speak of one training or one file. An inherited `last_line` would cut a longer file short.
_NOT_INHERITED = {"dataset", "like", "append", "description", "tags", "last_line"}
_LAYOUT = ("header_line", "first_line")


@dataclass(frozen=True)
class Recipe:
    """What an earlier version was asked for, and the table that it was trained on."""

    ref: str
    fields: dict[str, Any]
    dataset_id: str
    dataset_name: str | None
    used_columns: list[str]


class NoTarget(InvalidInput):
    def __init__(self, why: str) -> None:
        cause = f"Give `target`, the column to predict: {why}."
        super().__init__(cause, [ErrorEntry("Field required", column="target")], options=["target"])


async def find(session: Session, name: str, request: TrainRequest) -> Recipe | None:
    """The version that `like` names; or the live one, for a request that appends or has no target."""
    if request.like:
        # Appending trains on that version's rows, which only an admin of its model may have.
        session.caller.require("admin" if request.append else "read", request.like)
        await session.services.catalog.catch_up()
        version = await session.services.catalog.version(request.like)
        return _recipe(await session.read(versions.row_of, version.model, version.number))
    if request.target and not request.append:
        return None
    live = await session.read(versions.live_row, name)
    if live:
        return _recipe(live)
    if request.target:
        raise InvalidInput(
            f"{name!r} has no live version to `append` to. Train it on the whole table first.",
            code="nothing_to_append_to",
        )
    raise NoTarget(f"{name!r} has no live version to take it from")


def apply(recipe: Recipe | None, request: TrainRequest, reading: dict[str, Any]) -> TrainRequest:
    """The request in full. `reading` has the options that a stored dataset was read with."""
    given = request.given_fields()
    inherited = _inherited(recipe.fields, given) | {"like": recipe.ref} if recipe else {}
    if "types" in reading:
        given["types"] = reading["types"] | given.get("types", {})
    try:
        return TrainRequest.model_validate(inherited | reading | given)
    except ValidationError as error:
        entries = [
            ErrorEntry(
                entry["msg"].removeprefix("Value error, "),
                column=".".join(map(str, entry["loc"][:2])) or None,
            )
            for entry in error.errors()
        ]
        first = f"`{entries[0].column}`: {entries[0].message}" if entries[0].column else entries[0].message
        source = recipe.ref if recipe else "the dataset"
        raise InvalidInput(
            f"The request does not fit with what it takes from {source}: {first}.", entries
        ) from None


@contextmanager
def naming_inherited_layout(asked: TrainRequest, request: TrainRequest) -> Iterator[None]:
    """A file that is laid out anew is refused for options that its sender did not give, so name them."""
    try:
        yield
    except InvalidInput as error:
        inherited = [
            name for name in _LAYOUT if getattr(request, name) and name not in asked.model_fields_set
        ]
        if not inherited or asked.dataset:
            raise
        values = " and ".join(f"`{name}` {getattr(request, name)}" for name in inherited)
        cause = (
            f"{error.cause} It was read with {values}, as {request.like} was. Give others if it has changed."
        )
        options = dict.fromkeys([*error.options, *inherited])
        raise InvalidInput(
            cause, error.errors, code=error.code, advice=error.advice, options=options
        ) from None


def _recipe(row: Row) -> Recipe:
    ref = f"{row.model}@{row.number}"
    if row.dataset_id is None:
        raise InvalidInput(
            f"{ref} was imported, so it has no request or table to reuse. "
            "Send the whole table, with `target`.",
            code="no_recipe",
            options=["target"],
        )
    used = [*row.card["targets"], *(feature["name"] for feature in row.card["features"])]
    return Recipe(ref, row.request, row.dataset_id, row.dataset_name, used)


def _inherited(earlier: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The earlier fields, without those that would contradict the given ones."""
    dropped = set(_NOT_INHERITED)
    # Forcing one version through, or holding one back, must not settle the fate of all later ones.
    if earlier.get("promote") != "if_better":
        dropped.add("promote")
    if given.get("algorithm", earlier.get("algorithm")) != earlier.get("algorithm"):
        dropped.add("params")
    # Alone, it would silently skip the first rows of a file that starts higher up.
    if not earlier.get("header_line") or "header_line" in given:
        dropped.add("first_line")
    if given.get("features"):
        dropped.add("exclude")
    if given.get("split") == "shuffle":
        dropped.add("order_by")
    if given.get("order_by"):
        dropped.add("split")
    fields = {name: value for name, value in earlier.items() if name not in dropped}
    if fields.get("features"):
        taken = {*(given.get("exclude") or ()), *given.get("target", ())}
        fields["features"] = [name for name in fields["features"] if name not in taken] or None
    return fields
