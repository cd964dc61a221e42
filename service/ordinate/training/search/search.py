"""From the rows to a fitted model: the candidates, their validation, the choice and its final fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf, isfinite

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Fit, FitFailed
from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats
from ordinate.model.encoding.encoder import Encoder
from ordinate.schemas.common import Note
from ordinate.schemas.metrics import LeaderboardEntry
from ordinate.schemas.params import BLEND, PARAMS, Params
from ordinate.schemas.training import TrainSpec
from ordinate.training.folds import Fold, Validation
from ordinate.training.progress import Progress, part
from ordinate.training.rows import TrainingRows
from ordinate.training.search import report
from ordinate.training.search.blending import blend
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.families import (
    further_svr_families,
    mean_family,
    plain_families,
    plain_scheme,
    searched_algorithms,
    varied_families,
    varies_inputs,
)
from ordinate.training.search.final_fit import fit_candidate, fit_family
from ordinate.training.search.halving import Halving
from ordinate.training.search.inputs import choose_inputs
from ordinate.training.search.selection import Selector
from ordinate.training.search.trials import Candidate, Family, Trial, fits_a_mean

# The work of one round, per target and fold. Between these it grows with the rows, a little more slowly than
# one kernel fit does, so that the search stays a modest part of the whole.
LEAST_BUDGET, MOST_BUDGET = 1.5e8, 2e9
BUDGET_ROWS = 8000
# Each family's share of that, where several algorithms compete.
SHARED_BUDGET = 0.25
# Whoever lists values wants them all tried.
GIVEN_BUDGET = 3e10
SVR_MARGIN = 1.0
# The progress at which each step ends.
THINNED, SCREENED, VALIDATED, TUNED = 0.1, 0.2, 0.75, 0.8


@dataclass(frozen=True)
class Outcome:
    """The chosen model, fitted on every row.

    `out_of_fold` has its own predictions, and `unbiased` those that score the search as a whole. Both are
    `(rows, targets)`, with NaN where a row was not held out, or `None` if nothing was validated.
    """

    validator: CrossValidator
    candidate: Candidate
    encoder: Encoder
    fit: Fit
    out_of_fold: Floats | None = None
    unbiased: Floats | None = None
    leaderboard: list[LeaderboardEntry] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def algorithm(self) -> str:
        return self.candidate.algorithm

    @property
    def params(self) -> Params:
        return self.candidate.params

    @property
    def output(self) -> OutputStage:
        return self.candidate.family.output

    def cross_validate(self, folds: Sequence[Fold]) -> Floats:
        """What the same candidate predicts on other folds: NaN where a row is not held out or a fit fails."""
        members = self.candidate.members or [(1.0, self.candidate)]
        raws = self.validator.predict([member.family for _, member in members], folds, lambda _: None)
        parts = [
            w * member.family.output.apply(raw[0]) for (w, member), raw in zip(members, raws, strict=True)
        ]
        return _by_row(np.sum(parts, axis=0), folds, self.validator.rows)


def search(
    spec: TrainSpec, rows: TrainingRows, validation: Validation, threads: int, progress: Progress
) -> Outcome:
    """Raises `FitFailed` if nothing can be fitted."""
    validator, families = _plan(spec, rows, validation, threads)
    if not validation.folds:
        return _unvalidated(spec, validator, families, progress)
    if len(families) == 1 and len(families[0].candidates) == 1:
        return _validate_one(spec, validator, families[0], validation, progress)
    halving = Halving(validator, validation, _budget(spec, len(rows.y)))
    finalists = halving.thinned(families, part(progress, 0, THINNED))
    stopped: list[Trial] = []
    if varies_inputs(spec):
        finalists, stopped = halving.screened(finalists, part(progress, THINNED, SCREENED))
    trials = validator.run(finalists, validation, part(progress, SCREENED, VALIDATED))
    if varies_inputs(spec) and (svr := _promising_svr(trials)):
        further = further_svr_families(rows, svr)
        families += further
        further = Halving(validator, validation, halving.budget / SHARED_BUDGET).thinned(
            further, lambda _: None
        )
        place = 1 + [trial.family for trial in trials].index(svr)
        trials[place:place] = validator.run(further, validation, part(progress, VALIDATED, TUNED))
    if not any(isfinite(trial.loss) for trial in trials):
        return _unvalidated(spec, validator, families, progress, _not_validated_note())
    tried = report.candidate_count(families)
    return _choose(spec, validator, validation, trials, stopped, tried, part(progress, TUNED, 1))


def _plan(
    spec: TrainSpec, rows: TrainingRows, validation: Validation, threads: int
) -> tuple[CrossValidator, list[Family]]:
    scheme = plain_scheme(spec, len(rows.y))
    _, problem = rows.encoded(scheme, rows.output)
    validator = CrossValidator(rows, len(problem.terms), threads, _ranking_quantile(spec))
    if not (varies_inputs(spec) and validation.folds):
        return validator, plain_families(spec, problem, scheme, rows.output)
    inputs = choose_inputs(validator, validation, may_transform_target=not rows.output_is_given)
    return validator, varied_families(spec, rows, problem, *inputs)


def _promising_svr(trials: Sequence[Trial]) -> Family | None:
    """The SVR's family, if it is about as good as boosting, so that tuning may well make it the best."""
    losses = {trial.family.algorithm: trial.loss for trial in sorted(trials, key=lambda trial: -trial.loss)}
    if losses.get("svr", inf) < SVR_MARGIN * losses.get("boosted", inf):
        return next(trial.family for trial in trials if trial.family.algorithm == "svr")
    return None


