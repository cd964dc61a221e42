"""Where each column is cut into bins."""

import numpy as np

from ordinate.algorithms.boosted.trees import MAX_BINS
from ordinate.arrays import Floats
from ordinate.compiled import READ_VECTOR, kernel


def learn_borders(X: Floats, weights: Floats | None, bin_count: int) -> Floats:
    """`(terms, MAX_BINS)`: each term's borders in rising order, padded with infinity."""
    borders = np.full((X.shape[1], MAX_BINS), np.inf)
    even = np.ones(len(X))
    for column, own in zip(X.T, borders, strict=True):
        if weights is None:
            _place_borders(np.sort(column), even, bin_count, own)
        else:
            order = np.argsort(column)
            _place_borders(column[order], weights[order], bin_count, own)
    return borders


@kernel(f"void({READ_VECTOR}, {READ_VECTOR}, intp, f8[::1])")
def _place_borders(values: Floats, weights: Floats, bin_count: int, borders: Floats) -> None:
    """Even steps of a mix of weight, distinct values and range. The last two keep rare extremes apart."""
    gap_count = np.count_nonzero(values[1:] != values[:-1])
    total, half_range = weights.sum(), values[-1] / 2 - values[0] / 2
    weight, gaps, placed, last_step = 0.0, 0, 0, 0
    for row in range(len(values) - 1):
        below, above = values[row], values[row + 1]
        weight += weights[row]
        if below == above:
            continue
        gaps += 1
        position = 0.5 * weight / total + 0.25 * gaps / gap_count
        position += 0.25 * (above / 2 - values[0] / 2) / half_range
        step = min(int(position * bin_count), bin_count - 1)
        if gap_count < bin_count or step > last_step:
            middle = below / 2 + above / 2
            borders[placed] = middle if below <= middle < above else below
            placed, last_step = placed + 1, step
