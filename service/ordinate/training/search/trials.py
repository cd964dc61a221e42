"""What is tried, and how it did on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ordinate.algorithms.output import OutputStage
from ordinate.arrays import Floats, Indices
from ordinate.model.encoding.learning import Scheme
from ordinate.schemas.params import Params

_STAND_IN_ERRORS = 3


@dataclass(frozen=True, eq=False)
class Family:
    """Candidates of one algorithm, simplest first, that share their terms and their scale for the target.

    Those of a `staged` family are the points at which one fit may stop.
    """

    algorithm: str
    candidates: list[Params]
    scheme: Scheme
    output: OutputStage
    staged: bool = False

    def only(self, positions: Sequence[int]) -> Self:
        return replace(self, candidates=[self.candidates[i] for i in sorted(positions)])


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that some folds predict, in the folds' order, and the loss by which candidates are ranked.

    `weights` have a mean of 1. Rows that depend on one another share a label, from 0, in `groups`.
    Where the folds run forward in time, `periods` has the number of each row's fold.
    """

    truth: Floats
    weights: Floats
    groups: Indices
    scale: Floats
    quantile: float | None
    periods: Indices | None

    @cached_property
    def group_weights(self) -> Floats:
        return np.asarray(np.bincount(self.groups, self.weights))

    def corrected(self, output: OutputStage, raw: Floats) -> OutputStage:
        """The stage under which these raw predictions are means.

        A fit on earlier periods is biased for a later one in a way that the final fit is not, so that is
        taken out first.
        """
        if self.periods is not None:
            raw, errors = raw.copy(), output.forward(self.truth) - raw
            for period in np.unique(self.periods):
                own = self.periods == period
                raw[own] += np.average(errors[own], axis=0, weights=self.weights[own])
        return output.corrected(self.truth, raw, self.weights)

    @np.errstate(over="ignore", invalid="ignore")
    def held_near(self, own: Floats, others: Floats) -> Floats:
        """Predictions that stand in for a model's `own`, within a few of its usual errors of those.

        They show what choosing the model costs on all rows. A rival that runs wild on one row shows only
        that the rival is bad, and would leave the score to chance.
        """
        reach = (
            _STAND_IN_ERRORS * self.scale * np.sqrt(np.mean(((self.truth - own) / self.scale) ** 2, axis=0))
        )
        return np.clip(others, own - reach, own + reach)

    @np.errstate(over="ignore", invalid="ignore")
    def group_losses(self, predictions: Floats) -> Floats:
        """The squared or pinball loss in the targets' standard deviations; infinite where a fit failed."""
        errors = (self.truth - predictions) / self.scale
        losses = errors**2 if self.quantile is None else errors * (self.quantile - (errors < 0))
        sums = np.bincount(self.groups, losses.mean(axis=1) * self.weights)
        return np.where(np.isnan(sums), np.inf, sums)


@dataclass(frozen=True, eq=False)
class Candidate:
    """One model to fit, with its out-of-fold predictions if it has any. Only a blend has `members`."""

    family: Family
    predictions: Floats | None = None
    members: Sequence[tuple[float, "Candidate"]] = ()

    @property
    def algorithm(self) -> str:
        return self.family.algorithm

    @property
    def params(self) -> Params:
        return self.family.candidates[0]


@dataclass(frozen=True, eq=False)
class Trial:
    """A family's out-of-fold predictions `(candidates, rows, targets)`, and the output stage of each."""

    family: Family
    held_out: HeldOut
    predictions: Floats
    outputs: Sequence[OutputStage]

    @cached_property
    def group_losses(self) -> Floats:
        """`(candidates, groups)`."""
        return np.array([self.held_out.group_losses(predictions) for predictions in self.predictions])

    @cached_property
    @np.errstate(over="ignore")
    def losses(self) -> Floats:
        """Each candidate's mean loss. The squared one is about 1 - R²."""
        return np.asarray(self.group_losses.sum(axis=1) / len(self.held_out.truth))

    @property
    def best(self) -> int:
        return int(self.losses.argmin())

    @property
    def loss(self) -> float:
        """That of the best candidate; infinite if none could be fitted in every fold."""
        return float(self.losses.min())

    def candidate(self, position: int) -> Candidate:
        family = replace(self.family.only([position]), output=self.outputs[position], staged=False)
        return Candidate(family, self.predictions[position])


def fits_a_mean(params: Params) -> bool:
    """Otherwise it fits a quantile, which a transform of the target leaves in its place."""
    return params.get("loss") not in ("absolute", "quantile") and params.get("criterion") != "absolute_error"
