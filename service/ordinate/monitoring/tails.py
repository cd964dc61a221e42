"""How far the next window of rows may lie beyond all earlier ones."""

import numpy as np

from ordinate.arrays import Floats

_TAIL_SHARE = 0.2


@np.errstate(all="ignore")
def upper_limit(values: Floats, independent_count: float, chance: float) -> Floats:
    """By column of `(windows, columns)`, what a new window passes with about this chance. NaNs do not count.

    A new window sets a record once in `independent_count + 1` times. The tail beyond is taken as exponential,
    and its scale is the mean excess of the highest windows (peaks over threshold; Coles 2001, chapter 4).
    """
    descending = -np.sort(-values, axis=0)
    tail = descending[: max(round(_TAIL_SHARE * len(values)), 2) + 1]
    scale = np.nansum(tail - np.fmin.reduce(tail), axis=0) / (np.count_nonzero(~np.isnan(tail), axis=0) - 1)
    limit: Floats = descending[0] + scale * max(-np.log(chance * (independent_count + 1)), 0)
    return limit


def lower_limit(values: Floats, independent_count: float, chance: float) -> Floats:
    return -upper_limit(-values, independent_count, chance)
