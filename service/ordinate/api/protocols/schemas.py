"""The messages of the protocols. Their clients add fields of their own, so unknown ones are ignored."""

from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, SkipValidation

from ordinate.schemas.common import Reply, Text
from ordinate.schemas.predictions import PerRow, PredictionWarning

Datatype = Literal[
    "BOOL",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
# Long, and checked cell by cell when it is read.
Unchecked = SkipValidation[list[Any] | None]


class ProtocolOptions(BaseModel):
    """What a caller may ask for besides the predictions."""

    strict: bool = Field(False, description="Refuse the request where there would be a warning.")
    record_by: Text | None = Field(None, description="Record each prediction under its id in this column.")


class InferParameters(ProtocolOptions):
    """Options of a V2 request."""

    binary_data_output: bool = False


class TensorParameters(BaseModel):
    """Whether a tensor travels as bytes after the JSON."""

    binary_data_size: NonNegativeInt | None = None
    binary_data: bool | None = None


class Tensor(BaseModel):
    """One column, or a matrix of all of them."""

    name: str
    shape: list[NonNegativeInt] = Field(max_length=2)
    datatype: Datatype
    data: Unchecked = Field(None, description="Flat or nested, row by row.")
    parameters: TensorParameters | None = None


class RequestedOutput(BaseModel):
    """An output to send back."""

    name: Literal["predict", "output-0"]
    parameters: TensorParameters | None = None


class InferRequest(BaseModel):
    """A V2 request."""

    id: str | None = None
    inputs: list[Tensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = Field(None, max_length=2)
    parameters: InferParameters | None = None


class InferReply(Reply):
    """A V2 reply."""

    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[Tensor]
    parameters: dict[str, str] | None = Field(None, description="`warnings`, as JSON, if there are any.")


class TensorMetadata(Reply):
    """A tensor that a model takes or gives; -1 stands for any number of rows."""

    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(Reply):
    """A version's tensors. A matrix of all the inputs has its columns in this order."""

    name: str
    platform: str
    versions: list[str]
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(Reply):
    """The server, and the extensions of V2 that it has."""

    name: str
    version: str
    extensions: list[str]


class ServerHealth(Reply):
    """The server can predict."""

    live: bool
    ready: bool


class ModelReadiness(Reply):
    """The version can predict."""

    name: str
    ready: bool


class ModelNames(Reply):
    """The models that can predict."""

    models: list[str]


class Instances(BaseModel):
    """Rows in exactly one of `instances` and `inputs`: objects, lists, or an object of columns."""

    instances: Any = None
    inputs: Any = None


class V1Request(Instances):
    """A V1 request."""

    parameters: ProtocolOptions | None = None


class SplitFrame(BaseModel):
    """A data frame as pandas writes it with `orient="split"`."""

    columns: list[str | int] | None = None
    data: SkipValidation[list[Any]]


class Invocation(Instances):
    """An MLflow request, with its rows in exactly one field."""

    dataframe_split: SplitFrame | None = None
    dataframe_records: Unchecked = None
    params: ProtocolOptions | None = None


class Predictions(Reply):
    """One number per row, or one list per row for several targets."""

    predictions: PerRow
    warnings: list[PredictionWarning] | None = Field(None, description="Left out if there are none.")


class InferError(Reply):
    """An error in V1 and V2."""

    error: str
    code: str


class InvocationError(Reply):
    """An error in MLflow's form."""

    error_code: str
    message: str
    code: str
