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
def blend_weights(trials: Sequence[Trial], groups: Mask | None = None) -> dict[tuple[int, int], float]:
    """By the place of a trial and that of its candidate, the weights that suit these groups of rows."""
    held_out = trials[0].held_out
    groups = np.ones(len(held_out.group_weights), bool) if groups is None else groups
    rows = groups[held_out.groups]
    best = [_best_on(trial, groups) for trial in trials]
    errors = np.array([trial.predictions[i][rows] for trial, i in zip(trials, best, strict=True)])
    errors -= held_out.truth[rows]
    errors *= np.sqrt(held_out.weights[rows])[:, np.newaxis] / held_out.scale
    errors = errors.reshape(len(trials), -1)
    weights = _greedy_weights(errors @ errors.T)
    return {(int(place), best[place]): float(weights[place]) for place in np.flatnonzero(weights)}


def blend(trials: Sequence[Trial], rows: TrainingRows) -> tuple[Candidate, Trial]:
    """The blend of these successful trials, and a trial of blending itself.

    The blend's own errors are too small, since its weights were chosen on them. In the trial, each part of
    the rows is predicted by the blend that the other parts choose.
    """
    held_out, weights = trials[0].held_out, blend_weights(trials)
    parts = np.arange(len(held_out.group_weights)) % PARTS
    fair = _mix(trials, weights)
    for part in np.unique(parts) if len(parts) > 1 else ():
        own = parts[held_out.groups] == part
        fair[own] = _mix(trials, blend_weights(trials, parts != part))[own]
    members = [(weight, _tamed(trials[place].candidate(i), rows)) for (place, i), weight in weights.items()]
    members.sort(key=lambda member: -member[0])
    family = Family(BLEND, [{}], Scheme(), rows.output.transformed("none"))
    candidate = Candidate(family, _mix(trials, weights), members)
    return candidate, Trial(family, held_out, fair[np.newaxis], [family.output])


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


def _mix(trials: Sequence[Trial], weights: dict[tuple[int, int], float]) -> Floats:
    return np.asarray(sum(weight * trials[place].predictions[i] for (place, i), weight in weights.items()))


def _tamed(member: Candidate, rows: TrainingRows) -> Candidate:
    """Held to the training ranges, so that it cannot carry the blend away on a far row. Its fit is the same.

    A trend in time has reason to leave the target's range.
    """
    family, output = member.family, member.family.output
    if not rows.may_have_trend:
        margin = TARGET_MARGIN * rows.y.max(axis=0) - TARGET_MARGIN * rows.y.min(axis=0)
        limits = rows.y.min(axis=0) - margin, rows.y.max(axis=0) + margin
        output = output.bounded(*np.clip(limits, output.minimum, output.maximum))
    return replace(member, family=replace(family, scheme=replace(family.scheme, clip=True), output=output))


def _best_on(trial: Trial, groups: Mask) -> int:
    """Among the candidates that could be fitted in every fold."""
    return int(
        np.where(np.isfinite(trial.losses), trial.group_losses[:, groups].sum(axis=1), np.inf).argmin()
    )
