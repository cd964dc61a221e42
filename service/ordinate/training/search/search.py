"""From the rows to a fitted model: the candidates, their validation, the choice and its final fit."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

from ordinate.algorithms import trainer
from ordinate.schemas.common import Note
from ordinate.schemas.params import PARAMS
from ordinate.schemas.training import TrainSpec
from ordinate.training.folds import Validation
from ordinate.training.progress import Progress, no_progress, part
from ordinate.training.rows import TrainingRows
from ordinate.training.search import report
from ordinate.training.search.cross_validation import CrossValidator
from ordinate.training.search.families import (
    further_svr_families,
    plain_families,
    plain_scheme,
    promising_svr,
    searched_algorithms,
    varied_families,
    varies_inputs,
)
from ordinate.training.search.final_fit import fit_family, fitted_output, plausible_output
from ordinate.training.search.halving import Halving
from ordinate.training.search.outcome import SearchResult, by_row
from ordinate.training.search.transform_probe import choose_inputs
from ordinate.training.search.trials import Candidate, Family, Trial
from ordinate.training.search.winner import Choice

# The work of one round, per target and fold. Between these it grows with the rows, a little more slowly than
# one kernel fit does, so that the search stays a modest part of the whole.
LEAST_BUDGET, MOST_BUDGET = 1.5e8, 2e9
BUDGET_ROWS = 8000
# Each family's share of that, where several algorithms compete.
SHARED_BUDGET = 0.25
# Whoever lists values wants them all tried.
GIVEN_BUDGET = 3e10
# The progress at which each step ends.
SCREENED, THINNED, VALIDATED, TUNED = 0.1, 0.15, 0.75, 0.8


def search(
    spec: TrainSpec, rows: TrainingRows, validation: Validation, threads: int, progress: Progress
) -> SearchResult:
    """Raises `FitFailed` if nothing can be fitted."""
    validator, families = _plan(spec, rows, validation, threads)
    if not validation.folds:
        return _unvalidated(spec, validator, families, progress)
    if len(families) == 1 and len(families[0].candidates) == 1:
        return _validate_one(spec, validator, families[0], validation, progress)
    halving = Halving(validator, validation, _budget(spec, len(rows.y)))
    finalists, stopped = families, list[Trial]()
    if varies_inputs(spec):
        finalists, stopped = halving.screened(families, part(progress, 0, SCREENED))
    finalists = halving.thinned(finalists, part(progress, SCREENED, THINNED))
    trials = validator.run(finalists, validation, part(progress, THINNED, VALIDATED))
    if varies_inputs(spec) and (svr := promising_svr(trials)):
        further = further_svr_families(rows, svr)
        families += further
        budget = halving.budget / SHARED_BUDGET / len(further)
        further = Halving(validator, validation, budget).thinned(further, no_progress)
        place = 1 + [trial.family for trial in trials].index(svr)
        trials[place:place] = validator.run(further, validation, part(progress, VALIDATED, TUNED))
    if not any(isfinite(trial.loss) for trial in trials):
        return _unvalidated(spec, validator, families, progress, _not_validated_note())
    choice = Choice(spec, validator, validation, trials)
    outcome = choice.fit(report.candidate_count(families), stopped, part(progress, TUNED, 1))
    return _corrected(outcome, by_folds=True)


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


def _ranking_quantile(spec: TrainSpec) -> float | None:
    given = spec.params.candidates() if spec.params else []
    return next((params["quantile"] for params in given if params.get("loss") == "quantile"), None)


def _budget(spec: TrainSpec, row_count: int) -> float:
    grown = LEAST_BUDGET * (row_count / BUDGET_ROWS) ** 1.5
    least = LEAST_BUDGET if spec.params is None else GIVEN_BUDGET
    share = SHARED_BUDGET if varies_inputs(spec) else 1
    return float(max(least, min(grown, MOST_BUDGET))) * share * len(spec.target)


def _validate_one(
    spec: TrainSpec, validator: CrossValidator, family: Family, validation: Validation, progress: Progress
) -> SearchResult:
    """With nothing to choose, the final fit runs beside the folds."""
    rows, fitted = validator.rows, []
    final = validator.work(family, len(rows.y)), lambda: fitted.append(fit_family(rows, family, no_progress))
    [trial] = validator.run([family], validation, progress, also=[final])
    [(encoder, fit)] = fitted
    if not isfinite(trial.loss):
        outcome = SearchResult(validator, Candidate(family), encoder, fit, notes=[_not_validated_note()])
        return _corrected(outcome)
    predictions = by_row(trial.predictions[0], validation.folds, rows)
    outcome = SearchResult(
        validator, trial.candidate(0), encoder, fit, out_of_fold=predictions, unbiased=predictions
    )
    # A line hardly overfits, and its predictions should follow from its coefficients, whatever the folds.
    return _corrected(outcome, by_folds=family.algorithm != "linear")


def _unvalidated(
    spec: TrainSpec, validator: CrossValidator, families: Sequence[Family], progress: Progress, *notes: Note
) -> SearchResult:
    """With no scores to choose by: the first of the given values, or else the defaults."""
    algorithm = families[0].algorithm
    params = trainer(algorithm).settled((spec.params or PARAMS[algorithm]()).candidates()[0])
    family = replace(families[0], candidates=[params], staged=False)
    if report.candidate_count(families) > 1 or families[0].staged or len(searched_algorithms(spec)) > 1:
        values = "the first of the values given" if spec.params else "its default parameters"
        message = f"A search needs validation, so the {algorithm} model was fitted with {values}."
        notes = (*notes, Note(code="not_tuned", message=message))
    encoder, fit = fit_family(validator.rows, family, progress)
    return _corrected(SearchResult(validator, Candidate(family), encoder, fit, notes=list(notes)))


def _corrected(outcome: SearchResult, *, by_folds: bool = False) -> SearchResult:
    """Settle the factor of a transformed target: from the fitted values, or `by_folds` where plausible."""
    family, settle = outcome.candidate.family, plausible_output if by_folds else fitted_output
    output = settle(outcome.validator.rows, family, outcome.encoder, outcome.fit)
    return replace(outcome, candidate=replace(outcome.candidate, family=replace(family, output=output)))


def _not_validated_note() -> Note:
    return Note(code="not_validated", message="No fit succeeded in every fold, so nothing was validated.")
