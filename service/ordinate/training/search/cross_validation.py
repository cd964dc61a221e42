"""Cross-validation of many candidates at once, a fold to a thread."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats
from ordinate.training.folds import Fold, Validation
from ordinate.training.progress import Progress, split
from ordinate.training.rows import TrainingRows
from ordinate.training.search.trials import Family, HeldOut, Trial, fits_a_mean

# Below this much work, threads lose more to the interpreter's lock than they gain.
WORK_FOR_THREADS = 2e7
# Each running fold holds its own encoded table.
CELLS_IN_MEMORY = 100_000_000
# A staged fit stops when this many stages have together gained less than this share of its loss.
PATIENCE, LEAST_GAIN = 2, 0.002

# Its work, and the call that does it.
Task = tuple[float, Callable[[], Any]]


class CrossValidator:
    """Runs the fits on one table, with the same results on any number of `threads`.

    Candidates are ranked by the squared loss or, given a `quantile`, by the pinball loss.
    """

    def __init__(self, rows: TrainingRows, term_count: int, threads: int, quantile: float | None) -> None:
        self.rows, self._term_count, self._quantile = rows, term_count, quantile
        self._threads = max(min(threads, CELLS_IN_MEMORY // max(len(rows.y) * term_count, 1)), 1)
        self._scale = Scaling.learn(rows.y, rows.weights).scale

    def work(self, family: Family, row_count: int) -> float:
        """What fitting every candidate on so many rows costs; for a staged family, at most."""
        candidates = family.candidates[-1:] if family.staged else family.candidates
        per_target = trainer(family.algorithm).work(row_count, self._term_count, candidates)
        return per_target * len(self.rows.targets)

    def run(
        self,
        families: Sequence[Family],
        validation: Validation,
        progress: Progress,
        also: Sequence[Task] = (),
    ) -> list[Trial]:
        """Predict each fold with each family. The tasks in `also` share the threads."""
        held_out, folds = self._held_out(validation), validation.folds
        plain = [family for family in families if not family.staged]
        staged = [family for family in families if family.staged]
        # Every fold of a staged family stays in memory, so only two run at a time.
        pairs = [staged[start : start + 2] for start in range(0, len(staged), 2)]
        works = [sum(self.work(family, len(folds[-1].train)) for family in each) for each in [plain, *pairs]]
        first, *later = split(progress, works)
        trials = {
            family: _trial(family, held_out, raw)
            for family, raw in zip(plain, self.predict(plain, folds, first, also), strict=True)
        }
        for pair, own_progress in zip(pairs, later, strict=True):
            trials |= self._run_staged(pair, folds, held_out, own_progress)
        return [trials[family] for family in families]

    def run_mean(self, family: Family, validation: Validation) -> Trial:
        """The trial of a family whose one candidate predicts the training mean, which needs no fit."""
        y, weights = self.rows.output.forward(self.rows.y), self.rows.weights
        means = [
            Scaling.learn(y[fold.train], None if weights is None else weights[fold.train]).mean
            for fold in validation.folds
        ]
        raw = np.repeat(means, [len(fold.test) for fold in validation.folds], axis=0)
        return _trial(family, self._held_out(validation), raw[np.newaxis])

    def predict(
        self, families: Sequence[Family], folds: Sequence[Fold], progress: Progress, also: Sequence[Task] = ()
    ) -> list[Floats]:
        """Each family's `(candidates, rows, targets)` for the held-out rows, before its output stage."""
        tasks: list[Task] = [
            (self.work(family, len(fold.train)), partial(self._predict_fold, family, fold))
            for family in families
            for fold in folds
        ]
        parts = iter(self.perform([*tasks, *also], progress))
        return [np.concatenate([next(parts) for _ in folds], axis=1) for _ in families]

    def perform(self, tasks: Sequence[Task], progress: Progress) -> list[Any]:
        """Each task's result. The longest start first, so that the threads finish together."""
        works = np.array([work + 1 for work, _ in tasks])
        order = np.argsort(-works, kind="stable")
        workers = min(self._threads, len(tasks)) if works.sum() > WORK_FOR_THREADS else 1
        results = {}
        with ThreadPoolExecutor(workers) as pool:
            outputs = (pool.map if workers > 1 else map)(lambda i: tasks[i][1](), order)
            for i, output, done in zip(order, outputs, works[order].cumsum(), strict=True):
                results[i] = output
                progress(float(done / works.sum()))
        return [results[i] for i in range(len(tasks))]

    def _run_staged(
        self, families: Sequence[Family], folds: Sequence[Fold], held_out: HeldOut, progress: Progress
    ) -> dict[Family, Trial]:
        """The folds advance in step and stop together, so that none stops at a point that flatters it."""
        starts: list[Task] = [
            (self.work(family, len(fold.train)), partial(self._start_fold, family, fold))
            for family in families
            for fold in folds
        ]
        stage_count = max(len(family.candidates) for family in families)
        starting, *by_stage = split(progress, [1] * (1 + stage_count))
        started = iter(self.perform(starts, starting))
        running = {family: [next(started) for _ in folds] for family in families}
        recent: dict[Family, deque[Trial]] = {family: deque(maxlen=PATIENCE + 2) for family in families}
        for stage, stage_progress in enumerate(by_stage):
            steps: list[Task] = [
                (self.work(family.only([stage]), len(fold.train)), partial(next, stages))
                for family, by_fold in running.items()
                for fold, stages in zip(folds, by_fold, strict=True)
            ]
            parts = iter(self.perform(steps, stage_progress))
            for family in list(running):
                raw = np.concatenate([next(parts) for _ in folds])[np.newaxis]
                recent[family].append(_trial(family.only([stage]), held_out, raw))
                if stage + 1 == len(family.candidates) or _has_levelled(recent[family]):
                    del running[family]
            if not running:
                break
        return {family: _joined(trials) for family, trials in recent.items()}

    def _held_out(self, validation: Validation) -> HeldOut:
        rows = validation.held_out
        weights = np.ones(len(rows)) if self.rows.weights is None else self.rows.weights[rows]
        groups = np.unique(validation.bootstrap_groups[rows], return_inverse=True)[1]
        sizes = [len(fold.test) for fold in validation.folds]
        periods = np.repeat(np.arange(len(sizes)), sizes) if validation.kind == "forward" else None
        return HeldOut(
            self.rows.y[rows], weights / weights.mean(), groups, self._scale, self._quantile, periods
        )

    def _encode_fold(self, family: Family, fold: Fold) -> tuple[FitProblem, Floats]:
        encoder, problem = self.rows.take(fold.train).encoded(family.scheme, family.output)
        return problem, encoder.encode(self.rows.source[fold.test])

    def _predict_fold(self, family: Family, fold: Fold) -> Floats:
        problem, X_test = self._encode_fold(family, fold)
        return trainer(family.algorithm).predict_candidates(problem, family.candidates, X_test)

    def _start_fold(self, family: Family, fold: Fold) -> Iterator[Floats]:
        problem, X_test = self._encode_fold(family, fold)
        return trainer(family.algorithm).predict_stages(problem, family.candidates, X_test)


def _trial(family: Family, held_out: HeldOut, raw: Floats) -> Trial:
    outputs = [family.output] * len(raw)
    for position, params in enumerate(family.candidates):
        if family.output.has_transform and fits_a_mean(params):
            outputs[position] = held_out.corrected(family.output, raw[position])
        raw[position] = outputs[position].apply(raw[position])
    return Trial(family, held_out, raw, outputs)


def _has_levelled(recent: Sequence[Trial]) -> bool:
    losses = [trial.loss for trial in recent]
    return len(losses) > PATIENCE and not min(losses[-PATIENCE:]) < (1 - LEAST_GAIN) * min(losses[:-PATIENCE])


def _joined(stages: Sequence[Trial]) -> Trial:
    family = replace(stages[0].family, candidates=[trial.family.candidates[0] for trial in stages])
    predictions = np.concatenate([trial.predictions for trial in stages])
    return Trial(family, stages[0].held_out, predictions, [trial.outputs[0] for trial in stages])
