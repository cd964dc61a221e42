"""What the user is told of a search: the leaderboard and the notes."""

from collections.abc import Iterator, Sequence
from math import isfinite

import numpy as np

from ordinate.algorithms.base import FitFailed
from ordinate.formatting import percent
from ordinate.model.scores import mean_r2
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import LeaderboardEntry
from ordinate.training.search.trials import Candidate, Family, Trial


def candidate_count(families: Sequence[Family]) -> int:
    """The stages of one fit count once."""
    return sum(1 if family.staged else len(family.candidates) for family in families)


def leaderboard(winner: Trial, position: int, trials: Sequence[Trial]) -> list[LeaderboardEntry]:
    """The winner, then the best of each other algorithm. Those validated on every row come first."""
    entries = {winner.family.algorithm: _entry(winner, position, chosen=True)}
    for trial in sorted(trials, key=lambda trial: (-len(trial.held_out.truth), trial.loss)):
        if isfinite(trial.loss) and trial.family.algorithm not in entries:
            entries[trial.family.algorithm] = _entry(trial, trial.best, chosen=False)
    return list(entries.values())


def choice_note(winner: Candidate, tried: int, finalists: int, *, by_tie: bool) -> Note:
    message = f"Cross-validation chose this {winner.algorithm} model from {tried} candidates."
    if finalists < tried:
        message += f" Samples of the rows first narrowed them to {finalists}."
    if by_tie:
        message += " It ties with the best of them, and is simpler."
    if winner.members:
        shares = ", ".join(f"{percent(weight)} {member.algorithm}" for weight, member in winner.members)
        message += f" It is a weighted mean: {shares}."
    return Note(code="tuned", message=message)


def no_skill_note() -> Note:
    message = (
        "No model predicted the held-out rows clearly better than their mean does, so this one predicts the "
        "mean for every row. The features tell little about the target, or there are too few rows."
    )
    return Note(code="no_better_than_mean", message=message)


def failure_notes(trials: Sequence[Trial]) -> Iterator[Note]:
    if failed := sum(int(np.isinf(trial.losses).sum()) for trial in trials):
        message = f"{failed} of the candidates could not be fitted in every fold, and were passed over."
        yield Note(code="candidates_failed", message=message)


def runner_up_note(failed: Candidate, error: FitFailed) -> Note:
    message = (
        f"The {failed.algorithm} model that validated best could not be fitted on all the rows, so this is "
        f"the next best. {error.cause}"
    )
    return Note(code="runner_up", message=message)


def _entry(trial: Trial, position: int, *, chosen: bool) -> LeaderboardEntry:
    return LeaderboardEntry(
        algorithm=trial.family.algorithm,
        params=trial.family.candidates[position],
        r2=mean_r2(trial.held_out.truth, trial.predictions[position], trial.held_out.weights),
        row_count=len(trial.held_out.truth),
        chosen=chosen,
    )
