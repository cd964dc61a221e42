"""Cross-validation of many candidates at once, a fold to a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ordinate.estimators import trainer
from ordinate.estimators.base import Floats
from ordinate.schemas.params import Params
from ordinate.training.examples import Examples
from ordinate.training.folds import Fold, Validation

# Below this much work, threads lose more to the interpreter's lock than they gain.
WORK_FOR_THREADS = 2e7
# Each running fold holds its own encoded table.
CELLS_IN_MEMORY = 100_000_000


@dataclass(frozen=True)
class Contender:
    """An algorithm and its candidates, simplest first."""

    algorithm: str
    candidates: list[Params]

    def only(self, positions: Sequence[int]) -> "Contender":
        return replace(self, candidates=[self.candidates[i] for i in sorted(positions)])


@dataclass(frozen=True)
class Trial:
    """A contender's predictions `(candidates, rows, targets)` for held-out rows, and their true values."""

    contender: Contender
    predictions: Floats
    truth: Floats
    scale: Floats

    def errors(self, candidate: int) -> Floats:
        """Each row's squared error, in units of the targets' variances; infinite where the fit failed."""
        with np.errstate(over="ignore", invalid="ignore"):
            errors = (((self.predictions[candidate] - self.truth) / self.scale) ** 2).mean(axis=1)
        return np.where(np.isnan(errors), np.inf, errors)

    @cached_property
    def losses(self) -> Floats:
        """Each candidate's mean error: about 1 - R²."""
        return np.array([self.errors(i).mean() for i in range(len(self.predictions))])


@dataclass(frozen=True)
class Bench:
    """Runs trials on one table. The results do not depend on `threads`."""

    examples: Examples
    term_count: int
    threads: int

    def work(self, contender: Contender, row_counts: Sequence[int]) -> float:
        """What fitting every candidate costs, once on each of these numbers of rows."""
        formula = trainer(contender.algorithm).work
        per_target = sum(formula(count, self.term_count, contender.candidates) for count in row_counts)
        return per_target * len(self.examples.targets)

    def run(
        self, contenders: Sequence[Contender], validation: Validation, progress: Callable[[float], None]
    ) -> list[Trial]:
        """Predict each fold with each contender, learning the encoder anew in each."""
        tasks = [(contender, fold) for contender in contenders for fold in validation.folds]
        parts = iter(self._predict_all(tasks, progress))
        truth = self.examples.y[validation.held_out]
        return [
            Trial(one, np.concatenate([next(parts) for _ in validation.folds], axis=1), truth, self._scale)
            for one in contenders
        ]

    @cached_property
    def _scale(self) -> Floats:
        y = self.examples.y
        span = np.ptp(y, axis=0)
        unit = np.where(span > 0, span, 1)  # The squares of the values themselves may overflow.
        return np.where(span > 0, unit * (y / unit).std(axis=0), 1)

    def _predict_all(
        self, tasks: Sequence[tuple[Contender, Fold]], progress: Callable[[float], None]
    ) -> list[Floats]:
        works = np.array([self.work(contender, [len(fold.train)]) + 1 for contender, fold in tasks])
        longest_first = np.argsort(-works, kind="stable")
        cells = max(len(fold.train) for _, fold in tasks) * max(self.term_count, 1)
        workers = min(self.threads, CELLS_IN_MEMORY // cells) if works.sum() > WORK_FOR_THREADS else 1
        parts: dict[int, Floats] = {}
        with ThreadPoolExecutor(max(workers, 1)) as pool:
            apply = pool.map if workers > 1 else map
            results = apply(lambda i: self._predict(*tasks[i]), longest_first)
            shares = works[longest_first].cumsum() / works.sum()
            for i, part, share in zip(longest_first, results, shares, strict=True):
                parts[i] = part
                progress(float(share))
        return [parts[i] for i in range(len(tasks))]

    def _predict(self, contender: Contender, fold: Fold) -> Floats:
        seen = self.examples.take(fold.train)
        encoder = seen.learn_encoder()
        problem = seen.problem(encoder)
        del seen
        X_test = encoder.encode(self.examples.source[fold.test])
        return trainer(contender.algorithm).predict_candidates(problem, contender.candidates, X_test)
