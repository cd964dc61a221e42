"""Reduces any number of rows to one triangle, by QR, from which every squared-loss fit follows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg.lapack import dgeqrt, dtpqrt

from ordinate.algorithms.base import FitFailed, FitProblem
from ordinate.algorithms.linear.basis import Basis
from ordinate.algorithms.linear.design import centres_and_units
from ordinate.arrays import Floats, Mask

# A sum of epoch seconds leaves 1e-8 of the largest singular value; a tenth-degree polynomial has 5e-4.
_RANK_CUT = 1e-7
_ROUNDING = 1e-14
# A block of this many rows stays in the cache while LAPACK reflects it, a panel of columns at a time.
_BLOCK_ROWS = 2048
_PANEL_COLUMNS = 12
_FEWEST_CHOLESKY_BLOCKS = 4
# This ratio of eigenvalues leaves the coefficients ten digits.
_WELL_CONDITIONED = 1e-5


@dataclass(frozen=True)
class Factorisation:
    """`A` and `B` have the same weighted inner products as the standardised columns and targets.

    Standardised means less `mean`, which is 0 without an intercept, and over `norm`, so of length 1.
    What does not vary is all zeros.
    """

    basis: Basis
    fit_intercept: bool
    A: Floats
    B: Floats
    mean: Floats
    norm: Floats
    varies: Mask
    target_mean: Floats
    target_norm: Floats

    @classmethod
    def of(cls, problem: FitProblem, basis: Basis, fit_intercept: bool) -> Self:
        centre, unit = centres_and_units(problem.y)
        centre *= fit_intercept
        y = problem.y - centre
        y /= unit
        R = _triangle(basis, problem.X, y, relative_weights(problem), fit_intercept)
        # The column of ones has taken out of the others exactly their means.
        mean, R = (R[0, 1:] / R[0, 0], R[1:, 1:]) if fit_intercept else (np.zeros(R.shape[1]), R)
        norm = np.sqrt(np.einsum("ij,ij->j", R, R))
        if not np.isfinite(norm).all():
            raise FitFailed("The numbers are too large to fit an equation to. Give them in larger units.")
        varies = norm > _ROUNDING * np.sqrt(len(y)) * (1 + np.abs(mean)) * fit_intercept
        norm[~varies] = 1
        R, width = R * (varies / norm), len(basis)
        return cls(
            basis=basis,
            fit_intercept=fit_intercept,
            A=R[:, :width],
            B=R[:, width:],
            mean=mean[:width],
            norm=norm[:width],
            varies=varies[:width],
            target_mean=centre + mean[width:] * unit,
            target_norm=norm[width:] * unit,
        )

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
        """Standardised coefficients `(targets, columns)`; at 0, the shortest least-squares solution."""
        squares = self._svd[1][: self.rank] ** 2
        return (self.orthonormal_coefficients * (squares / (squares + alpha))) @ self.whitener

    @cached_property
    def orthonormal_coefficients(self) -> Floats:
        """`(targets, rank)`: least squares of the standardised targets on the whitened columns."""
        return self.B.T @ self._svd[0][:, : self.rank]

    def equation(self, standard: Floats) -> tuple[Floats, Floats]:
        """Standardised coefficients as the offsets and coefficients of the basis, in the targets' units."""
        coefficients = np.ascontiguousarray(standard / self.norm * self.target_norm[:, None])
        return self.target_mean - coefficients @ self.mean, coefficients

    @cached_property
    def collinear(self) -> Mask:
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
        collinear: Mask = self.varies & (part > noises)
        return collinear


def relative_weights(problem: FitProblem) -> Floats | None:
    """The rows' weights, scaled to a mean of 1."""
    return None if problem.weights is None else problem.weights / problem.weights.mean()


def _triangle(basis: Basis, X: Floats, y: Floats, weights: Floats | None, fit_intercept: bool) -> Floats:
    """R of `[1, columns, targets]`, without the ones if there is no intercept."""
    ones = int(fit_intercept)
    width = ones + len(basis) + y.shape[1]
    step = max(_BLOCK_ROWS, width)

    def blocks() -> Iterator[Floats]:
        for start in range(0, len(X), step):
            rows = slice(start, start + step)
            columns = np.empty((width, len(y[rows])))
            columns[:ones] = 1
            basis.expand_into(X[rows], columns[ones:])
            columns[ones + len(basis) :] = y[rows].T
            if weights is not None:
                columns *= np.sqrt(weights[rows])
            yield columns.T

    if len(X) > _FEWEST_CHOLESKY_BLOCKS * step and (R := _by_cholesky(blocks())) is not None:
        return R
    return _by_householder(blocks())


def _by_cholesky(blocks: Iterator[Floats]) -> Floats | None:
    """Several times faster, but it squares the condition number: `None` where that would cost digits."""
    gram = np.asarray(sum(block.T @ block for block in blocks))
    lengths = np.sqrt(np.diag(gram))
    if not (np.isfinite(gram).all() and lengths.all()):
        return None
    eigenvalues = np.linalg.eigvalsh(gram / lengths / lengths[:, None])
    return np.linalg.cholesky(gram).T if eigenvalues[0] > _WELL_CONDITIONED * eigenvalues[-1] else None


def _by_householder(blocks: Iterator[Floats]) -> Floats:
    first = next(blocks)
    panel = min(_PANEL_COLUMNS, *first.shape)
    R: Floats = np.triu(dgeqrt(panel, first, overwrite_a=True)[0][: first.shape[1]])
    for block in blocks:
        R = dtpqrt(0, panel, R, block, overwrite_a=True, overwrite_b=True)[0]
    return R
