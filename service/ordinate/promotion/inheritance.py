"""Before a retraining: carry over from the live version what its callers rely on."""

from dataclasses import replace

import polars as pl

from ordinate.formatting import quote
from ordinate.promotion.compatibility import LOST_FEATURE, STILL_LEFT_OUT, Interface, identity
from ordinate.schemas.common import Note
from ordinate.schemas.requests import TrainRequest
from ordinate.settings import Limits
from ordinate.tables.columns import Column, match_key
from ordinate.tables.table import Table
from ordinate.training.column_roles import assign_roles
from ordinate.training.columns import choose_features

_DATA_TYPES = {"number": pl.Float64(), "category": pl.String(), "datetime": pl.Datetime("us")}


def inherit_live_columns(live: Interface, table: Table, request: TrainRequest) -> tuple[Table, TrainRequest]:
    """Order and parse columns as the live version does, and keep to its features."""
    if not live.features:
        return table, request
    by_name = {column.name: column for column in table.columns}
    names = _in_order_of(live.names, table.frame.columns)
    typed = [_typed_if_blank(table.frame.get_column(name), by_name[name], live) for name in names]
    series = [values for values, _ in typed]
    columns = [_inherit_reading(column, values, live) for values, column in typed]
    features = request.features and _in_order_of(live.names, request.features)
    table = replace(table, frame=pl.DataFrame(series), columns=columns)
    if not features and request.promote in ("if_sound", "if_better"):
        table, features = _steady_features(live, table, request)
    return table, request.model_copy(update={"features": features})


def _steady_features(live: Interface, table: Table, request: TrainRequest) -> tuple[Table, list[str] | None]:
    """The features to name, if the table alone would give others only by the chance of its rows.

    A column such as snowfall is constant or blank in some nights' tables. Once it was left out, callers need
    not send it, and every later table in which it varies would be held. A feature that cannot be kept gets a
    note, for which the version is held.
    """
    roles = assign_roles(request, table.columns, Limits())
    chosen, notes = choose_features(table, roles)
    left_out = set(map(match_key, live.left_out))
    returning = [name for name in chosen if match_key(name) in left_out]
    staying = [
        note.column
        for note in notes
        if note.column and note.column not in roles.group_by
        if identity(table.column(note.column)) in live.by_identity
    ]
    wanted = {*chosen, *staying} - set(returning)
    placed = set(map(match_key, [*wanted, *roles.targets, *roles.excluded, *roles.weight, *roles.group_by]))
    lost = [_lost_note(name) for name in live.names if match_key(name) not in placed]
    features = [name for name in table.frame.columns if name in wanted]
    if not features or features == chosen:
        return replace(table, notes=[*table.notes, *lost]), None
    notes = [note for note in notes if note.column not in staying]
    return replace(table, notes=[*table.notes, *notes, *map(_left_out_note, returning), *lost]), features


def _left_out_note(name: str) -> Note:
    message = f"{quote(name)} was left out, as it is in the live version. Name it in `features` to use it."
    return Note(code=STILL_LEFT_OUT, column=name, message=message)


def _lost_note(name: str) -> Note:
    message = f"{quote(name)} is a feature of the live version, and this table has no usable values for it."
    return Note(code=LOST_FEATURE, column=name, message=message)


def _typed_if_blank(values: pl.Series, column: Column, live: Interface) -> tuple[pl.Series, Column]:
    """A blank column has no type of its own, so it takes that of the live version's feature."""
    if values.null_count() == len(values):
        for feature in live.features:
            if match_key(feature.name) == match_key(column.name):
                return values.cast(_DATA_TYPES[feature.type]), replace(feature, name=column.name)
    return values, column


def _in_order_of(order: list[str], names: list[str]) -> list[str]:
    """`names`, where those that `order` also has trade places to follow it."""
    rank = {match_key(name): position for position, name in enumerate(order)}
    shared = [name for name in names if match_key(name) in rank]
    ranked = iter(sorted(shared, key=lambda name: rank[match_key(name)]))
    return [next(ranked) if match_key(name) in rank else name for name in names]


def _inherit_reading(column: Column, values: pl.Series, live: Interface) -> Column:
    """The column, read as the live version reads it wherever the new table says nothing else."""
    if identity(column) not in live.by_identity:
        return column
    before, now = live.by_identity[identity(column)].reading, column.reading
    dates = now if now.date_order or now.date_format else before
    # A mark for "no value" does not carry over if the new table holds it as a real value.
    texts = [text for text in before.missing if column.type != "category" or text not in values]
    numbers = [number for number in before.missing_numbers if column.type != "number" or number not in values]
    reading = replace(
        now,
        # Release 0.1.0 kept a word such as "million" as a unit, and did not multiply by it.
        unit=now.unit or (None if now.scaled and not before.scaled else before.unit),
        scaled=now.scaled or before.scaled,
        flagged=now.flagged or before.flagged,
        day_numbers=now.day_numbers or before.day_numbers,
        timezone=now.timezone or (before.timezone if now.clock == before.clock else None),
        date_order=dates.date_order,
        date_format=dates.date_format,
        missing=tuple(dict.fromkeys([*now.missing, *texts])),
        missing_numbers=tuple(dict.fromkeys([*now.missing_numbers, *numbers])),
    )
    return replace(column, reading=reading)
