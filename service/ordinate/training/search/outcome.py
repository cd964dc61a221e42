"""What a search ends in."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ordinate.algorithms.base import Fit
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats
from ordinate.model.encoding.encoder import Encoder
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import LeaderboardEntry
from ordinate.schemas.params import Params
from ordinate.training.folds import Fold
from ordinate.training.progress import no_progress
from ordinate.training.rows import TrainingRows
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.trials import Candidate


@dataclass(frozen=True)
class SearchResult:
    """The chosen model, fitted on every row.

    `out_of_fold` has its own predictions, and `unbiased` those that score the search as a whole. Both are
    `(rows, targets)`, with NaN where a row was not held out, or `None` if nothing was validated.
    """

    validator: CrossValidator
    candidate: Candidate
    encoder: Encoder
    fit: Fit
    out_of_fold: Floats | None = None
    unbiased: Floats | None = None
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def algorithm(self) -> str:
        return self.candidate.algorithm

    @property
    def params(self) -> Params:
        return self.candidate.params

    @property
    def output(self) -> OutputStage:
        return self.candidate.family.output

    def cross_validate(self, folds: Sequence[Fold]) -> Floats:
        """What the same candidate predicts on other folds: NaN where a row is not held out or a fit fails."""
        members = self.candidate.members or [(1.0, self.candidate)]
        raws = self.validator.predict([member.family for _, member in members], folds, no_progress)
        parts = [
            weight * member.family.output.apply(raw[0])
            for (weight, member), raw in zip(members, raws, strict=True)
        ]
        return by_row(np.sum(parts, axis=0), folds, self.validator.rows)


def by_row(predictions: Floats | None, folds: Sequence[Fold], rows: TrainingRows) -> Floats:
    """Move predictions from the folds' order to the rows' order. A row that no fold holds out is NaN."""
    placed = np.full_like(rows.y, np.nan)
    placed[np.concatenate([fold.test for fold in folds])] = predictions
    return placed
