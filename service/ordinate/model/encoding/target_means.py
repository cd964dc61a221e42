"""What each level of a column adds to a target, with the other columns' linear effect taken out.

The effects are fitted together by backfitting, and shrunk as random effects are. scikit-learn's
`TargetEncoder` gives the same kind of mean for one column alone, but takes no weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from ordinate.algorithms.standardise import Scaling
from ordinate.arrays import Floats, Indices
from ordinate.model.sampling import spread_rows

_FOLDS = 5
_COMMON_LEVEL_ROWS = 30
_FEW_LEVELS = 12
_PASSES = 3
_STANDARD_ERRORS = 3
_RIDGE_ROWS = 20_000
_MOST_RIDGE_TERMS = 300
_ROWS_PER_RIDGE_TERM = 5
# In rows: how much evidence the overall mean counts for beside a level's own rows.
_LEAST_SMOOTHING, _MOST_SMOOTHING = 1e-3, 200.0


@dataclass(frozen=True)
class TargetMeans:
    """For each column: means `by_level`, and `by_row`, where a rare level's was learned without the row.

    `differ` says whether chance fails to explain the differences among a column's levels.
    """

    overall: float
    by_level: list[Floats]
    by_row: list[Floats]
    differ: list[bool]


class _Analysis(NamedTuple):
    """A one-way analysis of variance. `smoothing` is the variance within levels over that between them."""

    smoothing: float
    differ: bool


def target_means(
    columns: Sequence[Indices], others: Floats, y: Floats, weights: Floats | None, seed: int
) -> TargetMeans:
    """`columns` number each row's level from 0; the first has first claim on an effect that they share."""
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    scaling = Scaling.learn(y[:, None], weights)
    centre, unit = float(scaling.mean[0]), float(scaling.scale[0])
    residuals, analyses = _without_linear_effect(columns, others, scaling.apply(y[:, None])[:, 0], weights)
    smoothing = [analysis.smoothing for analysis in analyses]
    by_level = [centre + unit * effect for effect in _backfit(columns, residuals, weights, smoothing)]
    by_row = [means[levels] for means, levels in zip(by_level, columns, strict=True)]
    rare_rows = [_rare_rows(levels) for levels in columns]
    if any(map(len, rare_rows)):
        folds = np.random.default_rng(seed).permutation(len(y)) % _FOLDS
        for fold in range(_FOLDS):
            effects = _backfit(columns, residuals, weights * (folds != fold), smoothing)
            for means, levels, rows, effect in zip(by_row, columns, rare_rows, effects, strict=True):
                held_out = rows[folds[rows] == fold]
                means[held_out] = centre + unit * effect[levels[held_out]]
    return TargetMeans(centre, by_level, by_row, [analysis.differ for analysis in analyses])


def _rare_rows(levels: Indices) -> Indices:
    """Those that weigh much in their own level's mean. For others, cross-fitting only blurs the level."""
    counts = np.bincount(levels)
    return np.flatnonzero((counts < _COMMON_LEVEL_ROWS)[levels] & (len(counts) > _FEW_LEVELS))


def _without_linear_effect(
    columns: Sequence[Indices], others: Floats, y: Floats, weights: Floats
) -> tuple[Floats, list[_Analysis]]:
    """`y` less a ridge fit on `others` that was made beside the levels' effects, and their analyses."""
    ridge = _Ridge(others, weights)
    by_row, analyses = [np.zeros(len(y)) for _ in columns], {}
    for _ in range(_PASSES):
        explained = sum(by_row, np.zeros(len(y)))
        residuals = y - ridge.fitted(y - explained)
        left = residuals - explained
        for index, levels in enumerate(columns):
            left += by_row[index]
            sizes, sums = _sum_by(levels, weights), _sum_by(levels, weights * left)
            analyses[index] = _analyse(sizes, sums, float(weights @ left**2))
            by_row[index] = (sums / (sizes + analyses[index].smoothing))[levels]
            left -= by_row[index]
    return residuals, list(analyses.values())


def _sum_by(levels: Indices, values: Floats) -> Floats:
    return np.asarray(np.bincount(levels, values), np.float64)


def _analyse(sizes: Floats, sums: Floats, squares: float) -> _Analysis:
    total, level_count = sizes.sum(), len(sizes)
    between = float(sums @ (sums / sizes))
    within = max(squares - between, 0) / max(total - level_count, 1)
    excess = between - level_count * within
    if excess <= 0 or total - level_count < 1:
        return _Analysis(_MOST_SMOOTHING, differ=False)
    smoothing = float(np.clip(within * total / excess, _LEAST_SMOOTHING, _MOST_SMOOTHING))
    return _Analysis(smoothing, differ=excess > _STANDARD_ERRORS * within * sqrt(2 * level_count))


def _backfit(columns: Sequence[Indices], y: Floats, weights: Floats, smoothing: list[float]) -> list[Floats]:
    sizes = [_sum_by(levels, weights) for levels in columns]
    effects, left = [np.zeros(len(size)) for size in sizes], y.copy()
    for _ in range(min(len(columns), _PASSES)):
        for levels, size, prior, effect in zip(columns, sizes, smoothing, effects, strict=True):
            change = (_sum_by(levels, weights * left) - prior * effect) / (size + prior)
            effect += change
            left -= change[levels]
    return effects


class _Ridge:
    """A light ridge fit on a sample of the rows, or none at all if there are too many terms for it."""

    def __init__(self, X: Floats, weights: Floats) -> None:
        too_wide = X.shape[1] > min(_MOST_RIDGE_TERMS, len(X) // _ROWS_PER_RIDGE_TERM)
        self._rows, self._weights = spread_rows(len(X), _RIDGE_ROWS), weights
        X = X[:, :0] if too_wide else X
        self._X = Scaling.learn(X, weights).apply(X)
        sample = self._X[self._rows]
        weighted = sample.T * weights[self._rows]
        self._solver = np.linalg.solve(weighted @ sample + np.eye(X.shape[1]), weighted)

    def fitted(self, y: Floats) -> Floats:
        fitted: Floats = self._X @ (self._solver @ y[self._rows]) + np.average(y, weights=self._weights)
        return fitted
