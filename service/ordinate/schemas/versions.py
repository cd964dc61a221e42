"""Models, their versions and their aliases."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field

from ordinate.errors import Conflict, ErrorEntry, InvalidInput, OrdinateError, StorageFull, TooLarge
from ordinate.schemas.common import MAX_VERSION, Note, OfVersion, ProblemItem, Reply, Request, Text
from ordinate.schemas.metrics import LeaderboardEntry, Metrics
from ordinate.schemas.params import Params
from ordinate.schemas.tables import ColumnType

Status = Literal["queued", "running", "ready", "failed", "cancelled"]
AliasAction = Literal["promote", "set", "rollback", "remove"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")

_FAILURE_KINDS = {"damaged": OrdinateError} | {
    kind.code: kind for kind in (OrdinateError, StorageFull, TooLarge)
}


class FeatureInfo(Reply):
    """A column that a prediction needs."""

    name: str
    type: ColumnType


class ModelCard(Reply):
    """What was fitted and how well it did. Until the version is ready, only what the request said."""

    algorithm: str
    params: Params | None = Field(None, description="As finally used.")
    features: list[FeatureInfo] = []
    targets: list[str]
    row_count: int | None = Field(None, description="Rows used.")
    metrics: Metrics | None = None
    leaderboard: list[LeaderboardEntry] = []
    notes: list[Note] = []


class Comparison(Reply):
    """A new version and the live one, scored on the same rows. No row is predicted by a fit that saw it."""

    incumbent_version: int
    row_count: int
    challenger_r2: float | None
    incumbent_r2: float | None


class Promotion(Reply):
    """Whether `live` moved to a version when it became ready."""

    promoted: bool
    reason: str
    comparison: Comparison | None = None


class Failure(Reply):
    """Why a version has no model."""

    code: str
    detail: str
    options: list[str] = Field([], description="The request's fields that would settle the matter.")
    errors: list[ProblemItem] = []

    @classmethod
    def of(cls, error: OrdinateError) -> Self:
        errors = [ProblemItem(**asdict(entry)) for entry in error.errors]
        return cls(code=error.code, detail=error.detail, options=error.options, errors=errors)

    def as_error(self, opening: str) -> OrdinateError:
        kind = _FAILURE_KINDS.get(self.code, InvalidInput)
        errors = [
            ErrorEntry(item.message, item.row, item.column, item.line, item.cell) for item in self.errors
        ]
        return kind(f"{opening} {self.detail}", errors, code=self.code, options=self.options)


class Version(ModelCard, OfVersion):
    """One training, and the model that came of it."""

    status: Status
    progress: float = Field(description="From 0 to 1.")
    dataset: str | None
    request: dict[str, Any] | None = Field(
        None, description="Every training field and reading option, as it was applied. Null for an import."
    )
    aliases: list[str]
    promotion: Promotion | None
    error: Failure | None
    description: str | None
    tags: dict[str, str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    def raise_if_failed(self) -> None:
        """The error for a caller who waited for a training that gave no model."""
        ref = f"{self.model}@{self.version}"
        if self.status == "cancelled":
            raise Conflict(f"The training of {ref} was cancelled.", code="cancelled")
        if self.error:
            raise self.error.as_error(f"The training of {ref} failed.")


class ModelInfo(Reply):
    """A name and what it serves."""

    name: str
    aliases: dict[str, int]
    latest_version: int | None = Field(description="The newest that is ready.")
    keep_versions: int | None = Field(
        None, description="How many of the newest are kept. Null keeps them all."
    )
    created_at: datetime


class Rollback(Request):
    """Why an alias moves, and from where."""

    reason: Text | None = Field(None, description="Kept in the history.")
    expected: int | None = Field(
        None,
        ge=0,
        le=MAX_VERSION,
        description="The version that the alias should name now, or 0 for none. If not, the reply is 409.",
    )


class AliasTarget(Rollback):
    """Where an alias should point."""

    version: int = Field(ge=1, le=MAX_VERSION)
    reorder: bool = Field(
        False, description="For `live`: from now on, values without names are in this version's order."
    )


class AliasMove(Reply):
    """One change of an alias."""

    alias: str
    version: int | None = Field(description="Null when the alias was removed.")
    previous_version: int | None
    action: AliasAction
    reason: str | None
    key: str | None = Field(description="The name of the key that asked for it.")
    at: datetime
