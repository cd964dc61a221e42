"""What many schemas share."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_VERSION = 2**31 - 1

Item = TypeVar("Item")


def as_list(value: Any) -> Any:
    """Let one value stand for a list of it."""
    return value if isinstance(value, list) or value is None else [value]


Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
ColumnNames = Annotated[
    list[Text], BeforeValidator(as_list, json_schema_input_type=Text | list[Text]), Field(min_length=1)
]


class Request(BaseModel):
    """Something a caller sends: unknown fields are refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Reply(BaseModel):
    """Something the server sends. A client ignores the fields that a newer server adds."""


class OfVersion(Reply):
    """A reply about one version. As the last base class, it puts these fields first."""

    model: str
    version: int


class Note(Reply):
    """One thing that was decided for the user."""

    code: str
    column: str | None = None
    message: str


class Page(Reply, Generic[Item]):
    """Part of a list."""

    items: list[Item]
    next: str | None = Field(None, description="Give it as `cursor` for the next page.")
    total: int | None = Field(None, description="How many items the whole list has.")


class ProblemItem(Reply):
    """One bad cell or field."""

    row: int | None = Field(None, description="Counted from zero, over data rows.")
    line: int | None = Field(None, description="Counted from one, as an editor or a sheet shows it.")
    column: str | None = None
    cell: str | None = Field(None, description="The text as it was written.")
    message: str


class Problem(Reply):
    """An error, as in RFC 9457."""

    title: str
    status: int
    code: str = Field(description="Stable: programs may test it.")
    detail: str = Field(description="The cause and the fix.")
    cause: str | None = Field(None, description="`detail` without any fix that names a route or a header.")
    options: list[str] = Field([], description="The request's fields that would settle the matter.")
    errors: list[ProblemItem] = []


class Health(Reply):
    """The process is up."""

    status: Literal["ok"]


class Readiness(Health):
    """The process can serve predictions."""

    database: bool = Field(description="Whether the registry answered the last poll.")
