"""Fitting a chosen candidate on every row."""

from dataclasses import replace
from functools import partial

from ordinate.algorithms import trainer
from ordinate.algorithms.base import Fit
from ordinate.algorithms.blend.predictor import BlendPredictor, Description, Member
from ordinate.model.encoding.encoder import Encoder
from ordinate.training.progress import Progress, no_progress
from ordinate.training.rows import TrainingRows
from ordinate.training.search.cross_validation import CrossValidator, Task
from ordinate.training.search.trials import Candidate, Family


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
    for (weight, member), own_columns, fit in zip(candidate.members, columns, fits, strict=True):
        description = Description(algorithm=member.algorithm, params=member.params, weight=weight)
        members.append(Member(description, own_columns, fit.predictor, member.family.output))
    return encoder, Fit(BlendPredictor(members))


def fit_family(rows: TrainingRows, family: Family, progress: Progress) -> tuple[Encoder, Fit]:
    """The fit of its first candidate."""
    encoder, problem = rows.encoded(family.scheme, family.output)
    fit = trainer(family.algorithm).fit(replace(problem, progress=progress), family.candidates[0])
    progress(1)
    return encoder, fit
