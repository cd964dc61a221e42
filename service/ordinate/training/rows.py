"""The rows that a model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ordinate.algorithms.base import Problem
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats, Indices
from ordinate.formatting import quote_all
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.features import Feature
from ordinate.schemas.common import Note
from ordinate.tables.table import Table
from ordinate.training.roles import check_row_count


@dataclass(frozen=True)
class TrainingRows:
    """The source matrix `(rows, features)` and the true values `(rows, targets)`, in the user's units."""

    features: list[Feature]
    source: Floats
    targets: list[str]
    y: Floats
    output: OutputStage
    weights: Floats | None = None
    seed: int = 0

    def take(self, rows: Indices) -> "TrainingRows":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, source=self.source[rows], y=self.y[rows], weights=weights)

    def learn_encoder(self) -> Encoder:
        return Encoder.learn(self.features, self.source)

    def problem(self, encoder: Encoder, threads: int = 1) -> Problem:
        """These rows as an algorithm takes them: encoded, with the targets on the scale that is fitted."""
        X, y = encoder.encode(self.source), self.output.forward(self.y)
        return Problem(X, y, encoder.terms, self.targets, self.seed, threads, self.weights)

    def encoded(self) -> tuple[Encoder, Problem]:
        """An encoder that has seen only these rows, and these rows through it."""
        encoder = self.learn_encoder()
        return encoder, self.problem(encoder)

    def by_name(self) -> list[int]:
        """The features' positions, in an order that the table's own cannot change."""
        return sorted(range(len(self.features)), key=lambda position: self.features[position].name)


def target_matrix(table: Table, targets: Sequence[str]) -> Floats:
    return np.column_stack([table.values(name) for name in targets])


def keep_labelled(table: Table, targets: Sequence[str]) -> Table:
    """The rows that have every target, with a note if there were others."""
    labelled = np.asarray(~np.isnan(target_matrix(table, targets)).any(axis=1))
    count = int(labelled.sum())
    check_row_count(count, targets)
    if count == table.row_count:
        return table
    lacking = f"{table.row_count - count:,} of {table.row_count:,} rows lack a value for {quote_all(targets)}"
    column = targets[0] if len(targets) == 1 else None
    note = Note(code="missing_target", column=column, message=f"{lacking} and were left out.")
    return replace(table, frame=table.frame.filter(labelled), notes=[*table.notes, note])
