"""Successive halving (Jamieson and Talwalkar 2016): many candidates on few rows, then few on many.

Every round has the same budget, counted by the trainers' formulas for work and never by the clock.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ordinate.training.folds import Validation
from ordinate.training.trials import Bench, Contender

GROWTH = 3
SMALLEST_SAMPLE = 600
# Candidates that share one sort or one factorisation are not worth thinning.
SHARED_WORK = 2.0
MOST_PREDICTIONS = 50_000_000


@dataclass(frozen=True)
class Halving:
    """Thins a contender until all that is left can be validated on every row within `budget`."""

    bench: Bench
    validation: Validation
    budget: float

    def thin(self, contender: Contender, progress: Callable[[float], None]) -> Contender:
        sizes = self._sample_sizes(contender)
        for done, size in enumerate(sizes[:-1]):
            sample = self.validation.sample(size)
            if len(contender.candidates) > 1 and sample.folds:
                [trial] = self.bench.run([contender], sample, lambda _: None)
                contender = self._best_affordable(
                    contender, trial.losses.argsort(kind="stable"), sizes[done + 1]
                )
            progress((done + 1) / len(sizes))
        return contender

    def _sample_sizes(self, contender: Contender) -> list[int]:
        """From the most rows on which every candidate is affordable, up to all the rows."""
        sizes = [len(self.validation.lots)]
        while sizes[0] >= GROWTH * SMALLEST_SAMPLE and not self._affordable(contender, sizes[0]):
            sizes.insert(0, sizes[0] // GROWTH)
        return sizes

    def _best_affordable(self, contender: Contender, ranking: np.ndarray, size: int) -> Contender:
        count = 1
        while count < len(ranking) and self._affordable(contender.only(ranking[: count + 1].tolist()), size):
            count += 1
        return contender.only(ranking[:count].tolist())

    def _affordable(self, contender: Contender, size: int) -> bool:
        if len(contender.candidates) * size * len(self.bench.examples.targets) > MOST_PREDICTIONS:
            return False
        row_counts = [len(fold.train) * size // len(self.validation.lots) for fold in self.validation.folds]
        work = self.bench.work(contender, row_counts)
        if work <= self.budget:
            return True
        singles = (self.bench.work(contender.only([i]), row_counts) for i in range(len(contender.candidates)))
        return len(contender.candidates) > 2 and work <= SHARED_WORK * min(singles)
