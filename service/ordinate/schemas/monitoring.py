"""How a version does after training."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from ordinate.schemas.common import Note, OfVersion, Reply, Text
from ordinate.schemas.metrics import Scores, ValidatedScores
from ordinate.schemas.predictions import PredictionWarning
from ordinate.schemas.tables import ReadOptions, Rows, TableBody

Verdict = Literal["stable", "drifted", "too_few_rows"]
Every = Literal["day", "week", "month"]


class DriftBin(Reply):
    """A range of values or some levels, and the share of the rows that have them."""

    label: str
    training_share: float
    recent_share: float | None


class ColumnDrift(Reply):
    """One feature or prediction against the training data."""

    name: str
    psi: float | None = Field(description="Population stability index on the stored bins.")
    threshold: float | None = Field(description="The PSI that neither chance nor the seasons explain.")
    missing_share: float | None
    training_missing_share: float
    unseen_share: float | None = Field(description="Rows with a level that training did not have.")
    verdict: Verdict
    bins: list[DriftBin] = []
    description: str = Field("", description="How it differs, in a sentence.")


class Drift(Reply):
    """Rows against the training data."""

    row_count: int
    verdict: Verdict
    features: list[ColumnDrift]
    predictions: list[ColumnDrift]


class TrafficDrift(Drift, OfVersion):
    """Recent traffic against the training data."""

    hours: int


class EvaluateRequest(ReadOptions):
    """The fields of an evaluation, apart from its table."""

    dataset: Text | None = Field(None, description="The id of an uploaded table, in place of a posted one.")


class EvaluateBody(EvaluateRequest):
    """Rows with their true values, or a `dataset` of them."""

    columns: list[str] | None = None
    rows: Rows | None = None


class Assessment(Reply):
    """How a model does on a table with true values."""

    row_count: int = Field(description="Rows that have every target.")
    skipped: int | None = Field(None, description="Rows that lack a target, and were not scored.")
    seen_in_training: int | None = Field(None, description="Scored rows that the version was trained on.")
    scores: dict[str, Scores]
    validation: dict[str, ValidatedScores] | None = Field(description="The version's own, to compare.")
    change: dict[str, Scores] | None = Field(description="`scores` minus `validation`.")
    coverage: dict[str, float | None] = Field(description="How often the 90% interval held.")
    drift: Drift
    warnings: list[PredictionWarning]
    notes: list[Note] = []


class Evaluation(Assessment, OfVersion):
    """A stored assessment."""

    id: int
    created_at: datetime


class ActualsRequest(ReadOptions):
    """The fields of a table of true values."""

    id: Text = Field(description="The column that has the ids under which predictions were recorded.")


class ActualsBody(ActualsRequest, TableBody):
    """Ids and their true values."""


class ActualsMatch(Reply):
    """What became of the rows of a table of true values."""

    model: str
    matched: int = Field(description="Rows whose id has a recorded prediction.")
    unmatched: int = Field(description="Rows whose id has none. They are not kept.")
    unmatched_ids: list[str] = Field(description="The first ten.")
    skipped: int = Field(description="Rows with no id or no true value.")


class AccuracyFigures(Reply):
    """Recorded predictions against their true values, by target."""

    row_count: int = Field(description="Predictions that have a true value.")
    scores: dict[str, Scores]
    coverage: dict[str, float | None] = Field(description="How often the recorded interval held.")
    interval: dict[str, float | None] = Field(description="The mean level of those intervals, to compare.")


class VersionAccuracy(AccuracyFigures):
    """The predictions of one version."""

    version: int


class PeriodAccuracy(AccuracyFigures):
    """The predictions made in one day, week or month, in UTC."""

    start: date


class Accuracy(AccuracyFigures):
    """How a model's recorded predictions turned out."""

    model: str
    days: int | None
    every: Every
    recorded: int = Field(description="Predictions recorded in these days, with a true value or not.")
    versions: list[VersionAccuracy]
    periods: list[PeriodAccuracy]
