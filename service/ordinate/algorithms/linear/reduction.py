"""Reduces any number of rows to one triangle, by QR, from which every squared-loss fit follows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import FitFailed
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.design import centres_and_units
from ordinate.algorithms.linear.householder import triangle
from ordinate.arrays import Floats

# A sum of epoch seconds leaves 1e-8 of the largest singular value; a tenth-degree polynomial has 5e-4.
_RANK_CUT = 1e-7
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Reduction:
    """`A` and `B` have the same inner products as the standardised columns and targets.

    Standardised means less `mean`, which is 0 without an intercept, and over `norm`, so of length 1.
    What does not vary is all zeros.
    """

    basis: Basis
    fit_intercept: bool
    row_count: int
    A: Floats
    B: Floats
    mean: Floats
    norm: Floats
    varies: NDArray[np.bool_]
    target_mean: Floats
    target_norm: Floats

    @classmethod
    def of(cls, basis: Basis, X: Floats, y: Floats, fit_intercept: bool) -> Self:
        centre, unit = centres_and_units(y)
        centre *= fit_intercept
        R = triangle(basis, X, (y - centre) / unit, fit_intercept)
        # The column of ones has taken out of the others exactly their means.
        mean, R = (R[0, 1:] / R[0, 0], R[1:, 1:]) if fit_intercept else (np.zeros(R.shape[1]), R)
        norm = np.sqrt(np.einsum("ij,ij->j", R, R))
        if not np.isfinite(norm).all():
            raise FitFailed("The numbers are too large to fit an equation to. Give them in larger units.")
        varies = norm > _ROUNDING * np.sqrt(len(X)) * (1 + np.abs(mean)) * fit_intercept
        norm[~varies] = 1
        R, width = R * (varies / norm), len(basis)
        columns = mean[:width], norm[:width], varies[:width]
        targets = centre + mean[width:] * unit, norm[width:] * unit
        return cls(basis, fit_intercept, len(X), R[:, :width], R[:, width:], *columns, *targets)

    @cached_property
    def _svd(self) -> tuple[Floats, Floats, Floats, int]:
        U, singular, Vt = np.linalg.svd(self.A, full_matrices=False)
        return U, singular, Vt * self.varies, int(np.count_nonzero(singular > _RANK_CUT * singular[:1]))

    @property
    def rank(self) -> int:
        return self._svd[3]

    @cached_property
    def whitener(self) -> Floats:
        """`(rank, columns)`: turns standardised columns into orthonormal ones."""
        _, singular, Vt, rank = self._svd
        return Vt[:rank] / singular[:rank, None]

    def ridge(self, alpha: float) -> Floats:
        """Standardised weights `(targets, columns)`; at 0, the shortest of the least-squares solutions."""
        U, singular, _, rank = self._svd
        squares = singular[:rank] ** 2
        return (self.B.T @ U[:, :rank] * (squares / (squares + alpha))) @ self.whitener

    def equation(self, standard: Floats) -> tuple[Floats, Floats]:
        """Standardised weights as the offsets and weights of the basis, in the targets' units."""
        weights = np.ascontiguousarray(standard / self.norm * self.target_norm[:, None])
        return self.target_mean - weights @ self.mean, weights

    @cached_property
    def collinear(self) -> NDArray[np.bool_]:
        """The columns that have a part in a direction that was cut, beyond the noise in that direction."""
        _, singular, Vt, rank = self._svd
        if rank == np.count_nonzero(self.varies):
            return np.zeros_like(self.varies)
        if len(Vt) == len(self.varies):
            part, noise = np.linalg.norm(Vt[rank:], axis=0), 0.0
        else:
            part, noise = np.sqrt(np.abs(1 - np.sum(Vt[:rank] ** 2, axis=0))), 1e-6
        largest_cut = singular[rank:].max(initial=1e-13)
        noises = np.clip(10 * largest_cut * np.linalg.norm(self.whitener, axis=0), noise, 1e-3)
        collinear: NDArray[np.bool_] = self.varies & (part > noises)
        return collinear
