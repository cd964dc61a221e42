"""Fitting a chosen candidate on every row."""

from dataclasses import replace
from functools import partial

import numpy as np

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Fit
from ordinate.algorithms.blend.predictor import BlendPredictor, Description, Member
from ordinate.algorithms.output import OutputStage
from ordinate.model.encoding.encoder import Encoder
from ordinate.training.progress import Progress, no_progress
from ordinate.training.rows import TrainingRows
from ordinate.training.search.cross_validation import CrossValidator, Task
from ordinate.training.search.trials import Candidate, Family, fits_a_mean

# On this few rows, an out-of-fold factor is kept only within this ratio of the fit's own.
_FEW_ROWS, _PLAUSIBLE_RATIO = 2000, 1.5


def fit_candidate(validator: CrossValidator, candidate: Candidate, progress: Progress) -> tuple[Encoder, Fit]:
    """Raises `FitFailed`. The members of a blend are fitted side by side."""
    if not candidate.members:
        return fit_family(validator.rows, candidate.family, progress)
    families = [member.family for _, member in candidate.members]
    works = [validator.work(family, len(validator.rows.y)) for family in families]
    # The costliest member ends last, so it alone reports, in the same steps on any number of threads.
    costliest = works.index(max(works))
    tasks: list[Task] = []
    for place, family in enumerate(families):
        own_progress = progress if place == costliest else no_progress
        tasks.append((works[place], partial(fit_family, validator.rows, family, own_progress)))
    encoders, fits = zip(*validator.perform(tasks, no_progress), strict=True)
    encoder, columns = Encoder.union(encoders)
    members = []
    for place, (weight, member) in enumerate(candidate.members):
        description = Description(algorithm=member.algorithm, params=member.params, weight=weight)
        output = plausible_output(validator.rows, member.family, encoders[place], fits[place])
        members.append(Member(description, columns[place], fits[place].predictor, output))
    return encoder, Fit(BlendPredictor(members))


def fit_family(rows: TrainingRows, family: Family, progress: Progress) -> tuple[Encoder, Fit]:
    """The fit of its first candidate."""
    encoder, problem = rows.encoded(family.scheme, family.output)
    fit = trainer(family.algorithm).fit(replace(problem, progress=progress), family.candidates[0])
    progress(1)
    return encoder, fit


def fitted_output(rows: TrainingRows, family: Family, encoder: Encoder, fit: Fit) -> OutputStage:
    """The family's output stage, with the factor that makes the fitted values add up to the targets."""
    if not (family.output.has_transform and fits_a_mean(family.candidates[0])):
        return family.output
    raw = fit.predictor.predict(encoder.encode(rows.source))
    return family.output.corrected(rows.y, raw, rows.weights)


def plausible_output(rows: TrainingRows, family: Family, encoder: Encoder, fit: Fit) -> OutputStage:
    """The family's output stage, with the fit's own factor wherever the out-of-fold one is far from it.

    Among few rows, one large target that no fold foresaw can set a factor that would inflate the final fit.
    """
    if len(rows.y) > _FEW_ROWS or not family.output.has_transform:
        return family.output
    held_out, own = family.output.factor, fitted_output(rows, family, encoder, fit).factor
    is_plausible = np.maximum(held_out / own, own / held_out) <= _PLAUSIBLE_RATIO
    return replace(family.output, factor=np.where(is_plausible, held_out, own))
