"""Choosing among cross-validated candidates, and scoring the choice without flattering it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordinate.estimators.base import Floats
from ordinate.schemas.params import Params
from ordinate.training.trials import Trial

# Gaps in R².
SMALLEST_TIE = 1e-6
LARGEST_TIE = 0.005
# A share of the best candidate's error that is not worth a more complex model.
SLIGHT_SHARE = 0.005
SURE_ERRORS = 4


@dataclass(frozen=True)
class Entrant:
    """One candidate of one trial."""

    trial: Trial
    position: int

    @property
    def algorithm(self) -> str:
        return self.trial.contender.algorithm

    @property
    def params(self) -> Params:
        return self.trial.contender.candidates[self.position]

    @property
    def predictions(self) -> Floats:
        return np.asarray(self.trial.predictions[self.position])


class Jury:
    """Chooses among trials on the same folds, which are given simplest first and must hold a sound fit."""

    def __init__(self, trials: Sequence[Trial], fold_sizes: Sequence[int], *, prefer_simple: bool) -> None:
        self._trials = trials
        self._prefer_simple = prefer_simple
        self._folds = np.repeat(np.arange(len(fold_sizes)), fold_sizes)
        self._fold_count = len(fold_sizes)
        self._fold_errors = [
            np.array([np.bincount(self._folds, trial.errors(i)) for i in range(len(trial.predictions))])
            for trial in trials
        ]

    def choose(self, without_fold: int = -1) -> Entrant:
        """The best candidate, or the simplest that ties with it."""
        shortlist = self._shortlist(without_fold)
        counted = self._folds != without_fold
        errors = [entrant.trial.errors(entrant.position)[counted] for entrant in shortlist]
        least = min(errors, key=np.mean)
        ties = [(own - least).mean() <= _tie(own, least) for own in errors]
        return shortlist[ties.index(True)]

    def unbiased_predictions(self) -> Floats:
        """Each fold, as predicted by the candidate that the other folds choose.

        The winner's own out-of-fold errors are too small, since it won on them. These are not, and they
        need no more fits.
        """
        predictions = self.choose().predictions.copy()
        if self._fold_count > 1 and sum(len(errors) for errors in self._fold_errors) > 1:
            for fold in range(self._fold_count):
                rows = self._folds == fold
                predictions[rows] = self.choose(without_fold=fold).predictions[rows]
        return predictions

    def _shortlist(self, without_fold: int) -> list[Entrant]:
        """Of the sound candidates in each trial, the best and, if simplicity counts, the simplest."""
        counted = np.arange(self._fold_count) != without_fold
        shortlist = []
        for trial, errors in zip(self._trials, self._fold_errors, strict=True):
            sound = np.flatnonzero(np.isfinite(trial.losses))
            best = sound[errors[sound][:, counted].sum(axis=1).argmin()]
            positions = {sound[0], best} if self._prefer_simple else {best}
            shortlist += [Entrant(trial, int(position)) for position in sorted(positions)]
        return shortlist


def is_beaten(trial: Trial, leader: Trial) -> bool:
    """Whether the trial's best is so far behind the leader's that more folds would not change it."""
    if not trial.is_sound:
        return leader.is_sound
    own, least = trial.errors(trial.best), leader.errors(leader.best)
    return bool((own - least).mean() > _tie(own, least) + SURE_ERRORS * _standard_error(own - least))


def _tie(own: Floats, least: Floats) -> float:
    """The largest gap that is a tie: one standard error, within limits that keep it of no consequence."""
    gap = max(_standard_error(own - least), SLIGHT_SHARE * least.mean(), SMALLEST_TIE)
    return float(min(gap, max(LARGEST_TIE, 1 / len(own))))


@np.errstate(over="ignore")
def _standard_error(values: Floats) -> float:
    return float(values.std() / np.sqrt(len(values)))
