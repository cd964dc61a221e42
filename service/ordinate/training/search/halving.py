"""Successive halving (Jamieson and Talwalkar 2016): many candidates on few rows, then few on many.

Every round has the same budget for a fold, counted by the trainers' formulas for work and never by the clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isfinite

from ordinate.training.folds import Validation
from ordinate.training.progress import Progress, split
from ordinate.training.search.blending import blend_weights
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.trials import Family, Trial

GROWTH = 3
SMALLEST_SAMPLE = 600
# More rows seldom make up for an error that is this many times the leader's.
HOPELESS = 1.3
# Candidates that share the leader's sort or factorisation add at most this factor to its work.
NEARLY_FREE = 1.1
MOST_PREDICTIONS = 50_000_000
# Families are compared with one another on this share of the rows, within these counts.
SCREENING_SHARE = 0.2
FEWEST_SCREENING_ROWS, MOST_SCREENING_ROWS = 1000, 15_000
# A costly family that does not lead must be this much of the sample's blend.
LEAST_WEIGHT = 0.2
# Boosting gains most from more rows, so whatever costs more must have at most this share of its loss.
CLEAR_LEAD = 0.8


@dataclass(frozen=True)
class Halving:
    """Thins each family until it can be validated on every row within `budget`, or is one fit."""

    validator: CrossValidator
    validation: Validation
    budget: float

    def thinned(self, families: Sequence[Family], progress: Progress, most_rows: float = inf) -> list[Family]:
        """No sample has more than `most_rows`."""
        parts = split(progress, [1] * len(families))
        return [self._thin(family, most_rows, own) for family, own in zip(families, parts, strict=True)]

    def screened(self, families: Sequence[Family], progress: Progress) -> tuple[list[Family], list[Trial]]:
        """The families that are worth validating on every row, and the sample's trials of the others."""
        size = min(int(SCREENING_SHARE * self._row_count), MOST_SCREENING_ROWS)
        if size < FEWEST_SCREENING_ROWS or not (sample := self.validation.sample(size)).folds:
            return list(families), []
        first, second = split(progress, [1, 1])
        families = self.thinned(families, first, size)
        trials = dict(zip(families, self.validator.run(families, sample, second), strict=True))
        succeeded = {family: trial for family, trial in trials.items() if isfinite(trial.loss)}
        kept = {families[0], *self._worth_more_rows(succeeded)} if succeeded else set(families)
        stopped = [trial for family, trial in succeeded.items() if family not in kept]
        return [family for family in families if family in kept], stopped

    def _worth_more_rows(self, trials: dict[Family, Trial]) -> set[Family]:
        """Those that are cheap, the leader, and those that add to a blend with it."""
        if staged := [family for family in trials if family.staged]:
            most_work = max(self.budget, *(self._work(family, self._row_count) for family in staged))
            clear_lead = CLEAR_LEAD * min(trials[family].loss for family in staged)
            trials = {
                family: trial
                for family, trial in trials.items()
                if self._work(family.only([trial.best]), self._row_count) <= most_work
                or trial.loss < clear_lead
            }
        families = list(trials)
        kept = {family for family in families if self._work(family, self._row_count) <= self.budget}
        kept.add(min(families, key=lambda family: trials[family].loss))
        for family, weight in zip(families, blend_weights(list(trials.values())), strict=True):
            if weight >= LEAST_WEIGHT or (weight and family.staged):
                kept.add(family)
        return kept

    def _thin(self, family: Family, most_rows: float, progress: Progress) -> Family:
        sizes = [] if family.staged else [size for size in self._sample_sizes(family) if size <= most_rows]
        for size, own in zip(sizes, split(progress, sizes), strict=True):
            if not self._is_thin(family) and (sample := self.validation.sample(size)).folds:
                [trial] = self.validator.run([family], sample, own)
                family = self._survivors(trial, size * GROWTH)
        return family

    @property
    def _row_count(self) -> int:
        return len(self.validation.sample_order)

    def _sample_sizes(self, family: Family) -> list[int]:
        """From the most rows on which every candidate is within budget, up to a third of the rows."""
        sizes = [self._row_count]
        while sizes[0] >= GROWTH * SMALLEST_SAMPLE and not self._fits(family, sizes[0], self.budget):
            sizes.insert(0, sizes[0] // GROWTH)
        return sizes[:-1]

    def _is_thin(self, family: Family) -> bool:
        singles = [family.only([i]) for i in range(len(family.candidates))]
        cheapest = min(self._work(single, self._row_count) for single in singles)
        return len(singles) == 1 or self._fits(family, self._row_count, NEARLY_FREE * cheapest)

    def _survivors(self, trial: Trial, size: int) -> Family:
        """The leader, those that cost next to nothing beside it, and the hopeful ones that fit the budget."""
        if not isfinite(trial.loss):
            return trial.family
        leader, *others = trial.losses.argsort(kind="stable").tolist()
        kept, free = [leader], NEARLY_FREE * self._work(trial.family.only([leader]), size)
        for other in others:
            hopeful = trial.losses[other] <= HOPELESS * trial.loss
            budget = max(free, self.budget) if hopeful else free
            if self._fits(trial.family.only([*kept, other]), size, budget):
                kept.append(other)
        return trial.family.only(kept)

    def _fits(self, family: Family, size: int, budget: float) -> bool:
        predictions = len(family.candidates) * size * len(self.validator.rows.targets)
        return predictions <= MOST_PREDICTIONS and self._work(family, size) <= budget

    def _work(self, family: Family, size: int) -> float:
        """The work in one fold, when the table is cut to `size` rows."""
        fitted = max(len(fold.train) for fold in self.validation.folds)
        return self.validator.work(family, fitted * size // self._row_count)
