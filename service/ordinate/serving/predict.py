"""The one prediction path: any table, to the source matrix, to an outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordinate import tables
from ordinate.arrays import Counts, Floats
from ordinate.errors import ErrorEntry, InvalidInput, TooLarge
from ordinate.formatting import quote
from ordinate.model.features import source_matrix
from ordinate.schemas.predictions import Explanation, PredictionWarning, PredictRequest
from ordinate.schemas.tables import ReadOptions
from ordinate.serving.cache import LoadedModel
from ordinate.settings import Limits
from ordinate.tables.source import ParsedJson, Source

# A request that costs more than this many nanoseconds leaves the event loop.
_LOOP_NANOSECONDS = 2e6
_CELL_NANOSECONDS = 50
_READ_OPTIONS = frozenset(ReadOptions.model_fields)


# A table, or a source matrix that a protocol has made of plain numbers.
Rows = Source | Floats


@dataclass(slots=True)
class Outcome:
    """Arrays are `(rows, targets)`. `batch` is there if the table reader read the rows."""

    served: LoadedModel
    predictions: Floats
    warnings: list[PredictionWarning]
    batch: "tables.Batch | None" = None
    bounds: tuple[Floats, Floats] | None = None
    explanations: list[list[Explanation]] | None = None


class RefusedByStrict(InvalidInput):
    code = "strict_refusal"

    def __init__(self, warnings: Sequence[PredictionWarning]) -> None:
        first = warnings[0]
        super().__init__(
            f"`strict` refuses rows that draw a warning, such as {first.code} in {quote(first.column)}. "
            "Mend the rows, or leave `strict` out.",
            (ErrorEntry(warning.code, row, warning.column) for warning in warnings for row in warning.rows),
        )


def quick_source(served: LoadedModel, table: Rows, request: PredictRequest) -> Floats | None:
    """The source matrix of a request that is cheap enough for the event loop."""
    if request.explain:
        return None
    model = served.model
    affordable = _LOOP_NANOSECONDS / (model.row_cost + _CELL_NANOSECONDS * len(model.features))
    if isinstance(table, ParsedJson):
        return served.reader.read(table) if len(table.rows) <= affordable and _is_plain(request) else None
    return table if isinstance(table, np.ndarray) and len(table) <= affordable else None


def read_source(
    served: LoadedModel, table: Rows, request: PredictRequest, limits: Limits, *, as_table: bool
) -> tuple[Floats, "tables.Batch | None"]:
    """The source matrix of any request. A reply that is a table needs the batch."""
    if isinstance(table, np.ndarray):
        return table, None
    plain = table if isinstance(table, ParsedJson) and _is_plain(request) and not as_table else None
    if plain and (source := served.reader.read(plain)) is not None:
        return source, None
    features = served.model.features
    batch = tables.read_batch(table, [f.column for f in features], request, limits, keep=request.keep or ())
    return source_matrix(batch.table, features), batch


def compute_outcome(
    served: LoadedModel, source: Floats, request: PredictRequest, counts: Counts, limits: Limits
) -> Outcome:
    """Adds the rows to the drift `counts`."""
    model = served.model
    if request.explain:
        _check_explainable(len(source) * len(model.features) * len(model.targets), limits)
    predictions = model.predict(source)
    if request.strict and (warnings := model.screen(source, predictions, model.reference_bins.new_counts())):
        raise RefusedByStrict(warnings)
    outcome = Outcome(served, predictions, model.screen(source, predictions, counts))
    if request.interval:
        outcome.bounds = model.interval(source, predictions, request.interval)
    if request.explain:
        outcome.explanations = model.explain(source)
    return outcome


def _is_plain(request: PredictRequest) -> bool:
    return _READ_OPTIONS.isdisjoint(request.__pydantic_fields_set__)


def _check_explainable(contributions: int, limits: Limits) -> None:
    if contributions > limits.max_contributions:
        raise TooLarge(
            f"`explain` would give {contributions:,} contributions, and the limit is "
            f"{limits.max_contributions:,} (ORDINATE_MAX_CONTRIBUTIONS). Send fewer rows at a time.",
            code="too_many_contributions",
        )
