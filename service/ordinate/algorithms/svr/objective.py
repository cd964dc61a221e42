"""What every solver is asked for, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

from ordinate.algorithms.base import FitFailed
from ordinate.arrays import Floats


@dataclass(frozen=True)
class Objective:
    """`tolerance` is the largest gap, as in libsvm. `max_work` is in rough nanoseconds, by formula.

    A row's errors cost `C` times its weight.
    """

    C: float
    epsilon: float
    tolerance: float
    max_work: float


class Solution(NamedTuple):
    coefficients: Floats
    intercept: float
    support_count: int


class NotConverged(FitFailed):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The SVR fit did not converge: {cause}. Lower `C`, `gamma` or `degree`, widen `epsilon`, "
            "keep `scale` on, or use the `rbf` kernel."
        )
