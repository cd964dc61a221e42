"""A weighted mean of a few models, each with its own terms and its own scale for the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from ordinate.algorithms import predictor_class
from ordinate.algorithms.base import InvalidModel, Predictor, Term
from ordinate.algorithms.output import OutputStage
from ordinate.algorithms.stored import array_group, grouped_arrays, stored_array
from ordinate.arrays import Arrays, Floats, Indices
from ordinate.schemas.params import PARAMS, ParamValue
from ordinate.schemas.summaries import BlendMember, BlendSummary, Importance

MAX_MEMBERS = 4


class Description(BaseModel, allow_inf_nan=False):
    """The part of a member that is stored as JSON."""

    algorithm: str
    params: dict[str, ParamValue]
    weight: float = Field(gt=0, le=1)


@dataclass(frozen=True, eq=False)
class Member:
    """`columns` are the places of its terms among the blend's."""

    description: Description
    columns: Indices
    predictor: Predictor
    output: OutputStage

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        own = X.take(self.columns, axis=1)
        return self.output.explain(*self.predictor.contributions(own, self.terms(terms), source_count))

    def terms(self, terms: Sequence[Term]) -> list[Term]:
        return [terms[column] for column in self.columns.tolist()]

    def arrays(self) -> Arrays:
        description = np.frombuffer(self.description.model_dump_json().encode(), np.uint8)
        parts = grouped_arrays({"predictor": self.predictor.arrays(), "output": self.output.arrays()})
        return {"description": description, "columns": self.columns, **parts}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        text = stored_array(arrays, "description", np.uint8, (None,)).tobytes()
        try:
            description = Description.model_validate_json(text, strict=True)
        except ValidationError as error:
            raise InvalidModel("a member of its blend has no valid description") from error
        columns = stored_array(arrays, "columns", np.int64, (None,))
        if description.algorithm not in PARAMS or ((columns < 0) | (columns >= term_count)).any():
            raise InvalidModel("a member of its blend has an unknown algorithm or term")
        predictor = predictor_class(description.algorithm).from_arrays(
            array_group(arrays, "predictor"), len(columns), target_count
        )
        output = OutputStage.from_arrays(array_group(arrays, "output"), target_count)
        return cls(description, columns, predictor, output)


@dataclass(frozen=True, eq=False)
class BlendPredictor(Predictor):
    members: list[Member]

    def predict(self, X: Floats) -> Floats:
        raw = [member.predictor.predict(X.take(member.columns, axis=1)) for member in self.members]
        return np.asarray(self._outputs.apply(np.concatenate(raw, axis=1)).dot(self._weights))

    @cached_property
    def _outputs(self) -> OutputStage:
        """The members' stages side by side, since on one row each call costs more than its work."""
        stages = [member.output for member in self.members]
        table = np.concatenate([stage.arrays()["stage"] for stage in stages])
        return OutputStage.from_arrays({"stage": table}, len(table))

    @cached_property
    def _weights(self) -> Floats:
        """`(members * targets, targets)`."""
        each = np.eye(len(self.members[0].output.transforms))
        return np.concatenate([member.description.weight * each for member in self.members])

    def arrays(self) -> Arrays:
        members = grouped_arrays({str(place): member.arrays() for place, member in enumerate(self.members)})
        return {"member_count": np.array([len(self.members)], np.int64), **members}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int, target_count: int) -> Self:
        [count] = stored_array(arrays, "member_count", np.int64, (1,))
        if count < 1:
            raise InvalidModel("its blend has no members")
        groups = (array_group(arrays, str(place)) for place in range(count))
        return cls([Member.from_arrays(group, term_count, target_count) for group in groups])

    @cached_property
    def row_cost(self) -> float:
        return sum(member.predictor.row_cost + len(member.columns) for member in self.members)

    def contributions(self, X: Floats, terms: Sequence[Term], source_count: int) -> tuple[Floats, Floats]:
        """The weighted mean of the members' own."""
        base, parts = np.zeros(1), np.zeros(1)
        for member in self.members:
            own_base, own_parts = member.contributions(X, terms, source_count)
            base = base + member.description.weight * own_base
            parts = parts + member.description.weight * own_parts
        return base, parts

    def contribution_setup_cost(self) -> float:
        return sum(member.predictor.contribution_setup_cost() for member in self.members)

    def contribution_cost(self, source_count: int) -> float:
        return sum(member.predictor.contribution_cost(source_count) for member in self.members)

    def summary(
        self, terms: Sequence[Term], targets: Sequence[str], importances: list[Importance]
    ) -> BlendSummary:
        members = [
            BlendMember(
                **member.description.model_dump(),
                log_target="log" in member.output.transforms,
                terms=[term.name for term in member.terms(terms)],
            )
            for member in self.members
        ]
        return BlendSummary(importances=importances, members=members)


PREDICTOR = BlendPredictor
