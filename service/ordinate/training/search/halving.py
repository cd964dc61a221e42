"""Successive halving (Jamieson and Talwalkar 2016): many candidates on few rows, then few on many.

Every round has the same budget for a fold, counted by the trainers' formulas for work and never by the clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ordinate.training.folds import Validation
from ordinate.training.progress import Progress, part, parts
from ordinate.training.search.cross_validation import CrossValidator, Family, Trial
from ordinate.training.search.selection import negligible_gap

GROWTH = 3
SMALLEST_SAMPLE = 600
# More rows seldom make up for an error that is this many times the leader's.
HOPELESS = 1.3
# Tuning goes on only for an algorithm whose error is at most this share of every simpler one's.
CLEAR_LEAD = 0.95
# Candidates that share the leader's sort or factorisation add at most this factor to its work.
NEARLY_FREE = 1.1
MOST_PREDICTIONS = 50_000_000
EARLY_STOP_ROWS = 10_000
STANDARD_ERRORS = 4


@dataclass(frozen=True)
class Halving:
    """Thins each family until it can be validated on every row within `budget`, or is one fit."""

    validator: CrossValidator
    validation: Validation
    budget: float

    def finalists(self, families: Sequence[Family], progress: Progress) -> list[Family]:
        """What is left of each family. They are given simplest first."""
        thinned: list[Family] = []
        for family, stage in zip(families, parts(progress, len(families)), strict=True):
            thinned.append(self._thin(family, thinned, stage))
        return thinned

    def _thin(self, family: Family, simpler: Sequence[Family], progress: Progress) -> Family:
        sizes = self._sample_sizes(family)
        for size, stage in zip(sizes, parts(progress, len(sizes)), strict=True):
            sample = self.validation.sample(size)
            if sample.folds and not self._is_thin(family):
                trial, *rivals = self.validator.run([family, *simpler], sample, stage)
                leads = all(trial.losses.min() <= CLEAR_LEAD * rival.losses.min() for rival in rivals)
                family = self._survivors(trial, size * GROWTH, self.budget if leads else 0)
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

    def _survivors(self, trial: Trial, size: int, budget: float) -> Family:
        """The leader, those that cost next to nothing beside it, and the hopeful ones that fit the budget."""
        if not trial.succeeded:
            return trial.family
        leader, *others = trial.losses.argsort(kind="stable").tolist()
        kept, free = [leader], NEARLY_FREE * self._work(trial.family.only([leader]), size)
        for other in others:
            hopeful = trial.losses[other] <= HOPELESS * trial.losses[leader]
            if self._fits(trial.family.only([*kept, other]), size, max(free, budget * hopeful)):
                kept.append(other)
        return trial.family.only(kept)

    def _fits(self, family: Family, size: int, budget: float) -> bool:
        predictions = len(family.candidates) * size * len(self.validator.problem.targets)
        return predictions <= MOST_PREDICTIONS and self._work(family, size) <= budget

    def _work(self, family: Family, size: int) -> float:
        """The work in one fold, when the table is cut to `size` rows."""
        fitted = max(len(fold.train) for fold in self.validation.folds)
        return self.validator.work(family, fitted * size // self._row_count)


def validate_finalists(
    validator: CrossValidator, finalists: Sequence[Family], validation: Validation, progress: Progress
) -> tuple[list[Trial], list[Trial]]:
    """The trials on every fold, and those of a large table that the first folds showed to be beaten."""
    first, later = validation.first_folds, validation.folds[len(validation.first_folds) :]
    if not later or len(finalists) == 1 or len(validation.sample_order) < EARLY_STOP_ROWS:
        return validator.run(finalists, validation, progress, last=True), []
    share = len(first) / len(validation.folds)
    first_trials = validator.run(finalists, replace(validation, folds=first), part(progress, 0, share))
    leader = min(first_trials, key=lambda trial: trial.losses[trial.best])
    stopped = [trial for trial in first_trials if _is_beaten(trial, leader)]
    running = [trial for trial in first_trials if not _is_beaten(trial, leader)]
    rest = replace(validation, folds=later)
    ends = validator.run([trial.family for trial in running], rest, part(progress, share, 1), last=True)
    return [start.followed_by(end) for start, end in zip(running, ends, strict=True)], stopped


@np.errstate(over="ignore")
def _is_beaten(trial: Trial, leader: Trial) -> bool:
    """Whether the trial's best is so far behind the leader's that more folds would not change it."""
    if not trial.succeeded:
        return leader.succeeded
    excess = trial.errors(trial.best) - leader.errors(leader.best)
    margin = STANDARD_ERRORS * excess.std() / np.sqrt(len(excess))
    return bool(excess.mean() > margin + negligible_gap(leader.losses.min()))
