"""Choosing among cross-validated candidates, and scoring the choice without flattering it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ordinate.arrays import Floats, Indices
from ordinate.schemas.params import Params
from ordinate.training.search.cross_validation import Trial

# Gaps in R².
SMALLEST_TIE = 1e-6
LARGEST_TIE = 0.005
# A share of the best candidate's error that is not worth a more complex model.
NEGLIGIBLE_SHARE = 0.005


@dataclass(frozen=True)
class Candidate:
    """One candidate of one trial."""

    trial: Trial
    position: int

    @property
    def algorithm(self) -> str:
        return self.trial.family.algorithm

    @property
    def params(self) -> Params:
        return self.trial.family.candidates[self.position]

    @property
    def predictions(self) -> Floats:
        return np.asarray(self.trial.predictions[self.position])


class Selector:
    """Chooses among succeeded trials on the same rows, given simplest first.

    `groups` labels the rows so that those which depend on one another share a label.
    """

    def __init__(self, trials: Sequence[Trial], groups: Indices, *, prefer_simple: bool) -> None:
        succeeded = [np.flatnonzero(np.isfinite(trial.losses)) for trial in trials]
        self._candidates = [
            Candidate(t, int(i)) for t, own in zip(trials, succeeded, strict=True) for i in own
        ]
        self._starts = np.cumsum([0, *map(len, succeeded)])
        self._prefer_simple = prefer_simple
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._sizes = np.bincount(self._groups)
        self._errors = np.array(
            [np.bincount(self._groups, e.trial.errors(e.position)) for e in self._candidates]
        )

    def best(self) -> Candidate:
        """The best candidate, or the simplest that ties with it."""
        return self._candidates[int(self._winners(np.ones((1, len(self._sizes))))[0])]

    def unbiased_predictions(self, seed: int) -> Floats:
        """Each group, as predicted by the candidate that wins on a bootstrap sample of the other groups.

        The winner's own errors are too small, since it won on them. These are not, and need no more fits:
        it is the bias correction of Tsamardinos et al. (2018), with one prediction kept for each row.
        """
        count = len(self._sizes)
        if count == 1 or len(self._candidates) == 1:
            return self.best().predictions
        draws = np.random.default_rng(seed).multinomial(count, (1 - np.eye(count)) / (count - 1))
        chosen = self._winners(draws.astype(np.float64))[self._groups]
        predictions = np.empty_like(self._candidates[0].predictions)
        for index in np.unique(chosen):
            predictions[chosen == index] = self._candidates[index].predictions[chosen == index]
        return predictions

    @np.errstate(over="ignore", invalid="ignore")
    def _winners(self, weights: Floats) -> Indices:
        """The candidate that wins under each weighting `(weightings, groups)` of the groups."""
        each, row_counts = np.arange(len(weights)), weights @ self._sizes
        losses = self._errors @ weights.T / row_counts
        shortlist, best = self._shortlist(losses), losses.argmin(axis=0)
        gaps = losses[shortlist, each] - losses[best, each]
        scatter = self._errors[shortlist] - self._errors[best] - gaps[..., None] * self._sizes
        standard_errors = np.sqrt((weights * scatter**2).sum(axis=2)) / row_counts
        # A tie is within one standard error, but never so wide as to matter, nor so narrow as to be none.
        ties = np.fmax(standard_errors, negligible_gap(losses[best, each]))
        ties = np.minimum(ties, np.maximum(LARGEST_TIE, 1 / row_counts)) * self._prefer_simple
        return np.asarray(shortlist[(gaps <= ties).argmax(axis=0), each])

    def _shortlist(self, losses: Floats) -> Indices:
        """For each weighting, in order of simplicity: every trial's simplest candidate, and its best."""
        places = []
        for start, end in zip(self._starts, self._starts[1:], strict=False):
            places += [np.full(losses.shape[1], start), start + losses[start:end].argmin(axis=0)]
        return np.array(places)


def negligible_gap(loss: Floats) -> Floats:
    """How much worse than `loss` a candidate can be at no practical cost."""
    return np.maximum(NEGLIGIBLE_SHARE * loss, SMALLEST_TIE)