def _ranking_quantile(spec: TrainSpec) -> float | None:
    given = spec.params.candidates() if spec.params else []
    return next((params["quantile"] for params in given if params.get("loss") == "quantile"), None)


def _budget(spec: TrainSpec, row_count: int) -> float:
    grown = LEAST_BUDGET * (row_count / BUDGET_ROWS) ** 1.5
    least = LEAST_BUDGET if spec.params is None else GIVEN_BUDGET
    share = SHARED_BUDGET if varies_inputs(spec) else 1
    return float(max(least, min(grown, MOST_BUDGET))) * share * len(spec.target)


def _choose(
    spec: TrainSpec,
    validator: CrossValidator,
    validation: Validation,
    trials: Sequence[Trial],
    stopped: Sequence[Trial],
    tried: int,
    progress: Progress,
) -> Outcome:
    """Fit the winner or, failing that, the best of the others."""
    rows, models = validator.rows, [trial for trial in trials if isfinite(trial.loss)]
    has_baseline = varies_inputs(spec) and "linear" in spec.algorithms
    baseline = [validator.run_mean(mean_family(rows), validation)] if has_baseline else []
    blended = blend(models) if BLEND in spec.algorithms else None
    if blended and spec.algorithm == BLEND:
        contenders, has_baseline = [blended[1]], False
    elif blended and len(blended[0].members) > 1:
        contenders = [*baseline, *models, blended[1]]
    else:
        contenders = [*baseline, *models]
    selector = Selector(contenders, prefer_simple=spec.params is None, baseline=has_baseline)
    notes, errors = list(report.failure_notes(trials)), []
    for trial, position in _in_order_of_merit(selector.best(), [*baseline, *models]):
        candidate = blended[0] if blended and trial is blended[1] else trial.candidate(position)
        try:
            encoder, fit = fit_candidate(validator, candidate, progress)
            break
        except FitFailed as error:
            errors.append((candidate, error))
    else:
        raise errors[0][1]
    if errors:
        notes.append(report.runner_up_note(errors[0][0], errors[0][1].cause))
    if trial in baseline:
        notes.append(report.no_skill_note())
    elif tried > 1:
        by_tie = not errors and min(model.loss for model in contenders) < trial.losses[position]
        finalists = report.candidate_count([each.family for each in trials])
        notes.append(report.choice_note(candidate, tried, finalists, by_tie=by_tie))
    unbiased = trial.predictions[position] if errors else selector.unbiased_predictions(spec.seed)
    return Outcome(
        validator,
        candidate,
        encoder,
        fit,
        out_of_fold=_by_row(candidate.predictions, validation.folds, rows),
        unbiased=_by_row(unbiased, validation.folds, rows),
        leaderboard=report.leaderboard(trial, position, [*contenders[has_baseline:], *models, *stopped])
        if tried > 1
        else [],
        notes=notes,
    )


