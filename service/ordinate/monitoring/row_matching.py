"""Which rows of one table are rows of another, even if one of the two was rounded on its way."""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from ordinate.arrays import Floats, Indices
from ordinate.model.sampling import spread_rows

_MAX_DIGITS = 12
_FLOAT32_DIGITS = 7
_SAMPLE_ROWS = 1000
# A value that lay half way between two rounded ones may have gone to either.
_HALF_A_STEP = 0.501
# Further from any value than a step, in steps.
_BLANK = -1e18


def match_rows(rows: Floats, known: Floats) -> Indices:
    """For each of `rows`, a row of `known` that is the same but for rounding, or -1."""
    _, first, group = np.unique(_hashes(np.vstack([known, rows])), return_index=True, return_inverse=True)
    matches = first[group[len(known) :]]
    matches[matches >= len(known)] = -1
    unmatched = np.flatnonzero(matches < 0)
    distinct = first[first < len(known)]
    candidates = distinct[~np.isin(distinct, matches, kind="table")]
    if len(unmatched) and len(candidates):
        near = _match_rounded(rows[unmatched], known[candidates])
        matches[unmatched] = np.where(near < 0, -1, candidates[near])
    return matches


def _hashes(rows: Floats) -> Indices:
    return pl.DataFrame(rows, orient="row").hash_rows().to_numpy().view(np.intp)


def _match_rounded(rows: Floats, known: Floats) -> Indices:
    """The nearest known row, if it is within half a step in each column that one side holds more coarsely."""
    largest = np.fmax(_largest(rows), _largest(known))
    steps = np.array([_steps(rows), _steps(known)])
    rounded = steps[0] != steps[1]
    if not rounded.any():
        return np.full(len(rows), -1)
    step = np.fmax(np.where(rounded, steps.max(axis=0), 0), largest * 10.0**-_MAX_DIGITS)
    rows, known = (np.nan_to_num(values / step, nan=_BLANK) for values in (rows, known))
    tree = KDTree(known, balanced_tree=False, compact_nodes=False)
    distances, nearest = tree.query(rows, p=np.inf, distance_upper_bound=_HALF_A_STEP)
    return np.where(np.isfinite(distances), nearest, -1)


def _largest(values: Floats) -> Floats:
    """By column, and 1 for a column of blanks and zeros."""
    largest = np.fmax.reduce(np.abs(values))
    return np.where(largest > 0, largest, 1.0)


@np.errstate(all="ignore")
def _steps(values: Floats) -> Floats:
    """What the last written digit of each column's largest values is worth; 0 if they are not rounded."""
    sizes = np.abs(np.nan_to_num(values))
    # The largest values have the most digits, and an even sample could miss them all.
    cut = max(len(sizes) - _SAMPLE_ROWS, 0)
    sample = np.vstack([sizes[spread_rows(len(sizes), _SAMPLE_ROWS)], np.partition(sizes, cut, axis=0)[cut:]])
    mantissas = np.nan_to_num(sample / 10 ** np.floor(np.log10(sample)))
    digits = np.where((sample.astype(np.float32) == sample).all(axis=0), _FLOAT32_DIGITS, np.inf)
    for count in range(1, _MAX_DIGITS):
        fits = (np.abs(mantissas - mantissas.round(count - 1)) < 1e-13).all(axis=0)
        digits = np.where(fits, np.minimum(digits, count), digits)
    steps: Floats = 10 ** (np.floor(np.log10(_largest(values))) + 1 - digits)
    return steps
