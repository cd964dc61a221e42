"""What to fit: the candidates that a request stands for, and the one that validates best."""

from dataclasses import dataclass, field

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Problem
from ordinate.arrays import Floats
from ordinate.model.scores import mean_r2
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import LeaderboardEntry
from ordinate.schemas.params import PARAMS, Params
from ordinate.schemas.training import AUTO, TrainSpec
from ordinate.training.folds import Validation
from ordinate.training.progress import Progress, part
from ordinate.training.search.cross_validation import CrossValidator, Family, Trial, candidate_count
from ordinate.training.search.halving import Halving, validate_finalists
from ordinate.training.search.selection import Candidate, Selector

# The work of one round, per target and fold. Between these it grows with the rows, a little more slowly than
# one kernel fit does, so that the search stays a modest part of the whole.
LEAST_BUDGET, MOST_BUDGET = 1.5e8, 2e9
BUDGET_ROWS = 8000
# Whoever lists values wants them all tried.
GIVEN_BUDGET = 3e10
HALVING_SHARE = 0.25


@dataclass(frozen=True)
class Outcome:
    """What to fit on all the rows. `out_of_fold` is `(rows, targets)`, NaN where a row was not held out."""

    algorithm: str
    params: Params
    out_of_fold: Floats | None = None
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def search(spec: TrainSpec, validator: CrossValidator, validation: Validation, progress: Progress) -> Outcome:
    families = _families(spec, validator.problem)
    if not validation.folds:
        return _unsearched(spec, families)
    halving = Halving(validator, validation, _budget(spec, validation))
    finalists = halving.finalists(families, part(progress, 0, HALVING_SHARE))
    finished, stopped = validate_finalists(validator, finalists, validation, part(progress, HALVING_SHARE, 1))
    succeeded = [trial for trial in finished if trial.succeeded]
    if not succeeded:
        message = "No fit succeeded in every fold, so nothing was validated."
        return _unsearched(spec, families, Note(code="not_validated", message=message))
    selector = Selector(
        succeeded, validation.bootstrap_groups[validation.held_out], prefer_simple=spec.params is None
    )
    winner, trials = selector.best(), [*finished, *stopped]
    out_of_fold = np.full_like(validator.problem.y, np.nan)
    out_of_fold[validation.held_out] = selector.unbiased_predictions(spec.seed)
    if candidate_count(families) == 1:
        return Outcome(winner.algorithm, winner.params, out_of_fold)
    notes = [_choice_note(families, finalists, succeeded, winner), *_failure_notes(trials)]
    return Outcome(winner.algorithm, winner.params, out_of_fold, _leaderboard(trials, winner), notes)


def _families(spec: TrainSpec, problem: Problem) -> list[Family]:
    if spec.params is not None:
        return [Family(spec.algorithm, spec.params.candidates())]
    if spec.algorithm == AUTO:
        return [Family(name, trainer(name).grid(problem)) for name in PARAMS]
    fitter = trainer(spec.algorithm)
    candidates = fitter.grid(problem) if fitter.tuned_by_default else PARAMS[spec.algorithm]().candidates()
    return [Family(spec.algorithm, candidates)]


def _budget(spec: TrainSpec, validation: Validation) -> float:
    grown = LEAST_BUDGET * (len(validation.sample_order) / BUDGET_ROWS) ** 1.5
    least = LEAST_BUDGET if spec.params is None else GIVEN_BUDGET
    return float(max(least, min(grown, MOST_BUDGET))) * len(spec.target)


def _unsearched(spec: TrainSpec, families: list[Family], *notes: Note) -> Outcome:
    """With no scores to best by: the first of the given values, or else the defaults."""
    algorithm = families[0].algorithm
    params = (spec.params or PARAMS[algorithm]()).candidates()[0]
    values = "the first of the values given" if spec.params else "its default parameters"
    message = f"A search needs validation, so this is `{algorithm}` with {values}."
    untuned = [Note(code="not_tuned", message=message)] if candidate_count(families) > 1 else []
    return Outcome(algorithm, params, notes=[*notes, *untuned])


def _leaderboard(trials: list[Trial], winner: Candidate) -> list[LeaderboardEntry]:
    """The winner, then the other algorithms from best to worst."""
    others = [trial for trial in trials if trial.succeeded and trial is not winner.trial]
    others.sort(key=lambda trial: trial.losses[trial.best])
    return [
        LeaderboardEntry(
            algorithm=candidate.algorithm,
            params=candidate.params,
            r2=mean_r2(candidate.trial.truth, candidate.predictions),
            row_count=len(candidate.trial.truth),
            chosen=candidate is winner,
        )
        for candidate in [winner, *(Candidate(trial, trial.best) for trial in others)]
    ]


def _choice_note(
    families: list[Family], finalists: list[Family], trials: list[Trial], winner: Candidate
) -> Note:
    tried, left = candidate_count(families), candidate_count(finalists)
    message = f"Cross-validation chose this `{winner.algorithm}` model from {tried} candidates."
    if left < tried:
        message += f" Samples of the rows first narrowed them to {left}."
    if min(trial.losses[trial.best] for trial in trials) < winner.trial.losses[winner.position]:
        message += " It ties with the best of them, and is simpler."
    return Note(code="tuned", message=message)


def _failure_notes(trials: list[Trial]) -> list[Note]:
    failed = sum(int(np.isinf(trial.losses).sum()) for trial in trials)
    message = f"{failed} of the candidates could not be fitted in every fold, and were passed over."
    return [Note(code="candidates_failed", message=message)] if failed else []
