"""What normal theory says of a plain least-squares fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats

_CONFIDENCE = 0.95

Statistics = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Inference:
    """`whitener.T @ whitener` is the coefficients' covariance over the residual variance.

    A column is not `estimable` if it is constant or collinear. `total_norm` is the root of each target's
    total sum of squares, and `counts` holds the rows and the residual degrees of freedom.
    """

    whitener: Floats
    estimable: NDArray[np.uint8]
    residual_std: Floats
    total_norm: Floats
    counts: NDArray[np.int64]

    def arrays(self) -> Arrays:
        return vars(self)

    @classmethod
    def from_arrays(cls, arrays: Arrays, column_count: int, target_count: int) -> Self:
        inference = cls(
            whitener=stored_array(arrays, "whitener", np.float64, (None, column_count)),
            estimable=stored_array(arrays, "estimable", np.uint8, (column_count,)),
            residual_std=stored_array(arrays, "residual_std", np.float64, (target_count,)),
            total_norm=stored_array(arrays, "total_norm", np.float64, (target_count,)),
            counts=stored_array(arrays, "counts", np.int64, (2,)),
        )
        if inference.counts.min() < 1 or (inference.residual_std < 0).any():
            raise InvalidModel("its row count, degrees of freedom or residual deviation is out of range")
        return inference

    @property
    def row_count(self) -> int:
        return int(self.counts[0])

    @property
    def residual_df(self) -> int:
        return int(self.counts[1])

    def critical_t(self, level: float) -> float:
        # Imported late, as in the methods below, because a server that only predicts never needs it.
        from scipy.special import stdtrit

        return -float(stdtrit(self.residual_df, (1 - level) / 2))

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def of_coefficient(self, estimate: float, std_error: float) -> Statistics:
        from scipy.special import stdtr

        t, margin = np.divide(estimate, std_error), self.critical_t(_CONFIDENCE) * std_error
        p = 2 * stdtr(self.residual_df, -abs(t))
        return _defined(std_error=std_error, t=t, p=p, lower=estimate - margin, upper=estimate + margin)

    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def of_target(self, target: int) -> Statistics:
        from scipy.special import fdtrc

        rank, residual_std, total = len(self.whitener), self.residual_std[target], self.total_norm[target]
        unexplained_each = (residual_std / total) ** 2 if total else np.nan
        r2 = 1 - unexplained_each * self.residual_df
        f = np.divide(max(r2, 0), rank * unexplained_each) if rank else np.nan
        return _defined(
            residual_std=residual_std,
            r2=r2,
            adjusted_r2=1 - unexplained_each * (self.residual_df + rank),
            f=f,
            f_p=fdtrc(rank, self.residual_df, f),
        )


def _defined(**figures: float) -> Statistics:
    return {name: float(figure) if np.isfinite(figure) else None for name, figure in figures.items()}
