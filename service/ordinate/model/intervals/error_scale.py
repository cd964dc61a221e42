"""How the size of a model's errors varies: a product of curves, each along one driver.

A driver is a source column or, after the last of them, the prediction itself.
"""

from math import log

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Counts, Floats

CURVES = 3
KNOTS = 12
_ROWS_PER_KNOT = 30
# Each knot is pulled towards "no effect" as if by this many rows, which also keeps it above zero.
_PRIOR_ROWS = 0.5
_PENALTIES = (0, 0.1, 1, 10, 100, 1e3, 1e4, 1e6)


def learn_curves(
    drivers: Floats, errors: Floats, design_effect: float, given: Floats | None
) -> tuple[Counts, Floats]:
    """Up to `CURVES` drivers, chosen greedily, and their `(CURVES, 2, KNOTS)` knots and factors.

    A driver is taken only if chance does not explain its effect; a curve that is not used is flat.
    A `given` curve, along the prediction, comes first.
    """
    chosen, curves = plain_curves(drivers.shape[1], given)
    if given is not None:
        errors = errors / factor(drivers[:, -1], given)
    group_count = min(int(len(errors) / design_effect) // _ROWS_PER_KNOT, KNOTS - 2)
    if group_count < 2:
        return chosen, curves
    groups = _quantile_groups(drivers, group_count)
    for index in range(0 if given is None else 1, CURVES):
        sizes = _relative_sizes(errors)
        chi_squares = _chi_squares(groups, sizes) / design_effect
        best = int(np.argmax(chi_squares))
        if not chi_squares[best] > 2 * group_count + 3 * log(len(chi_squares)) + 6:
            break
        chosen[index], curves[index] = best, _curve(drivers[:, best], groups[:, best], sizes, design_effect)
        errors = errors / factor(drivers[:, best], curves[index])
    return chosen, curves


def plain_curves(driver_count: int, given: Floats | None) -> tuple[Counts, Floats]:
    """Flat curves, after any `given` one."""
    chosen, curves = np.zeros(CURVES, np.int64), np.ones((CURVES, 2, KNOTS))
    if given is not None:
        chosen[0], curves[0] = driver_count - 1, given
    return chosen, curves


def proportional_curve(predictions: Floats, shift: float) -> Floats:
    """A curve that is proportional to the prediction plus `shift`, over many orders of magnitude."""
    factors = np.geomspace(1e-6, 1e9, KNOTS)
    return np.array([factors * np.median(predictions + shift) - shift, factors])


def factor(values: Floats, curve: Floats) -> Floats:
    """The curve at these values: level beyond its ends, and 1 for a missing value."""
    return np.where(np.isnan(values), 1.0, np.interp(values, curve[0], curve[1]))


def _quantile_groups(drivers: Floats, count: int) -> NDArray[np.uint8]:
    """Each cell's group within its column; `KNOTS` if it is missing."""
    ordered = np.sort(drivers, axis=0)
    groups = np.zeros(drivers.shape, np.uint8)
    previous = np.full(drivers.shape[1], np.nan)
    for edge in ordered[np.arange(count - 1, 0, -1) * len(drivers) // count]:
        # A value that spans two edges is cut off on both sides.
        groups += np.where(edge == previous, drivers >= edge, drivers > edge)
        previous = edge
    groups[np.isnan(drivers)] = KNOTS
    return groups


def _relative_sizes(errors: Floats) -> Floats:
    """Errors over their mean, capped so that a few outliers do not shape a curve."""
    rank = len(errors) * 99 // 100
    cap = np.partition(errors, rank)[rank]
    if cap == 0:
        return np.ones_like(errors)
    capped: Floats = np.minimum(errors, cap) / cap
    return capped / float(capped.mean())


def _chi_squares(groups: NDArray[np.uint8], sizes: Floats) -> Floats:
    """For each driver, the chi-square of a one-way analysis of variance."""
    driver_count, width = groups.shape[1], KNOTS + 1
    cells = (groups + np.arange(driver_count) * width).ravel()
    rows = np.bincount(cells, minlength=driver_count * width)
    excess = np.bincount(cells, np.repeat(sizes - 1, driver_count), driver_count * width)
    between = (excess**2 / (rows + _PRIOR_ROWS)).reshape(driver_count, width)[:, :KNOTS].sum(axis=1)
    chi_squares: Floats = between / max(float(sizes.var()), 1e-9)
    return chi_squares


def _curve(values: Floats, groups: NDArray[np.uint8], sizes: Floats, design_effect: float) -> Floats:
    members = [groups == group for group in np.unique(groups[groups < KNOTS])]
    knots = [np.quantile(values[rows], 0.5, method="lower") for rows in members]
    counts = np.array([rows.sum() for rows in members])
    factors = (np.array([sizes[rows].sum() for rows in members]) + _PRIOR_ROWS) / (counts + _PRIOR_ROWS)
    scatter = np.mean([(sizes[rows] / mean).var() for rows, mean in zip(members, factors, strict=True)])
    precisions = counts / (design_effect * max(float(scatter), 1e-9))
    logs = _smoothed(np.log(factors), precisions)
    # The outer knots lie in the middle of their groups, so the curve goes on for half a step to each end.
    ends = np.pad(logs, 1, mode="reflect", reflect_type="odd")
    logs = np.array([ends[:2].mean(), *logs, ends[-2:].mean()])
    curve = np.array([[np.nanmin(values), *knots, np.nanmax(values)], np.exp(logs)])
    # A value that has a group to itself is already a knot.
    curve = curve[:, [curve[0, 0] < knots[0], *[True] * len(knots), curve[0, -1] > knots[-1]]]
    return np.pad(curve, [(0, 0), (0, KNOTS - curve.shape[1])], mode="edge")


def _smoothed(values: Floats, precisions: Floats) -> Floats:
    """Whittaker's smoother, with the penalty on second differences that Mallows' Cp prefers."""
    bends = np.diff(np.eye(len(values)), 2, axis=0)
    weights = np.diag(precisions)
    hats = [np.linalg.solve(weights + penalty * bends.T @ bends, weights) for penalty in _PENALTIES]
    best = min(hats, key=lambda hat: precisions @ (values - hat @ values) ** 2 + 2 * hat.trace())
    return np.asarray(best @ values)
