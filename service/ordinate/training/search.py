"""What to fit: the candidates that a request stands for, and the one that validates best."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ordinate.estimators import trainer
from ordinate.estimators.base import Floats, Problem
from ordinate.model.scores import mean_r2
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import LeaderboardEntry
from ordinate.schemas.params import PARAMS, Params
from ordinate.schemas.training import AUTO, TrainSpec
from ordinate.training.choice import Entrant, Jury
from ordinate.training.folds import Validation
from ordinate.training.halving import Halving
from ordinate.training.trials import Bench, Contender, Trial

Progress = Callable[[float], None]

# The work of one round of a search. It grows with the square root of the rows.
BUDGET = 1e9
BUDGET_ROWS = 4000
# Whoever lists values wants them all tried.
GIVEN_BUDGET_FACTOR = 30
HALVING_SHARE = 0.3


@dataclass(frozen=True)
class Outcome:
    """What to fit on all the rows. `out_of_fold` is `(rows, targets)`, NaN where a row was not held out."""

    algorithm: str
    params: Params
    out_of_fold: Floats | None = None
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def search(
    spec: TrainSpec, problem: Problem, bench: Bench, validation: Validation, progress: Progress
) -> Outcome:
    contenders = _contenders(spec, problem)
    if not validation.folds:
        return _unsearched(spec, contenders)
    finalists = _finalists(spec, contenders, bench, validation, part(progress, 0, HALVING_SHARE))
    trials = bench.run(finalists, validation, part(progress, HALVING_SHARE, 1))
    sound = [trial for trial in trials if np.isfinite(trial.losses).any()]
    if not sound:
        message = "No fit succeeded in every fold, so nothing was validated."
        return _unsearched(spec, contenders, Note(code="not_validated", message=message))
    jury = Jury(sound, [len(fold.test) for fold in validation.folds], prefer_simple=spec.params is None)
    winner = jury.choose()
    out_of_fold = np.full_like(problem.y, np.nan)
    out_of_fold[validation.held_out] = jury.unbiased_predictions()
    if _count(contenders) == 1:
        return Outcome(winner.algorithm, winner.params, out_of_fold)
    leaderboard = sorted((_entry(trial, winner) for trial in sound), key=lambda entry: -(entry.r2 or 0))
    notes = _search_notes(contenders, trials, winner)
    return Outcome(winner.algorithm, winner.params, out_of_fold, leaderboard, notes)


def part(progress: Progress, start: float, end: float) -> Progress:
    """Report one stage's progress as a part of the whole."""
    return lambda share: progress(start + (end - start) * share)


def _contenders(spec: TrainSpec, problem: Problem) -> list[Contender]:
    if spec.params is not None:
        return [Contender(spec.algorithm, spec.params.candidates())]
    if spec.algorithm == AUTO:
        return [Contender(name, trainer(name).grid(problem)) for name in PARAMS]
    fitter = trainer(spec.algorithm)
    candidates = fitter.grid(problem) if fitter.tuned_by_default else PARAMS[spec.algorithm]().candidates()
    return [Contender(spec.algorithm, candidates)]


def _count(contenders: list[Contender]) -> int:
    return sum(len(contender.candidates) for contender in contenders)


def _unsearched(spec: TrainSpec, contenders: list[Contender], *notes: Note) -> Outcome:
    """With no scores to choose by: the first of the given values, or else the defaults."""
    algorithm = contenders[0].algorithm
    params = (spec.params or PARAMS[algorithm]()).candidates()[0]
    values = "the first of the values given" if spec.params else "its default parameters"
    note = Note(
        code="not_tuned", message=f"A search needs validation, so this is `{algorithm}` with {values}."
    )
    return Outcome(algorithm, params, notes=[*notes, note] if _count(contenders) > 1 else [*notes])


def _finalists(
    spec: TrainSpec, contenders: list[Contender], bench: Bench, validation: Validation, progress: Progress
) -> list[Contender]:
    budget = BUDGET * max(len(validation.lots) / BUDGET_ROWS, 1) ** 0.5 * len(bench.examples.targets)
    halving = Halving(bench, validation, budget * GIVEN_BUDGET_FACTOR if spec.params else budget)
    step = 1 / len(contenders)
    return [halving.thin(one, part(progress, i * step, (i + 1) * step)) for i, one in enumerate(contenders)]


def _entry(trial: Trial, winner: Entrant) -> LeaderboardEntry:
    entrant = winner if winner.trial is trial else Entrant(trial, int(trial.losses.argmin()))
    return LeaderboardEntry(
        algorithm=entrant.algorithm,
        params=entrant.params,
        r2=mean_r2(trial.truth, entrant.predictions),
        row_count=len(trial.truth),
        chosen=entrant is winner,
    )


def _search_notes(contenders: list[Contender], trials: list[Trial], winner: Entrant) -> list[Note]:
    tried, finalists = _count(contenders), _count([trial.contender for trial in trials])
    message = f"Cross-validation chose this `{winner.algorithm}` model from {tried} candidates."
    if finalists < tried:
        message += f" Samples of the rows narrowed them to {finalists}, which were compared on all the rows."
    if min(trial.losses.min() for trial in trials) < winner.trial.losses[winner.position]:
        message += " It ties with the best of them, and is simpler."
    notes = [Note(code="tuned", message=message)]
    if failed := sum(int(np.isinf(trial.losses).sum()) for trial in trials):
        message = f"{failed} of the candidates could not be fitted in every fold, and were passed over."
        notes.append(Note(code="candidates_failed", message=message))
    return notes
