"""The requests that make a version: by training, or by import."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from ordinate.schemas.common import Request, Text
from ordinate.schemas.tables import ReadOptions, Rows
from ordinate.schemas.training import TrainSpec

Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds to wait for the training to end.")]
PromoteRule = Literal["if_compatible", "always", "if_better", "never"]


class Labels(Request):
    """The user's own words on a version."""

    description: Text | None = Field(None, description="Free text, kept with the version.")
    tags: Annotated[dict[Text, Text], Field(max_length=100)] = Field({}, description="Labels of your own.")


class ImportRequest(Labels):
    """The fields of an import, apart from its file."""

    promote: Literal["if_compatible", "always", "never"] = Field(
        "if_compatible", description="When `live` moves to the new version."
    )


class TrainRequest(Labels, ReadOptions, TrainSpec):
    """The fields of a training request, apart from its table."""

    dataset: Text | None = Field(None, description="The id of an uploaded table, in place of a posted one.")
    promote: PromoteRule = Field("if_compatible", description="When `live` moves to the new version.")
    time_limit: PositiveFloat | None = Field(None, description="Seconds after which the job fails.")

    @model_validator(mode="after")
    def _check_promotion(self) -> Self:
        if self.promote == "if_better" and self.folds == 0:
            raise ValueError("`promote=if_better` compares validated scores, so `folds` cannot be 0")
        return self


class WaitingTrainRequest(TrainRequest):
    """A training request, and how long its reply may take."""

    wait: Wait = 50


class TrainBody(WaitingTrainRequest):
    """What to train, on `rows` or on a `dataset`."""

    columns: list[str] | None = None
    rows: Rows | None = None
