"""The finalists on all the rows. On a large table, one that the first folds show to be beaten stops there."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordinate.training.folds import Validation
from ordinate.training.progress import Progress, part
from ordinate.training.search.cross_validation import Bench, Contender, Trial
from ordinate.training.search.selection import slight_gap

FEWEST_ROWS = 10_000
STANDARD_ERRORS = 4


def race(
    bench: Bench, finalists: Sequence[Contender], validation: Validation, progress: Progress
) -> tuple[list[Trial], list[Trial]]:
    """The trials that ran on every fold, and those that were stopped."""
    opening, later = validation.opening_folds, validation.folds[len(validation.opening_folds) :]
    if not later or len(finalists) == 1 or len(validation.lots) < FEWEST_ROWS:
        return bench.run(finalists, validation, progress, last=True), []
    share = len(opening) / len(validation.folds)
    heats = bench.run(finalists, replace(validation, folds=opening), part(progress, 0, share))
    leader = min(heats, key=lambda trial: trial.losses[trial.best])
    stopped = [trial for trial in heats if _is_beaten(trial, leader)]
    running = [trial for trial in heats if not _is_beaten(trial, leader)]
    rest = replace(validation, folds=later)
    ends = bench.run([trial.contender for trial in running], rest, part(progress, share, 1), last=True)
    return [start.followed_by(end) for start, end in zip(running, ends, strict=True)], stopped


@np.errstate(over="ignore")
def _is_beaten(trial: Trial, leader: Trial) -> bool:
    """Whether the trial's best is so far behind the leader's that more folds would not change it."""
    if not trial.is_sound:
        return leader.is_sound
    excess = trial.errors(trial.best) - leader.errors(leader.best)
    doubt = STANDARD_ERRORS * excess.std() / np.sqrt(len(excess))
    return bool(excess.mean() > doubt + slight_gap(leader.losses.min()))
