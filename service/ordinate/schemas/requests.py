"""The requests that make or change a version, a dataset or a model."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, PositiveFloat, PrivateAttr, model_validator

from ordinate.names import REF_PATTERN
from ordinate.schemas.common import MAX_VERSION, ColumnNames, Request, Text
from ordinate.schemas.tables import ReadOptions, Rows, TableBody
from ordinate.schemas.training import TrainSpec

Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds to wait for the training to end.")]
Search = Annotated[Text, Field(description="Only those with this text in their name, in any case.")]
PromoteRule = Literal["if_sound", "if_compatible", "always", "if_better", "never"]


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

    target: ColumnNames = Field(
        default_factory=list,
        description="The column or columns to predict. If left out, the request is `like` the live version.",
    )
    dataset: Text | None = Field(None, description="The id of an uploaded table, in place of a posted one.")
    like: Annotated[str, Field(pattern=f"^{REF_PATTERN}$")] | None = Field(
        None, description="A version, such as `sales@3`, whose request gives the fields that are left out."
    )
    append: bool = Field(
        False, description="Add the rows to the table of the `like` version, or of the live one."
    )
    promote: PromoteRule = Field("if_sound", description="When `live` moves to the new version.")
    time_limit: PositiveFloat | None = Field(None, description="Seconds after which the job fails.")

    # Fields that cannot be checked until the algorithm has been taken from an earlier version.
    _deferred: dict[str, Any] = PrivateAttr({})

    def given_fields(self) -> dict[str, Any]:
        """The fields that the caller gave, as JSON."""
        return (
            self.model_dump(mode="json", exclude_unset=True, include=set(TrainRequest.model_fields))
            | self._deferred
        )

    @model_validator(mode="after")
    def _check_promotion(self) -> Self:
        if self.promote == "if_better" and self.folds == 0:
            raise ValueError("`promote=if_better` compares validated scores, so `folds` cannot be 0")
        return self


class WaitingTrainRequest(TrainRequest):
    """A training request, and how long its reply may take."""

    wait: Wait = 50

    @model_validator(mode="wrap")
    @classmethod
    def _defer_params(cls, fields: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(fields, dict) or "params" not in fields or "algorithm" in fields:
            return validate(fields)
        if "target" in fields and not fields.keys() & {"like", "append"}:
            return validate(fields)
        request = validate({name: value for name, value in fields.items() if name != "params"})
        request._deferred = {"params": fields["params"]}
        return request


class TrainBody(WaitingTrainRequest):
    """What to train, on `rows` or on a `dataset`."""

    columns: list[str] | None = None
    rows: Rows | None = None


class UploadRequest(ReadOptions):
    """The fields of an upload, apart from its table."""

    name: Text | None = Field(None, description="By default, the name of the file in a form.")


class UploadBody(UploadRequest, TableBody):
    """A table as JSON, and a name for it."""


class ModelChanges(Request):
    """The settings of a model. One that is left out stays as it is."""

    keep_versions: int | None = Field(
        None,
        ge=1,
        le=MAX_VERSION,
        description="How many of the newest versions to keep. Null keeps them all.",
    )
