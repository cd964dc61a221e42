"""The search, followed by the final fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Fit
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats
from ordinate.model.encoding.encoder import Encoder
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import LeaderboardEntry
from ordinate.schemas.params import Params
from ordinate.schemas.training import TrainSpec
from ordinate.training.folds import Fold, Validation
from ordinate.training.progress import Progress
from ordinate.training.rows import TrainingRows
from ordinate.training.search import search as searching
from ordinate.training.search.cross_validation import CrossValidator


@dataclass(frozen=True)
class Outcome:
    rows: TrainingRows
    algorithm: str
    params: Params
    encoder: Encoder
    fit: Fit
    output: OutputStage
    out_of_fold: Floats | None
    unbiased: Floats | None
    leaderboard: list[LeaderboardEntry]
    notes: list[Note]

    def cross_validate(self, folds: Sequence[Fold]) -> Floats:
        raw = np.full_like(self.rows.y, np.nan)
        for fold in folds:
            encoder, problem = self.rows.take(fold.train).encoded()
            X = encoder.encode(self.rows.source[fold.test])
            raw[fold.test] = trainer(self.algorithm).predict_candidates(problem, [self.params], X)[0]
        return self.output.apply(raw)


def search(
    spec: TrainSpec, rows: TrainingRows, validation: Validation, threads: int, progress: Progress
) -> Outcome:
    encoder = rows.learn_encoder()
    fitted = replace(rows, y=rows.output.forward(rows.y), output=OutputStage.identity(len(rows.targets)))
    validator = CrossValidator(fitted, fitted.problem(encoder, threads))
    found = searching.search(spec, validator, validation, progress)
    fit = validator.fit(found.algorithm, found.params)
    output = rows.output.corrected(rows.y, fit.predictor.predict(validator.problem.X), rows.weights)
    held = None if found.out_of_fold is None else output.apply(found.out_of_fold)
    return Outcome(
        rows, found.algorithm, found.params, encoder, fit, output, held, held, found.leaderboard, found.notes
    )
