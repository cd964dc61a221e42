"""Choosing among cross-validated candidates, and scoring the choice without flattering it."""

from collections.abc import Sequence

import numpy as np

from ordinate.arrays import Floats, Indices
from ordinate.training.search.trials import Trial

# Gaps in R².
SMALLEST_TIE = 1e-6
LARGEST_TIE = 0.005
# A share of the best candidate's error that is not worth a more complex model.
NEGLIGIBLE_SHARE = 0.003


class Selector:
    """Chooses among successful trials on the same rows, given simplest first.

    `tie_widths` says for each trial within how many standard errors of the best it still wins. Without
    them the best wins. A `baseline`, such as the mean, comes first, and its tie has no upper limit.
    """

    def __init__(
        self, trials: Sequence[Trial], tie_widths: Sequence[float] | None, *, baseline: bool = False
    ) -> None:
        fitted = [np.flatnonzero(np.isfinite(trial.losses)) for trial in trials]
        self._candidates = [(trial, int(i)) for trial, own in zip(trials, fitted, strict=True) for i in own]
        self._starts = np.cumsum([0, *map(len, fitted)])
        self._tie_widths, self._baseline = tie_widths, baseline
        self._groups, self._sizes = trials[0].held_out.groups, trials[0].held_out.group_weights
        self._losses = np.array([trial.group_losses[i] for trial, i in self._candidates])

    def best(self) -> tuple[Trial, int]:
        """The best candidate, or the simplest that ties with it: its trial, and its position there."""
        return self._candidates[int(self._winners(np.ones((1, len(self._sizes))))[0])]

    def unbiased_predictions(self, seed: int) -> Floats:
        """Each group, as predicted by the candidate that wins on a bootstrap sample of the other groups.

        The winner's own errors are too small, since it won on them. These are not, and need no more fits:
        it is the bias correction of Tsamardinos et al. (2018), with one prediction kept for each row.
        """
        count = len(self._sizes)
        winner, place = self.best()
        predictions: Floats = winner.predictions[place].copy()
        if count > 1 and len(self._candidates) > 1:
            draws = np.random.default_rng(seed).multinomial(count, (1 - np.eye(count)) / (count - 1))
            chosen = self._winners(draws.astype(np.float64))[self._groups]
            for index in np.unique(chosen):
                trial, position = self._candidates[index]
                predictions[chosen == index] = trial.predictions[position][chosen == index]
        return winner.held_out.held_near(winner.predictions[place], predictions)

    @np.errstate(over="ignore", invalid="ignore")
    def _winners(self, weights: Floats) -> Indices:
        """The candidate that wins under each weighting `(weightings, groups)` of the groups."""
        each, row_counts = np.arange(len(weights)), weights @ self._sizes
        losses = self._losses @ weights.T / row_counts
        shortlist, best = self._shortlist(losses), np.asarray(losses.argmin(axis=0))
        if self._tie_widths is None:
            return best
        gaps = losses[shortlist, each] - losses[best, each]
        scatter = self._losses[shortlist] - self._losses[best] - gaps[..., None] * self._sizes
        standard_errors = np.sqrt((weights * scatter**2).sum(axis=2)) / row_counts
        standard_errors *= np.repeat(self._tie_widths, 2)[:, np.newaxis]
        # A tie is never so wide as to matter, nor so narrow as to be none.
        wide = np.fmax(standard_errors, np.maximum(NEGLIGIBLE_SHARE * losses[best, each], SMALLEST_TIE))
        ties = np.minimum(wide, np.maximum(LARGEST_TIE, 1 / row_counts))
        if self._baseline:
            ties[0] = np.fmax(ties[0], standard_errors[0])
        return np.asarray(shortlist[(gaps <= ties).argmax(axis=0), each])

    def _shortlist(self, losses: Floats) -> Indices:
        """For each weighting, in order of simplicity: every trial's simplest candidate, and its best."""
        places = []
        for start, end in zip(self._starts, self._starts[1:], strict=False):
            places += [np.full(losses.shape[1], start), start + losses[start:end].argmin(axis=0)]
        return np.array(places)
