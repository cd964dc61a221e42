"""Successive halving (Jamieson and Talwalkar 2016): many candidates on few rows, then few on many.

Every round has the same budget for a fold, counted by the trainers' formulas for work and never by the clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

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
# A family that does not lead must be this much of the sample's blend, and cost at most this times the leader.
LEAST_WEIGHT, MOST_RELATIVE_WORK = 0.2, 1.5


@dataclass(frozen=True)
class Halving:
    """Thins each family until it can be validated on every row within `budget`, or is one fit."""

    validator: CrossValidator
    validation: Validation
    budget: float

    def thinned(self, families: Sequence[Family], progress: Progress) -> list[Family]:
        parts = split(progress, [1] * len(families))
        return [self._thin(family, own) for family, own in zip(families, parts, strict=True)]

    def screened(self, families: Sequence[Family], progress: Progress) -> tuple[list[Family], list[Trial]]:
        """The families that are worth validating on every row, and the sample's trials of the others.

        The simplest always goes on, as does any that is cheap. The sample decides on the rest.
        """
        size = min(int(SCREENING_SHARE * self._row_count), MOST_SCREENING_ROWS)
        works = [self._work(family, self._row_count) for family in families]
        if size < FEWEST_SCREENING_ROWS or not (sample := self.validation.sample(size)).folds:
            return list(families), []
        trials = self.validator.run(families, sample, progress)
        succeeded = [place for place, trial in enumerate(trials) if isfinite(trial.loss)]
        if not succeeded:
            return list(families), []
        leader = min(succeeded, key=lambda place: trials[place].loss)
        kept = {0, leader, *(place for place in succeeded if works[place] <= self.budget)}
        for (member, _), weight in blend_weights([trials[place] for place in succeeded]).items():
            affordable = works[succeeded[member]] <= MOST_RELATIVE_WORK * works[leader]
            # Boosting gains most from more rows, and stops early where it does not.
            if (weight >= LEAST_WEIGHT and affordable) or families[succeeded[member]].staged:
                kept.add(succeeded[member])
        stopped = [trials[place] for place in succeeded if place not in kept]
        return [families[place] for place in sorted(kept)], stopped

    def _thin(self, family: Family, progress: Progress) -> Family:
        sizes = [] if family.staged else self._sample_sizes(family)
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
            if self._fits(trial.family.only([*kept, other]), size, max(free, self.budget * hopeful)):
                kept.append(other)
        return trial.family.only(kept)

    def _fits(self, family: Family, size: int, budget: float) -> bool:
        predictions = len(family.candidates) * size * len(self.validator.rows.targets)
        return predictions <= MOST_PREDICTIONS and self._work(family, size) <= budget

    def _work(self, family: Family, size: int) -> float:
        """The work in one fold, when the table is cut to `size` rows."""
        fitted = max(len(fold.train) for fold in self.validation.folds)
        return self.validator.work(family, fitted * size // self._row_count)
