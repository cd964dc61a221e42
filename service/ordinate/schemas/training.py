"""What to fit, and how to validate it."""

from typing import TYPE_CHECKING, Any, Literal, Self, Union

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ordinate.schemas.common import ColumnNames, Request
from ordinate.schemas.params import PARAMS, AlgorithmParams

AUTO = "auto"

# Derived from PARAMS, so that a new algorithm is registered once.
if TYPE_CHECKING:
    AlgorithmName = str
    AnyParams = AlgorithmParams
else:
    AlgorithmName = Literal[(AUTO, *PARAMS, "dtr")]
    AnyParams = Union[*PARAMS.values()]


class TrainSpec(Request):
    """What to fit and how to validate it. The same spec and table give the same model."""

    target: ColumnNames = Field(description="The column or columns to predict.")
    features: ColumnNames | None = Field(None, description="Columns to use; by default all usable ones.")
    exclude: ColumnNames | None = Field(None, description="Columns to leave out.")
    algorithm: AlgorithmName = Field(AUTO, description="`auto` tunes every algorithm and keeps the best.")
    params: AnyParams | None = Field(None, description="Tuned if left out. A list of values is searched.")
    folds: int = Field(5, ge=0, le=100, description="Folds of cross-validation; 0 skips it.")
    split: Literal["auto", "shuffle", "forward"] = Field("auto", description="How rows go into folds.")
    order_by: ColumnNames | None = Field(None, description="The columns that give the order in time.")
    group_by: ColumnNames | None = Field(None, description="Rows that agree on these share a fold.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the folds and any sampling.")

    @field_validator("algorithm")
    @classmethod
    def _resolve_synonym(cls, name: str) -> str:
        return "tree" if name == "dtr" else name

    @field_validator("params", mode="before")
    @classmethod
    def _read_as_the_algorithms(cls, params: Any, info: ValidationInfo) -> Any:
        if params is None or "algorithm" not in info.data:
            return None
        if info.data["algorithm"] == AUTO:
            raise ValueError(f"needs an `algorithm` ({', '.join(PARAMS)}); `auto` chooses its own")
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
        return self
