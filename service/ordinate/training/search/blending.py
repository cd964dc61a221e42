"""A blend of the families' best candidates, by greedy selection with replacement (Caruana et al. 2004)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ordinate.algorithms.blend.predictor import MAX_MEMBERS
from ordinate.arrays import Floats, Mask
from ordinate.model.encoding.learning import Scheme
from ordinate.schemas.params import BLEND
from ordinate.training.rows import TrainingRows
from ordinate.training.search.trials import Candidate, Family, Trial

STEPS = 20
PARTS = 5
# How far past the target's training range a member may predict, as a share of that range.
TARGET_MARGIN = 0.05


@np.errstate(over="ignore", invalid="ignore")
def blend_weights(trials: Sequence[Trial], rows: Mask | slice = slice(None)) -> Floats:
    """For each trial's best candidate, the weight that suits these held-out rows."""
    held_out = trials[0].held_out
    errors = np.array([trial.predictions[trial.best][rows] for trial in trials])
    errors -= held_out.truth[rows]
    errors *= np.sqrt(held_out.weights[rows])[:, np.newaxis] / held_out.scale
    errors = errors.reshape(len(trials), -1)
    return _greedy_weights(errors @ errors.T)


def blend(trials: Sequence[Trial], rows: TrainingRows) -> tuple[Candidate, Trial]:
    """The blend of these successful trials, and a trial of blending itself.

    The blend's own errors are too small, since its weights were chosen on them. In the trial, each part of
    the rows is predicted with the weights that the other parts choose.
    """
    held_out, weights = trials[0].held_out, blend_weights(trials)
    parts, own = held_out.groups % PARTS, _mix(trials, weights)
    fair = own.copy()
    for part in np.unique(parts) if parts.any() else ():
        fair[parts == part] = _mix(trials, blend_weights(trials, parts != part))[parts == part]
    members = [
        (weight, _clipped(trial.candidate(trial.best), rows))
        for weight, trial in zip(weights.tolist(), trials, strict=True)
        if weight
    ]
    members.sort(key=lambda member: -member[0])
    family = Family(BLEND, [{}], Scheme(), rows.output.transformed("none"))
    candidate = Candidate(family, own, members)
    return candidate, Trial(family, held_out, held_out.held_near(own, fair)[np.newaxis], [family.output])


@np.errstate(over="ignore", invalid="ignore")
def _greedy_weights(products: Floats) -> Floats:
    """`products` has the inner products of the candidates' errors: a blend's loss is `w @ products @ w`."""
    counts, steps = np.zeros(len(products)), []
    for step in range(1, STEPS + 1):
        losses = (counts @ products @ counts + 2 * products @ counts + products.diagonal()) / step**2
        allowed = (counts > 0) | (np.count_nonzero(counts) < MAX_MEMBERS)
        chosen = np.where(allowed & ~np.isnan(losses), losses, np.inf).argmin()
        counts[chosen] += 1
        steps.append((losses[chosen], counts / step))
    return min(steps, key=lambda step: step[0])[1]


def _mix(trials: Sequence[Trial], weights: Floats) -> Floats:
    pairs = zip(weights, trials, strict=True)
    return np.asarray(sum(weight * trial.predictions[trial.best] for weight, trial in pairs if weight))


def _clipped(member: Candidate, rows: TrainingRows) -> Candidate:
    """Held to the training ranges, so that it cannot carry the blend away on a far row. Its fit is the same.

    A trend in time has reason to leave the target's range.
    """
    family, output = member.family, member.family.output
    if not rows.may_have_trend:
        margin = TARGET_MARGIN * rows.y.max(axis=0) - TARGET_MARGIN * rows.y.min(axis=0)
        limits = rows.y.min(axis=0) - margin, rows.y.max(axis=0) + margin
        output = output.bounded(*np.clip(limits, output.minimum, output.maximum))
    return replace(member, family=replace(family, scheme=replace(family.scheme, clip=True), output=output))
