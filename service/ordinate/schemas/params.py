"""The parameters of each algorithm. Wherever one value is taken, a list of values is searched."""

from itertools import product
from math import prod
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field, NonNegativeFloat, PositiveFloat

from ordinate.schemas.common import Request, as_list

Value = TypeVar("Value")
Searchable: TypeAlias = Value | Annotated[list[Value], Field(min_length=1)]
ParamValue = bool | int | float | str | None
# One candidate: a `ParamValue` for every parameter, of the type that its schema gives.
Params = dict[str, Any]

_Count = Annotated[int, Field(ge=1, le=2**31 - 1)]
_TwoOrMore = Annotated[int, Field(ge=2, le=2**31 - 1)]
_Share = Annotated[float, Field(gt=0, lt=1)]
_ShareOrAll = Annotated[float, Field(gt=0, le=1)]
# It is not searched, since fits of different quantiles answer different questions.
_Quantile = Annotated[_Share, Field(description="The share of rows below the fit, for `loss` `quantile`.")]


class AlgorithmParams(Request):
    """The parameters of one algorithm, some of them lists to search."""

    def candidate_count(self) -> int:
        return prod(len(values) for values in self._choices().values())

    def candidates(self) -> list[Params]:
        """Every combination, each with all the parameters."""
        choices = self._choices()
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]

    def _choices(self) -> dict[str, list[ParamValue]]:
        return {name: as_list(value) or [None] for name, value in self}


class LinearParams(AlgorithmParams):
    """Multiple linear regression."""

    loss: Searchable[Literal["squared", "absolute", "max", "quantile"]] = Field(
        "squared", description="Minimise the squared, absolute or largest error, or fit a `quantile`."
    )
    quantile: _Quantile = 0.5
    fit_intercept: Searchable[bool] = Field(True, description="Whether to fit a constant term.")
    alpha: Searchable[NonNegativeFloat] = Field(0.0, description="Penalty strength, on standardised data.")
    l1_ratio: Searchable[Annotated[float, Field(ge=0, le=1)]] = Field(
        0.0, description="The penalty's mix: 0 is ridge, 1 is lasso."
    )
    degree: Searchable[Annotated[int, Field(ge=1, le=20)]] = Field(
        1, description="Highest power of each number; no interactions."
    )
    knots: Searchable[Annotated[int, Field(ge=0, le=100)]] = Field(
        0, description="Bends in each number's line, placed at quantiles."
    )
    pairs: Searchable[Annotated[int, Field(ge=0, le=10)]] = Field(
        0, description="How many interactions to add, from the strongest pairs of columns."
    )


class SvrParams(AlgorithmParams):
    """Support vector regression."""

    kernel: Searchable[Literal["rbf", "linear", "poly", "sigmoid"]] = Field("rbf", description="The kernel.")
    C: Searchable[PositiveFloat] = Field(1.0, description="Penalty on points outside the tube.")
    epsilon: Searchable[NonNegativeFloat] = Field(0.1, description="Half-width of the tube.")
    gamma: Searchable[PositiveFloat | Literal["scale", "auto"]] = Field(
        "scale", description="Kernel coefficient: larger bends more."
    )
    degree: Searchable[Annotated[int, Field(ge=0, le=20)]] = Field(3, description="Degree of `poly`.")
    coef0: Searchable[float] = Field(0.0, description="Constant term of `poly` and `sigmoid`.")
    scale: Searchable[bool] = Field(
        True, description="Standardise numbers and targets, so that `C` and `epsilon` have no unit."
    )
    relevance: Searchable[bool] = Field(
        False, description="Standardise every term, then stretch it by how much a quick boosted fit uses it."
    )


class TreeParams(AlgorithmParams):
    """Decision tree."""

    criterion: Searchable[Literal["squared_error", "absolute_error"]] = Field(
        "squared_error", description="The error that each split reduces."
    )
    max_depth: Searchable[_Count | None] = Field(None, description="Most splits from the root to a leaf.")
    max_leaf_nodes: Searchable[_TwoOrMore | None] = Field(None, description="Most leaves, grown best first.")
    min_samples_split: Searchable[_TwoOrMore | _Share] = Field(
        2, description="Fewest rows, or share of the rows, in a node that is split."
    )
    min_samples_leaf: Searchable[_Count | _Share] = Field(
        1, description="Fewest rows, or share of the rows, in a leaf."
    )
    min_impurity_decrease: Searchable[NonNegativeFloat] = Field(0.0, description="Least gain of a split.")
    ccp_alpha: Searchable[NonNegativeFloat] = Field(0.0, description="Strength of cost-complexity pruning.")


class BoostedParams(AlgorithmParams):
    """Gradient-boosted symmetric trees."""

    loss: Searchable[Literal["squared", "absolute", "quantile"]] = Field(
        "squared", description="Minimise the squared or absolute errors, or fit a `quantile`."
    )
    quantile: _Quantile = 0.5
    n_estimators: Searchable[Annotated[int, Field(ge=1, le=20_000)] | None] = Field(
        None, description="Trees for each target. If null, they are added until validation stops improving."
    )
    learning_rate: Searchable[_ShareOrAll] = Field(0.08, description="The share of each tree that is added.")
    max_depth: Searchable[Annotated[int, Field(ge=1, le=8)]] = Field(
        6, description="Levels of splits in a tree."
    )
    l2_regularization: Searchable[NonNegativeFloat] = Field(
        3.0, description="Shrinks each leaf towards zero, as if it had this many more rows of zero."
    )
    subsample: Searchable[_ShareOrAll] = Field(0.8, description="Share of the rows that shape each tree.")
    max_features: Searchable[_ShareOrAll] = Field(0.5, description="Share of the terms tried for each split.")
    max_bins: Searchable[Annotated[int, Field(ge=2, le=256)]] = Field(
        256, description="Most ranges that a term is cut into."
    )
    start: Searchable[Literal["constant", "trend", "linear"]] = Field(
        "constant", description="What the trees correct: a constant, a line in time, or a line in every term."
    )


# In order of simplicity: of two algorithms that tie, `auto` keeps the earlier.
PARAMS: dict[str, type[AlgorithmParams]] = {
    "linear": LinearParams,
    "tree": TreeParams,
    "svr": SvrParams,
    "boosted": BoostedParams,
}
# A blend has no parameters of its own: the search makes it from the other algorithms' candidates.
BLEND = "blend"
ALGORITHMS = (*PARAMS, BLEND)
