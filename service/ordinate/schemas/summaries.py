"""What a model learned, in the user's units and column names."""

from typing import Literal

from pydantic import Field

from ordinate.formatting import figure
from ordinate.schemas.common import Reply
from ordinate.schemas.params import ParamValue

CovarianceName = Literal["classical", "hc3", "cluster", "hac", "powell"]


class Importance(Reply):
    """How much a model relies on a source column. A model's importances add up to 1, or are all 0."""

    feature: str
    importance: float


class Coefficient(Reply):
    """One term of a linear model. Statistics that do not apply to the fit are null."""

    term: str
    estimate: float
    std_error: float | None = None
    t: float | None = None
    p: float | None = None
    lower: float | None = Field(None, description="With `upper`, the 95% confidence limits.")
    upper: float | None = None
    vif: float | None = Field(None, description="The variance inflation factor.")


class CategoryTest(Reply):
    """The F test that all the coefficients of a category, or of an interaction that has one, are zero."""

    term: str
    df: int = Field(description="How many coefficients are tested.")
    f: float | None
    p: float | None


class InfluentialRow(Reply):
    """A training row that has a large effect on the coefficients."""

    row: int = Field(description="From 0, among the table's rows.")
    line: int | None = Field(description="From 1, as an editor or a sheet shows it.")
    cooks_distance: float
    leverage: float
    standardised_residual: float


class FitStatistics(Reply):
    """How well an equation fits its training rows, on the scale that was fitted. Null where none applies."""

    residual_std: float | None = None
    r2: float | None = Field(
        None, description="Without an intercept, it is measured from zero, not the mean."
    )
    adjusted_r2: float | None = None
    f: float | None = None
    f_p: float | None = None
    df: int | None = Field(None, ge=1, lt=2**63, description="The degrees of freedom of the t and F tests.")
    aic: float | None = None
    bic: float | None = None
    covariance: CovarianceName | None = Field(None, description="How the standard errors were found.")
    covariance_reason: str | None = Field(None, description="Why that method was chosen.")
    breusch_pagan_p: float | None = Field(None, description="Small where the errors differ in size.")
    influential_rows: list[InfluentialRow] = Field(
        [], description="The ten with the largest Cook's distance."
    )


class _Equation(Reply):
    name: str
    transform: Literal["none", "log", "sqrt"] = Field("none", description="The target's transform.")
    shift: float = Field(0, description="What is added to the target before its transform.")
    coefficients: list[Coefficient]
    max_residual: float
    category_tests: list[CategoryTest] = []


class LinearTarget(FitStatistics, _Equation):
    """The equation for one target."""

    @property
    def left_side(self) -> str:
        """What the equation gives, such as `price` or `log(sales + 1)`."""
        shifted = f"{self.name} + {figure(self.shift)}" if self.shift else self.name
        return shifted if self.transform == "none" else f"{self.transform}({shifted})"


class LinearSummary(Reply):
    """A multiple linear regression."""

    algorithm: Literal["linear"] = "linear"
    importances: list[Importance]
    reference_levels: dict[str, str] = Field({}, description="By category, the level that others compare to.")
    targets: list[LinearTarget]


class SvrTarget(Reply):
    """The fit for one target."""

    name: str
    support_vectors: int = Field(description="How many there are.")
    epsilon: float = Field(description="The tube's half-width, in the target's units after any transform.")


class SvrSummary(Reply):
    """A support vector regression."""

    algorithm: Literal["svr"] = "svr"
    importances: list[Importance]
    targets: list[SvrTarget]


class TreeNode(Reply):
    """A split, or a leaf if `feature` is null."""

    id: int
    feature: str | None = Field(description="The source column.")
    threshold: float | None = Field(description="Rows at or below it go left. Null for a category.")
    level: str | None = Field(None, description="Rows with this level go right.")
    test: str | None = Field(None, description="In words, what the rows that go left have in common.")
    left: int | None
    right: int | None
    value: float | list[float]
    row_count: int


class TreeSummary(Reply):
    """A decision tree."""

    algorithm: Literal["tree"] = "tree"
    importances: list[Importance]
    depth: int
    leaves: int
    nodes: list[TreeNode]


class BoostedSummary(Reply):
    """Gradient-boosted symmetric trees."""

    algorithm: Literal["boosted"] = "boosted"
    importances: list[Importance]
    trees: int = Field(description="How many there are for each target.")
    depth: int
    linear_terms: list[str] = Field(description="The terms of the straight line that the trees correct.")


class BlendMember(Reply):
    """One model of a blend."""

    algorithm: str
    weight: float
    params: dict[str, ParamValue]
    log_target: bool = Field(description="Whether it was fitted to the logarithm of a target.")
    terms: list[str]


class BlendSummary(Reply):
    """A weighted mean of a few models."""

    algorithm: Literal["blend"] = "blend"
    importances: list[Importance]
    members: list[BlendMember]


Summary = LinearSummary | SvrSummary | TreeSummary | BoostedSummary | BlendSummary
