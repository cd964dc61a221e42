"""How good a version is: when it was trained, and on new data."""

from pydantic import Field

from ordinate.schemas.common import OfVersion, Reply
from ordinate.schemas.params import Params


class Scores(Reply):
    """The errors on one target. A figure that is undefined is null."""

    r2: float | None = None
    rmse: float | None = None
    mse: float | None = None
    mae: float | None = None
    max_error: float | None = None
    mape: float | None = Field(None, description="A share: 0.05 is 5%.")


class ValidatedScores(Scores):
    """The errors on one target, out of fold."""

    r2_lower: float | None = Field(None, description="The lower end of a 90% interval for `r2`.")
    r2_upper: float | None = Field(None, description="The upper end of a 90% interval for `r2`.")


class OtherSplit(Reply):
    """The same model, validated in another way: on new groups, on later rows, or on shuffled rows."""

    method: str = Field(description="Such as `5-fold by group`.")
    validation: dict[str, ValidatedScores]


class Metrics(Reply):
    """Scores by target."""

    method: str = Field(description="How it was validated, such as `5-fold`, or `none`.")
    validation: dict[str, ValidatedScores] | None = Field(description="On pooled out-of-fold predictions.")
    training: dict[str, Scores] = Field(description="On the fitted rows.")
    other_splits: list[OtherSplit] = Field([], description="Scores for other kinds of new row.")


class VersionMetrics(Metrics, OfVersion):
    """A version's scores."""


class LeaderboardEntry(Reply):
    """The best candidate of one kind of model, on the folds that all of them shared."""

    algorithm: str
    params: Params
    r2: float | None = Field(description="Out of fold, averaged over the targets.")
    row_count: int = Field(description="The rows on which it was compared.")
    chosen: bool
