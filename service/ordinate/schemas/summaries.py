"""What a model learned, in the user's units and column names."""

from typing import Literal

from pydantic import Field

from ordinate.schemas.common import Reply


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
    lower: float | None = Field(None, description="The 95% confidence limits.")
    upper: float | None = None


class LinearTarget(Reply):
    """The equation for one target."""

    name: str
    coefficients: list[Coefficient]
    residual_std: float | None
    max_residual: float
    r2: float | None = Field(None, description="About zero, not the mean, when there is no intercept.")
    adjusted_r2: float | None = None
    f: float | None = None
    f_p: float | None = None


class LinearSummary(Reply):
    """A multiple linear regression."""

    algorithm: Literal["linear"] = "linear"
    importances: list[Importance]
    targets: list[LinearTarget]


class SvrTarget(Reply):
    """The fit for one target."""

    name: str
    support_vectors: int = Field(description="How many there are.")
    epsilon: float = Field(description="The tube's half-width, in the target's units.")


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


Summary = LinearSummary | SvrSummary | TreeSummary
