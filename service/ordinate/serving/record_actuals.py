"""True values on recorded predictions: attaching them by id, and reading the rows that have them."""

from collections.abc import Sequence

import polars as pl

from ordinate.errors import MAX_LISTED_ERRORS, ErrorEntry, InvalidInput, TooLarge
from ordinate.formatting import quote
from ordinate.monitoring import records as frames
from ordinate.registry import records
from ordinate.registry.database import Database
from ordinate.registry.records import RecordBatch
from ordinate.schemas.monitoring import ActualsMatch
from ordinate.schemas.tables import ColumnType
from ordinate.settings import MIB, Limits
from ordinate.tables.columns import Column, match_key
from ordinate.tables.table import Table

_READ_BYTES = 256 * MIB
# On SQLite, predictions cannot be recorded while a write lasts.
_WRITE_BYTES = 16 * MIB
_COLUMN_TYPES: dict[type, ColumnType] = {pl.Float64: "number", pl.String: "category", pl.Datetime: "datetime"}


class ConflictingActuals(InvalidInput):
    code = "conflicting_actuals"

    def __init__(self, id_column: str, rows: pl.Series, ids: pl.Series) -> None:
        super().__init__(
            f"The id {quote(ids[0])} has more than one true value. Give each id once, in a column that names "
            "one prediction.",
            (
                ErrorEntry("An earlier row gives this id another value.", row, id_column, cell=cell)
                for row, cell in zip(rows, ids, strict=True)
            ),
        )


class NoActuals(InvalidInput):
    code = "no_actuals"

    def __init__(self, name: str) -> None:
        super().__init__(
            f"No recorded prediction of {quote(name)} has a true value in this period. Predict with "
            "`record_by`, and then send the true values."
        )


def attach(database: Database, name: str, table: Table) -> ActualsMatch:
    """`table` has the ids, then the targets. A version's last prediction for an id gets its true values."""
    ids, truth = table.frame.to_series(), table.frame[:, 1:]
    usable = ids.is_not_null() & frames.has_actuals(truth)
    sent = pl.DataFrame({"id": ids}).with_row_index("row").filter(usable)
    distinct = _without_repeats(sent, truth, ids.name)
    while True:
        batches, places = _find(database, name, distinct)
        # A batch that was merged meanwhile has a new id, and must be found again.
        if _store(database, batches, places, truth):
            break
    never_predicted = distinct.join(places, on="row", how="anti")
    unmatched = sent.join(never_predicted, on="id", how="semi", maintain_order="left")
    return ActualsMatch(
        model=name,
        matched=sent.height - unmatched.height,
        unmatched=unmatched.height,
        unmatched_ids=unmatched["id"].head(MAX_LISTED_ERRORS).to_list(),
        skipped=table.row_count - sent.height,
    )


def _without_repeats(sent: pl.DataFrame, truth: pl.DataFrame, id_column: str) -> pl.DataFrame:
    is_first = sent["id"].is_first_distinct()
    if is_first.all():
        return sent
    valued = sent.with_columns(truth=truth[sent["row"]].to_struct())
    conflicts = valued.unique(["id", "truth"], keep="first", maintain_order=True).filter(
        ~pl.col("id").is_first_distinct()
    )
    if conflicts.height:
        raise ConflictingActuals(id_column, conflicts["row"], conflicts["id"])
    return sent.filter(is_first)


def _find(database: Database, name: str, sent: pl.DataFrame) -> tuple[list[RecordBatch], pl.DataFrame]:
    """The model's batches, and the `batch`, `position` and sent `row` of each record that has a sent id."""
    found = [pl.DataFrame(schema=dict.fromkeys(("batch", "position", "row"), pl.UInt32))]
    with database.read() as connection:
        database.allow_pauses(connection)
        batches = records.of_model(connection, name)
        numbers = {batch.id: number for number, batch in enumerate(batches)}
        for group in records.in_groups(batches, _READ_BYTES):
            recorded = pl.concat(
                pl.DataFrame({"id": frames.load(parts["ids"]).to_series()})
                .with_row_index("position")
                .with_columns(batch=pl.lit(numbers[batch_id], pl.UInt32))
                for batch_id, parts in records.parts_of(connection, group, "ids").items()
            )
            found.append(recorded.join(sent, on="id").select("batch", "position", "row"))
    places = pl.concat(found).sort("batch", "position", descending=[False, True])
    versions = pl.Series([batch.version for batch in batches], dtype=pl.UInt64).gather(places["batch"])
    # The places are newest first. One number for a version and a row is quicker to compare than a pair.
    version_and_row = versions * 2**32 + places["row"]
    return batches, places.with_columns(is_last=version_and_row.is_first_distinct())


