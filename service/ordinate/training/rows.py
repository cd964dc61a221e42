"""The rows that a model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ordinate.algorithms.base import ErrorStructure, FitProblem
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats, Indices
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.encoding.learning import Scheme, TermChoices, learn_encoder
from ordinate.model.features import Feature


@dataclass(frozen=True)
class TrainingRows:
    """The source matrix `(rows, features)` and the true values `(rows, targets)`, in the user's units.

    `output`, `choices` and `interactions` are what the request asks for. If `output_is_given`, it names a
    target in `transforms`, if only as `none`, and the search tries no other.
    """

    features: list[Feature]
    source: Floats
    targets: list[str]
    y: Floats
    output: OutputStage
    weights: Floats | None = None
    seed: int = 0
    output_is_given: bool = False
    choices: TermChoices = field(default_factory=TermChoices)
    interactions: Sequence[tuple[int, ...]] = ()
    errors: ErrorStructure = field(default_factory=ErrorStructure)

    @property
    def may_have_trend(self) -> bool:
        return self.errors.time is not None or any(feature.type == "datetime" for feature in self.features)

    def take(self, rows: Indices) -> "TrainingRows":
        weights = None if self.weights is None else self.weights[rows]
        errors = self.errors.take(rows)
        return replace(self, source=self.source[rows], y=self.y[rows], weights=weights, errors=errors)

    def encoded(self, scheme: Scheme, output: OutputStage) -> tuple[Encoder, FitProblem]:
        """An encoder that has seen only these rows, and these rows as an algorithm takes them."""
        y = output.forward(self.y)
        encoder, X = learn_encoder(
            self.features, self.source, y, self.weights, self.choices, scheme, self.seed
        )
        return encoder, FitProblem(
            X=X,
            y=y,
            terms=encoder.terms,
            targets=self.targets,
            seed=self.seed,
            weights=self.weights,
            interactions=self.interactions,
            errors=self.errors,
        )

    def by_name(self) -> list[int]:
        """The features' positions, in an order that the table's own cannot change."""
        return sorted(range(len(self.features)), key=lambda position: self.features[position].name)