def _in_order_of_merit(winner: tuple[Trial, int], trials: Sequence[Trial]) -> list[tuple[Trial, int]]:
    """The winner, then the two best candidates of every trial."""
    others = [(trial, int(i)) for trial in trials for i in trial.losses.argsort(kind="stable")[:2]]
    others = [(trial, i) for trial, i in others if isfinite(trial.losses[i]) and (trial, i) != winner]
    return [winner, *sorted(others, key=lambda other: other[0].losses[other[1]])]


def _validate_one(
    spec: TrainSpec, validator: CrossValidator, family: Family, validation: Validation, progress: Progress
) -> Outcome:
    """With nothing to choose, the final fit runs beside the folds."""
    rows, fitted = validator.rows, []
    final = (
        validator.work(family, len(rows.y)),
        lambda: fitted.append(fit_family(rows, family, lambda _: None)),
    )
    [trial] = validator.run([family], validation, progress, also=[final])
    if not isfinite(trial.loss):
        return _corrected(Outcome(validator, Candidate(family), *fitted[0], notes=[_not_validated_note()]))
    predictions = _by_row(trial.predictions[0], validation.folds, rows)
    return Outcome(validator, trial.candidate(0), *fitted[0], out_of_fold=predictions, unbiased=predictions)


def _unvalidated(
    spec: TrainSpec, validator: CrossValidator, families: Sequence[Family], progress: Progress, *notes: Note
) -> Outcome:
    """With no scores to choose by: the first of the given values, or else the defaults."""
    algorithm = families[0].algorithm
    params = trainer(algorithm).settled((spec.params or PARAMS[algorithm]()).candidates()[0])
    family = replace(families[0], candidates=[params], staged=False)
    if report.candidate_count(families) > 1 or families[0].staged or len(searched_algorithms(spec)) > 1:
        values = "the first of the values given" if spec.params else "its default parameters"
        message = f"A search needs validation, so this is a {algorithm} model with {values}."
        notes = (*notes, Note(code="not_tuned", message=message))
    encoder, fit = fit_family(validator.rows, family, progress)
    return _corrected(Outcome(validator, Candidate(family), encoder, fit, notes=list(notes)))


def _corrected(outcome: Outcome) -> Outcome:
    """With no out-of-fold predictions, a transformed target is brought back to means by the fitted ones."""
    if not (outcome.output.has_transform and fits_a_mean(outcome.params)):
        return outcome
    rows = outcome.validator.rows
    raw = outcome.fit.predictor.predict(outcome.encoder.encode(rows.source))
    output = outcome.output.corrected(rows.y, raw, rows.weights)
    return replace(outcome, candidate=Candidate(replace(outcome.candidate.family, output=output)))


def _not_validated_note() -> Note:
    return Note(code="not_validated", message="No fit succeeded in every fold, so nothing was validated.")


def _by_row(predictions: Floats | None, folds: Sequence[Fold], rows: TrainingRows) -> Floats:
    """Predictions that are in the folds' order, in that of the rows."""
    by_row = np.full_like(rows.y, np.nan)
    by_row[np.concatenate([fold.test for fold in folds])] = predictions
    return by_row
