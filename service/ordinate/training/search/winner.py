"""Choosing among the validated candidates, the mean and their blend, and fitting the choice."""

from collections.abc import Iterator, Sequence
from math import isfinite

from ordinate.algorithms.base import FitFailed
from ordinate.schemas.common import Note, as_list
from ordinate.schemas.params import BLEND
from ordinate.schemas.training import TrainSpec
from ordinate.training.folds import Validation
from ordinate.training.progress import Progress
from ordinate.training.search import report
from ordinate.training.search.blending import blend
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.families import mean_family, varies_inputs
from ordinate.training.search.final_fit import fit_candidate
from ordinate.training.search.outcome import SearchResult, by_row
from ordinate.training.search.selection import Selector
from ordinate.training.search.trials import Candidate, Trial

# How many standard errors behind the best a simpler family may be and still win. The simplest gets most.
WIDE_TIE, NARROW_TIE = 1.0, 0.5


class Choice:
    """`trials` are on every fold, simplest first, and at least one succeeded."""

    def __init__(
        self, spec: TrainSpec, validator: CrossValidator, validation: Validation, trials: Sequence[Trial]
    ) -> None:
        self._spec, self._validator, self._folds, self._trials = spec, validator, validation.folds, trials
        self._models = [trial for trial in trials if isfinite(trial.loss)]
        self._mean: Trial | None = None
        self._blend: Candidate | None = None
        contenders, must_blend = list(self._models), as_list(spec.algorithm) == [BLEND]
        if BLEND in spec.algorithms:
            self._blend, blending = blend(self._models, validator.rows)
            if must_blend:
                contenders = [blending]
            elif len(self._blend.members) > 1:
                contenders.append(blending)
        self._contenders = list(contenders)
        widths = [WIDE_TIE] + [NARROW_TIE] * (len(contenders) - 1)
        if varies_inputs(spec) and "linear" in spec.algorithms and not must_blend:
            self._mean = validator.run_mean(mean_family(validator.rows), validation)
            contenders, widths = [self._mean, *contenders], [WIDE_TIE, *widths]
        self._selector = Selector(
            contenders, None if spec.params else widths, baseline=self._mean is not None
        )

    def fit(self, tried: int, stopped: Sequence[Trial], progress: Progress) -> SearchResult:
        """The winner or, if its fit fails, the best of the others. `stopped` trials ran only on a sample."""
        failures: list[tuple[Candidate, FitFailed]] = []
        for trial, position in self._in_order_of_merit():
            is_blend = trial.family.algorithm == BLEND
            candidate = self._blend if is_blend and self._blend else trial.candidate(position)
            try:
                encoder, fit = fit_candidate(self._validator, candidate, progress)
            except FitFailed as error:
                failures.append((candidate, error))
                continue
            if failures:
                unbiased, notes = candidate.predictions, [report.runner_up_note(*failures[0])]
            else:
                unbiased = self._selector.unbiased_predictions(self._spec.seed)
                notes = list(self._winner_notes(candidate, trial, position, tried))
            others = [*self._contenders, *self._models, *stopped]
            return SearchResult(
                self._validator,
                candidate,
                encoder,
                fit,
                out_of_fold=by_row(candidate.predictions, self._folds, self._validator.rows),
                unbiased=by_row(unbiased, self._folds, self._validator.rows),
                leaderboard=report.leaderboard(trial, position, others) if tried > 1 else [],
                notes=[*notes, *report.failure_notes(self._trials)],
            )
        raise failures[0][1]

    def _in_order_of_merit(self) -> list[tuple[Trial, int]]:
        """The winner, then the two best candidates of every family."""
        winner = self._selector.best()
        others = [(trial, int(i)) for trial in self._models for i in trial.losses.argsort(kind="stable")[:2]]
        others = [(trial, i) for trial, i in others if isfinite(trial.losses[i]) and (trial, i) != winner]
        return [winner, *sorted(others, key=lambda other: other[0].losses[other[1]])]

    def _winner_notes(self, winner: Candidate, trial: Trial, position: int, tried: int) -> Iterator[Note]:
        if trial is self._mean:
            yield report.no_skill_note()
        elif tried > 1:
            by_tie = min(each.loss for each in self._contenders) < trial.losses[position]
            finalists = report.candidate_count([each.family for each in self._trials])
            yield report.choice_note(winner, tried, finalists, by_tie=by_tie)
