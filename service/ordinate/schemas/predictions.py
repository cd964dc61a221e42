"""Prediction requests and replies."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, Field

from ordinate.schemas.common import ColumnNames, OfVersion, Reply, Request, Text
from ordinate.schemas.tables import ReadOptions, TableBody

PerRow = list[float] | list[list[float]]


class PredictOptions(Request):
    """What to add to the predictions."""

    interval: float | None = Field(None, gt=0, lt=1, description="Add `lower` and `upper` at this level.")
    interval_of: Literal["row", "mean"] = Field(
        "row", description="`mean` gives the confidence interval of the mean, for least squares."
    )
    explain: bool = Field(False, description="Add each column's contribution.")
    strict: bool = Field(False, description="Refuse the request where there would be a warning.")
    keep: ColumnNames | None = Field(None, description="Columns to copy into the reply; `*` is all of them.")
    mark_warnings: bool = Field(False, description="Add `row_warnings`, which gives each row's warnings.")
    record_by: Text | None = Field(
        None, description="Record each prediction under its id in this column, to be joined to true values."
    )


class PredictRequest(PredictOptions, ReadOptions):
    """The fields of a prediction request, apart from its table."""


class ModelPredictRequest(PredictRequest):
    """The fields of `/predict`, apart from its table."""

    model: str | None = Field(None, description="The version, such as `sales` or `sales@3`.")


class PredictBody(PredictRequest, TableBody):
    """Rows to predict for."""


class ModelPredictBody(ModelPredictRequest, TableBody):
    """Rows to predict for, and the version to ask."""


class PredictionWarning(Reply):
    """Rows that were predicted, but deserve less trust."""

    model_config = ConfigDict(from_attributes=True)

    code: str = Field(
        description="`missing_value`, `unseen_category`, `out_of_range`, `negative_prediction`."
    )
    column: str
    count: int
    rows: list[int] = Field(description="The first ten.")


@dataclass
class WarnedRows:
    """A `PredictionWarning` inside a server, where a pydantic model would take a tenth of a request."""

    code: str
    column: str
    count: int
    rows: list[int]


class Explanation(Reply):
    """`base` and the `contributions` add up to the prediction."""

    base: float
    contributions: dict[str, float]
    path: list[str] | None = Field(None, description="A tree's tests, from the root.")


class Prediction(OfVersion):
    """One number per row, or one list per row for several targets."""

    targets: list[str]
    predictions: PerRow
    lower: PerRow | None = None
    upper: PerRow | None = None
    explanations: list[Explanation] | list[list[Explanation]] | None = None
    kept: dict[str, list[Any]] | None = Field(None, description="The columns that `keep` names, as sent.")
    row_warnings: list[str] | None = Field(None, description="By row: `out_of_range: age`, or empty.")
    warnings: list[PredictionWarning]


class ModelSchema(Reply):
    """The JSON Schemas of one version's request and reply, and a request that works."""

    request: dict[str, Any]
    reply: dict[str, Any]
    example: dict[str, Any]
