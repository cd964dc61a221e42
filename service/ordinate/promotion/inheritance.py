"""Before a retraining: carry over from the live version what its callers rely on."""

from dataclasses import replace

import polars as pl

from ordinate.promotion.compatibility import Interface, inherited, marks_of
from ordinate.schemas.training import TrainRequest
from ordinate.tables.columns import match_key
from ordinate.tables.table import Table


def continuing(live: Interface, table: Table, request: TrainRequest) -> tuple[Table, TrainRequest]:
    """With the live version's order of features and ways of reading a cell. Neither changes a fit."""
    if not live.features:
        return table, request
    marks = set[float | str]().union(*(marks_of(feature.reading) for feature in live.features))
    series = [table.frame.get_column(name) for name in _following(live.names, table.frame.columns)]
    by_name = {column.name: column for column in table.columns}
    columns = [inherited(by_name[each.name], live, _held(each, marks)) for each in series]
    features = request.features and _following(live.names, request.features)
    return (
        replace(table, frame=pl.DataFrame(series), columns=columns),
        request.model_copy(update={"features": features}),
    )


def _following(order: list[str], names: list[str]) -> list[str]:
    """`names`, with those that `order` has in its order."""
    rank = {match_key(name): position for position, name in enumerate(order)}
    known = sorted(
        (name for name in names if match_key(name) in rank), key=lambda name: rank[match_key(name)]
    )
    ranked = iter(known)
    return [next(ranked) if match_key(name) in rank else name for name in names]


def _held(series: pl.Series, marks: set[float | str]) -> set[float | str]:
    kind = {pl.Float64: float, pl.String: str}.get(type(series.dtype))
    return {mark for mark in marks if type(mark) is kind and mark in series}
