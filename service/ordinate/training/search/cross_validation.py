"""Cross-validation of many candidates at once, a fold to a thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Fit, Problem
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats
from ordinate.schemas.params import Params
from ordinate.training.folds import Fold, Validation
from ordinate.training.progress import Progress
from ordinate.training.rows import TrainingRows

# Below this much work, threads lose more to the interpreter's lock than they gain.
WORK_FOR_THREADS = 2e7
# Each running fold holds its own encoded table.
CELLS_IN_MEMORY = 100_000_000

Task = tuple[float, Callable[[], Any]]


@dataclass(frozen=True)
class Family:
    """An algorithm and its candidates, simplest first."""

    algorithm: str
    candidates: list[Params]

    def only(self, positions: Sequence[int]) -> "Family":
        return replace(self, candidates=[self.candidates[i] for i in sorted(positions)])


@dataclass(frozen=True)
class Trial:
    """A family's predictions `(candidates, rows, targets)` for held-out rows, and their true values."""

    family: Family
    predictions: Floats
    truth: Floats
    scale: Floats

    @np.errstate(over="ignore", invalid="ignore")
    def errors(self, candidate: int) -> Floats:
        """Each row's squared error, in units of the targets' variances; infinite where the fit failed."""
        errors = (((self.predictions[candidate] - self.truth) / self.scale) ** 2).mean(axis=1)
        return np.where(np.isnan(errors), np.inf, errors)

    @cached_property
    @np.errstate(over="ignore")
    def losses(self) -> Floats:
        """Each candidate's mean error: about 1 - R²."""
        return np.array([self.errors(i).mean() for i in range(len(self.predictions))])

    @property
    def best(self) -> int:
        return int(self.losses.argmin())

    @property
    def succeeded(self) -> bool:
        """Whether any candidate could be fitted in every fold."""
        return bool(np.isfinite(self.losses).any())

    def followed_by(self, later: "Trial") -> "Trial":
        predictions = np.concatenate([self.predictions, later.predictions], axis=1)
        return replace(self, predictions=predictions, truth=np.concatenate([self.truth, later.truth]))


class CrossValidator:
    """Runs the fits on one table. `problem` holds all its rows, and the threads, which change no result."""

    def __init__(self, rows: TrainingRows, problem: Problem) -> None:
        self.rows, self.problem = rows, problem
        self._scale = Scaling.learn(rows.y).scale
        self._early_fit: tuple[str, Params, Fit] | None = None

    def work(self, family: Family, row_count: int) -> float:
        """What fitting every candidate on so many rows costs."""
        per_target = trainer(family.algorithm).work(row_count, len(self.problem.terms), family.candidates)
        return per_target * len(self.problem.targets)

    def fit(self, algorithm: str, params: Params) -> Fit:
        """The fit on all the rows."""
        if self._early_fit and self._early_fit[:2] == (algorithm, params):
            return self._early_fit[2]
        return trainer(algorithm).fit(self.problem, params)

    def run(
        self,
        families: Sequence[Family],
        validation: Validation,
        progress: Progress,
        *,
        last: bool = False,
    ) -> list[Trial]:
        """Predict each fold with each family. In the `last` run, a lone candidate is also fitted."""
        tasks: list[Task] = [
            (self.work(one, len(fold.train)), partial(self._predict, one, fold))
            for one in families
            for fold in validation.folds
        ]
        if last and candidate_count(families) == 1:
            work = self.work(families[0], len(self.problem.y))
            tasks.append((work, partial(self._fit_early, families[0])))
        parts = iter(self._perform(tasks, progress))
        truth = self.rows.y[validation.held_out]
        return [
            Trial(one, np.concatenate([next(parts) for _ in validation.folds], axis=1), truth, self._scale)
            for one in families
        ]

    def _perform(self, tasks: Sequence[Task], progress: Progress) -> list[Any]:
        """Each task's result. The longest start first, so that the threads finish together."""
        works = np.array([work + 1 for work, _ in tasks])
        order = np.argsort(-works, kind="stable")
        room = CELLS_IN_MEMORY // max(self.problem.X.size, 1)
        workers = max(min(self.problem.threads, room), 1) if works.sum() > WORK_FOR_THREADS else 1
        results = {}
        with ThreadPoolExecutor(workers) as pool:
            outputs = (pool.map if workers > 1 else map)(lambda i: tasks[i][1](), order)
            for i, output, done in zip(order, outputs, works[order].cumsum(), strict=True):
                results[i] = output
                progress(float(done / works.sum()))
        return [results[i] for i in range(len(tasks))]

    def _fit_early(self, family: Family) -> None:
        algorithm, [params] = family.algorithm, family.candidates
        self._early_fit = algorithm, params, trainer(algorithm).fit(replace(self.problem, threads=1), params)

    def _predict(self, family: Family, fold: Fold) -> Floats:
        encoder, problem = self.rows.take(fold.train).encoded()
        X_test = encoder.encode(self.rows.source[fold.test])
        return trainer(family.algorithm).predict_candidates(problem, family.candidates, X_test)


def candidate_count(families: Sequence[Family]) -> int:
    return sum(len(family.candidates) for family in families)