def _store(database: Database, batches: list[RecordBatch], places: pl.DataFrame, truth: pl.DataFrame) -> bool:
    """Whether all of the batches still existed."""
    by_batch = {batches[part["batch"][0]].id: part for part in places.partition_by("batch")}
    for group in records.in_groups([batch for batch in batches if batch.id in by_batch], _WRITE_BYTES):
        with database.write(locked=False) as connection:
            if len(records.lock(connection, group)) < len(group):
                return False
            for batch_id, parts in records.parts_of(connection, group, "outputs", "actuals").items():
                outputs = frames.load(parts["outputs"])
                before = frames.actuals_of(parts.get("actuals"), outputs)
                after = pl.DataFrame([_updated(column, by_batch[batch_id], truth) for column in before])
                if not after.equals(before):
                    data = frames.dump(after)
                    growth = len(data) - len(parts.get("actuals", b""))
                    records.set_actuals(connection, batch_id, data, frames.totals_of(outputs, after), growth)
    return True


def _updated(column: pl.Series, places: pl.DataFrame, truth: pl.DataFrame) -> pl.Series:
    """An earlier prediction for the same id loses its true value, so that the id counts once."""
    names = [name for name in truth.columns if match_key(name) == match_key(column.name)]
    if not names:
        return column
    given = places.with_columns(value=truth[names[0]].gather(places["row"])).drop_nulls("value")
    values = given.select(pl.when("is_last").then("value")).to_series()
    return column.clone().scatter(given["position"], values)


def matched_rows(
    database: Database, name: str, first_day: int, known: Sequence[Column], limits: Limits
) -> Table:
    """Each id that has a true value, with the inputs of its last prediction, oldest first.

    `known` are the live version's columns, whose ways of reading a cell the table keeps.
    """
    with database.read() as connection:
        database.allow_pauses(connection)
        batches = records.with_actuals(connection, name, first_day)[::-1]
        if not batches:
            raise NoActuals(name)
        pieces: list[pl.DataFrame] = []
        ids: list[pl.Series] = []
        cell_count = 0
        for batch in batches:
            parts = records.parts_of(connection, [batch.id], "ids", "inputs", "actuals")[batch.id]
            actuals = frames.load(parts["actuals"])
            has_actuals = frames.has_actuals(actuals)
            ids.append(frames.load(parts["ids"]).to_series().filter(has_actuals))
            pieces.append(frames.load(parts["inputs"]).hstack(actuals).filter(has_actuals))
            cell_count += pieces[-1].height * (pieces[-1].width + 1)
            _check_cells(cell_count, limits)
    frame, all_ids = pl.concat(pieces, how="diagonal_relaxed"), pl.concat(ids).alias(ids[-1].name)
    if match_key(all_ids.name) not in map(match_key, frame.columns):
        frame = frame.insert_column(0, all_ids)
    frame = frame.filter(all_ids.is_last_distinct()).rechunk()
    readings = {(column.name, column.type): column for column in known}
    typed = [(series.name, _COLUMN_TYPES[type(series.dtype)]) for series in frame]
    return Table(frame, [readings.get(column, Column(*column)) for column in typed], [])


def _check_cells(cell_count: int, limits: Limits) -> None:
    if cell_count > limits.max_cells:
        raise TooLarge(
            f"The rows with true values have more than {limits.max_cells:,} cells (ORDINATE_MAX_CELLS). "
            "Ask for fewer `days`.",
            options=["days"],
        )
