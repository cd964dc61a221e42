"""How a version does after training."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from ordinate.schemas.common import OfVersion, Reply
from ordinate.schemas.metrics import Scores
from ordinate.schemas.predictions import PredictionWarning

Verdict = Literal["stable", "drifted", "too_few_rows"]


class ColumnDrift(Reply):
    """One feature or prediction against the training data."""

    name: str
    psi: float | None = Field(description="Population stability index on the stored bins.")
    threshold: float | None = Field(description="The PSI that chance does not explain at these sizes.")
    missing_share: float | None
    training_missing_share: float
    unseen_share: float | None = Field(description="Rows with a level that training did not have.")
    verdict: Verdict


class Drift(Reply):
    """Rows against the training data."""

    row_count: int
    verdict: Verdict
    features: list[ColumnDrift]
    predictions: list[ColumnDrift]


class TrafficDrift(Drift, OfVersion):
    """Recent traffic against the training data."""

    hours: int


class Assessment(Reply):
    """How a model does on a table with true values."""

    row_count: int = Field(description="Rows that have every target.")
    scores: dict[str, Scores]
    validation: dict[str, Scores] | None = Field(description="The version's own figures, to compare.")
    change: dict[str, Scores] | None = Field(description="`scores` minus `validation`.")
    coverage: dict[str, float | None] = Field(description="How often the 90% interval held.")
    drift: Drift
    warnings: list[PredictionWarning]


class Evaluation(Assessment, OfVersion):
    """A stored assessment."""

    id: int
    created_at: datetime
