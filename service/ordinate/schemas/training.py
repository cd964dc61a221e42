"""What to fit, and how to validate it."""

from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, Self, Union

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ordinate.schemas.common import ColumnNames, Request, Text, as_list
from ordinate.schemas.params import ALGORITHMS, BLEND, PARAMS, AlgorithmParams

AUTO: Final = "auto"

Transform = Literal["none", "log", "sqrt"]
Covariance = Literal["auto", "classical", "hc3", "cluster", "hac"]

# Derived from PARAMS, so that a new algorithm is registered once.
if TYPE_CHECKING:
    AlgorithmName = str
    AnyParams = AlgorithmParams
else:
    AlgorithmName = Literal[(AUTO, *ALGORITHMS, "dtr")]
    AnyParams = Union[*PARAMS.values()]

Interaction = Text | Annotated[list[Text], Field(min_length=2, max_length=3)]
Interactions = Annotated[
    list[Interaction],
    BeforeValidator(as_list, json_schema_input_type=Text | list[Interaction]),
    Field(max_length=100),
]


def _as_level(value: Any) -> Any:
    """A category of numbers or of truth values has its levels as text."""
    return str(value).lower() if isinstance(value, int | float) else value


Level = Annotated[Text, BeforeValidator(_as_level, json_schema_input_type=Text | float | bool)]
Levels = Annotated[list[Level], Field(min_length=2, max_length=1000)]


class TrainSpec(Request):
    """What to fit and how to validate it. The same spec and table give the same model."""

    target: ColumnNames = Field(description="The column or columns to predict.")
    features: ColumnNames | None = Field(None, description="Columns to use; by default all usable ones.")
    exclude: ColumnNames | None = Field(None, description="Columns to leave out.")
    algorithm: AlgorithmName | Annotated[list[AlgorithmName], Field(min_length=1)] = Field(
        AUTO, description="`auto` tunes every algorithm and keeps the best. A list chooses among those."
    )
    params: AnyParams | None = Field(None, description="Tuned if left out. A list of values is searched.")
    weight: Text | None = Field(None, description="A column of row weights. It is not a feature.")
    transforms: dict[Text, Transform] | None = Field(None, description="By column, targets included.")
    interactions: Interactions | None = Field(
        None, description="Products of two or three features for a linear model, such as `smoker:bmi`."
    )
    reference: dict[Text, Level] | None = Field(None, description="By category: its baseline level.")
    order: dict[Text, Levels] | None = Field(
        None, description="By category: its levels from low to high, which makes it one ordered term."
    )
    covariance: Covariance = Field(AUTO, description="How a linear model's standard errors are computed.")
    minimum: dict[Text, float | None] | None = Field(
        None, description="By target: the lowest prediction. Null lifts the floor at zero."
    )
    maximum: dict[Text, float | None] | None = Field(None, description="By target: the highest prediction.")
    folds: int = Field(5, ge=0, le=100, description="Folds of cross-validation; 0 skips it.")
    split: Literal["auto", "shuffle", "forward"] = Field("auto", description="How rows go into folds.")
    order_by: ColumnNames | None = Field(None, description="The columns that give the order in time.")
    group_by: ColumnNames | None = Field(None, description="Rows that agree on these share a fold.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the folds and any sampling.")

    @property
    def algorithms(self) -> list[str]:
        """Those that may be chosen, simplest first. `blend` by itself allows every algorithm."""
        asked = set(as_list(self.algorithm))
        return [name for name in ALGORITHMS if name in asked or AUTO in asked or asked == {BLEND}]

    @property
    def is_tuned(self) -> bool:
        """Whether the search is left to choose the parameters. Plain least squares has none to choose."""
        return self.params is None and self.algorithms != ["linear"]

    def needed_columns(self) -> list[str] | None:
        """The columns that a training reads, or `None` for all."""
        if not self.features or self.interactions:
            return None
        named = self.target, self.features, self.exclude, self.order_by, self.group_by, as_list(self.weight)
        keyed = self.transforms, self.order, self.reference, self.minimum, self.maximum
        return [name for names in (*named, *keyed) for name in names or ()]

    @field_validator("algorithm")
    @classmethod
    def _resolve_synonym(cls, given: str | list[str]) -> str | list[str]:
        names = list(dict.fromkeys("tree" if name == "dtr" else name for name in as_list(given)))
        return names[0] if len(names) == 1 else names

    @field_validator("params", mode="before")
    @classmethod
    def _read_as_the_algorithms(cls, params: Any, info: ValidationInfo) -> Any:
        if params is None or "algorithm" not in info.data:
            return None
        if info.data["algorithm"] not in list(PARAMS):
            raise ValueError(f"needs an `algorithm`, just one of {', '.join(PARAMS)}; `auto` chooses its own")
        # JSON has types and is held to them; a query holds only text.
        strict = bool(info.context and info.context.get("strict"))
        return PARAMS[info.data["algorithm"]].model_validate(params, strict=strict)

    @model_validator(mode="after")
    def _check_validation(self) -> Self:
        if self.folds == 1:
            raise ValueError("`folds` is 0, to skip validation, or at least 2")
        if self.folds == 0 and self.params and self.params.candidate_count() > 1:
            raise ValueError("with `folds` 0 nothing can be searched: give one value per parameter")
        if self.split == "shuffle" and self.order_by:
            raise ValueError("`order_by` is for a `forward` split; leave out one of the two")
        if self.covariance == "cluster" and not self.group_by:
            raise ValueError("`covariance=cluster` needs `group_by`, to name the clusters")
        return self
