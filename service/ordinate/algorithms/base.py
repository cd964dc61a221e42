"""What every algorithm provides.

`X` is the encoded table: float64, C order, finite, in the user's units, one column per `Term`.
`y` and predictions are `(rows, targets)`, in the user's units.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from ordinate.arrays import Arrays, Counts, Floats, Indices
from ordinate.errors import InvalidInput
from ordinate.schemas.common import Note
from ordinate.schemas.params import Params
from ordinate.schemas.summaries import Importance, Summary


class FitFailed(InvalidInput):
    code = "fit_failed"


class InvalidModel(InvalidInput):
    code = "invalid_model"

    def __init__(self, cause: str) -> None:
        super().__init__(f"This is not a whole Ordinate model: {cause}. Export it again.")


@dataclass(frozen=True)
class Term:
    """One column of `X`.

    `number` is the value as given, `elapsed` days since 1970, `cycle` a calendar sine or cosine, and
    `missing` is 1 where the value was blank. A category has one `level` term per level, the most
    frequent first; they add up to 1 in each row, and an unseen level has each level's training share.
    `mean` is the target's mean among the training rows that have the same level or code.
    """

    name: str
    kind: Literal["number", "elapsed", "cycle", "level", "missing", "mean"]
    source: int
    source_name: str
    level: str | None = None


@dataclass(frozen=True)
class ErrorStructure:
    """How the rows' errors depend on one another, for standard errors.

    By row: its group, its rank in time (ties share one), and its row and line in the posted table.
    """

    covariance: Literal["auto", "classical", "hc3", "cluster", "hac"] = "auto"
    groups: Indices | None = None
    time: Indices | None = None
    rows: Counts | None = None
    lines: Counts | None = None

    def take(self, rows: Indices) -> Self:
        by_row = (self.groups, self.time, self.rows, self.lines)
        return type(self)(self.covariance, *(None if values is None else values[rows] for values in by_row))


@dataclass(frozen=True)
class FitProblem:
    """Rows to learn from.

    `weights` are positive, one for each row: a weight of 2 counts as two copies of the row. Each of the
    `interactions` lists source columns whose product a linear model takes; other algorithms find their own.
    A long fit tells `progress` what share of it is done.
    """

    X: Floats
    y: Floats
    terms: Sequence[Term]
    targets: Sequence[str]
    seed: int = 0
    weights: Floats | None = None
    interactions: Sequence[tuple[int, ...]] = ()
    errors: ErrorStructure = field(default_factory=ErrorStructure)
    progress: Callable[[float], None] = lambda _share: None

    @property
    def row_weights(self) -> Floats:
        """`weights`, or ones."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @classmethod
    def of_numbers(cls, X: Floats, y: Floats, weights: Floats | None = None) -> Self:
        """Plain numbers as a problem, with the columns named x0, x1, ... and the targets y0, y1, ..."""
        X = np.ascontiguousarray(X, dtype=np.float64)
        y = np.ascontiguousarray(y.reshape(len(y), -1), dtype=np.float64)
        terms = [Term(f"x{index}", "number", index, f"x{index}") for index in range(X.shape[1])]
        return cls(X, y, terms, [f"y{index}" for index in range(y.shape[1])], weights=weights)


class Predictor(ABC):
    """A fitted model, as arrays alone."""

    @abstractmethod
    def predict(self, X: Floats) -> Floats: ...

    @abstractmethod
    def arrays(self) -> Arrays:
        """Everything that `from_arrays` needs."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        """Raises `InvalidModel` for any wrong type, shape or index: compiled code checks no bounds."""

    @property
    @abstractmethod
    def row_cost(self) -> float:
        """Roughly the nanoseconds that `predict` takes for one row."""

    @abstractmethod
    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        """A base `(targets,)` and parts `(rows, targets, sources)` that add up to the prediction."""

    @abstractmethod
    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> Summary:
        """What was learned."""

    def contribution_cost(self, source_count: int) -> float:
        """Roughly the nanoseconds that `contributions` takes for one row."""
        return self.row_cost * (source_count + 1)

    def contribution_setup_cost(self) -> float:
        """Roughly the nanoseconds that the next call of `contributions` spends before its first row."""
        return 0.0

    def paths(self, X: Floats, terms: Sequence[Term]) -> list[list[str]] | None:
        """The tests that each row passes, in words, where the model has any."""
        return None

    def exact_interval(self, X: Floats, level: float, *, of_mean: bool = False) -> Floats | None:
        """The limits `(2, rows, targets)` of a new row, or of the mean response, where theory gives them."""
        return None


@dataclass(frozen=True)
class Fit:
    """A predictor, and notes on its fit. With `uneven_errors`, its exact interval would not hold."""

    predictor: Predictor
    notes: list[Note] = field(default_factory=list)
    uneven_errors: bool = False


class Trainer(ABC):
    """Fits one algorithm. It keeps no state and releases the GIL, so folds can run in threads."""

    tuned_by_default = True

    @abstractmethod
    def fit(self, problem: FitProblem, params: Params) -> Fit:
        """Raises `FitFailed`, with the cause, rather than return a half-fitted model."""

    @abstractmethod
    def grid(self, problem: FitProblem) -> list[Params]:
        """The candidates of the default search, simplest first, each with all the parameters."""

    @abstractmethod
    def predict_candidates(self, problem: FitProblem, candidates: Sequence[Params], X_test: Floats) -> Floats:
        """What `fit` would predict for each candidate, `(candidates, rows, targets)`; NaN where it fails."""

    def stages(self, params: Params) -> list[Params]:
        """Where `params` leave open how long a fit goes on: the points at which it may stop, in order."""
        return [params]

    def settled(self, params: Params) -> Params:
        """`params` with the length at which a fit ends when no folds say where to stop."""
        return params

    def predict_stages(
        self, problem: FitProblem, stages: Sequence[Params], X_test: Floats
    ) -> Iterator[Floats]:
        """What `fit` would predict at each stage, computed only when it is asked for."""
        return iter(self.predict_candidates(problem, stages, X_test))

    @abstractmethod
    def work(self, row_count: int, term_count: int, candidates: Sequence[Params]) -> float:
        """A formula, not a timing, for what `predict_candidates` costs per target; 1e9 is about a second."""
