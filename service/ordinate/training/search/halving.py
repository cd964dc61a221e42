"""Successive halving (Jamieson and Talwalkar 2016): many candidates on few rows, then few on many.

Every round has the same budget for a fold, counted by the trainers' formulas for work and never by the clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ordinate.training.folds import Validation
from ordinate.training.progress import Progress, parts
from ordinate.training.search.cross_validation import Bench, Contender, Trial

GROWTH = 3
SMALLEST_SAMPLE = 600
# More rows seldom make up for an error that is this many times the leader's.
HOPELESS = 1.3
# Tuning goes on only for an algorithm whose error is at most this share of every simpler one's.
CLEAR_LEAD = 0.95
# Candidates that share the leader's sort or factorisation add at most this factor to its work.
NEARLY_FREE = 1.1
MOST_PREDICTIONS = 50_000_000


@dataclass(frozen=True)
class Halving:
    """Thins each contender until it can be validated on every row within `budget`, or is one fit."""

    bench: Bench
    validation: Validation
    budget: float

    def finalists(self, contenders: Sequence[Contender], progress: Progress) -> list[Contender]:
        """What is left of each contender. They are given simplest first."""
        thinned: list[Contender] = []
        for contender, stage in zip(contenders, parts(progress, len(contenders)), strict=True):
            thinned.append(self._thin(contender, thinned, stage))
        return thinned

    def _thin(self, contender: Contender, simpler: Sequence[Contender], progress: Progress) -> Contender:
        sizes = self._sample_sizes(contender)
        for size, stage in zip(sizes, parts(progress, len(sizes)), strict=True):
            sample = self.validation.sample(size)
            if sample.folds and not self._is_thin(contender):
                trial, *rivals = self.bench.run([contender, *simpler], sample, stage)
                leads = all(trial.losses.min() <= CLEAR_LEAD * rival.losses.min() for rival in rivals)
                contender = self._survivors(trial, size * GROWTH, self.budget if leads else 0)
        return contender

    @property
    def _row_count(self) -> int:
        return len(self.validation.lots)

    def _sample_sizes(self, contender: Contender) -> list[int]:
        """From the most rows on which every candidate is within budget, up to a third of the rows."""
        sizes = [self._row_count]
        while sizes[0] >= GROWTH * SMALLEST_SAMPLE and not self._fits(contender, sizes[0], self.budget):
            sizes.insert(0, sizes[0] // GROWTH)
        return sizes[:-1]

    def _is_thin(self, contender: Contender) -> bool:
        singles = [contender.only([i]) for i in range(len(contender.candidates))]
        cheapest = min(self._work(single, self._row_count) for single in singles)
        return len(singles) == 1 or self._fits(contender, self._row_count, NEARLY_FREE * cheapest)

    def _survivors(self, trial: Trial, size: int, budget: float) -> Contender:
        """The leader, those that cost next to nothing beside it, and the hopeful ones that fit the budget."""
        if not trial.is_sound:
            return trial.contender
        leader, *others = trial.losses.argsort(kind="stable").tolist()
        kept, free = [leader], NEARLY_FREE * self._work(trial.contender.only([leader]), size)
        for other in others:
            hopeful = trial.losses[other] <= HOPELESS * trial.losses[leader]
            if self._fits(trial.contender.only([*kept, other]), size, max(free, budget * hopeful)):
                kept.append(other)
        return trial.contender.only(kept)

    def _fits(self, contender: Contender, size: int, budget: float) -> bool:
        predictions = len(contender.candidates) * size * len(self.bench.problem.targets)
        return predictions <= MOST_PREDICTIONS and self._work(contender, size) <= budget

    def _work(self, contender: Contender, size: int) -> float:
        """The work in one fold, when the table is cut to `size` rows."""
        fitted = max(len(fold.train) for fold in self.validation.folds)
        return self.bench.work(contender, fitted * size // self._row_count)
