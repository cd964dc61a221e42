"""Features that give a target away. They are flagged and kept: only the user knows when each is known."""

from collections.abc import Iterator

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.formatting import quote, quote_all
from ordinate.schemas.common import Note
from ordinate.training.rows import TrainingRows

SAMPLE_ROWS = 2000
# With fewer rows or values, chance alone makes exact matches.
FEWEST_ROWS = 12
FEWEST_RANKS = 30
MOST_ADDENDS = 12
# The power to which a factor may be raised, as height is in the body mass index.
HIGHEST_POWER = 2
# The share of a target's variance that rounding may leave unexplained.
ROUNDING = 1e-5
# The factors of a product, such as a price per unit, are often rounded to three digits.
PRODUCT_ROUNDING = 1e-4


def find_leaks(rows: TrainingRows) -> list[Note]:
    """A note for each target that one numeric feature, or a sum or product of several, already holds."""
    numeric = [i for i in rows.by_name() if rows.features[i].type == "number"]
    step = -(-len(rows.y) // SAMPLE_ROWS)
    source, y = rows.source[::step][:, numeric], rows.y[::step]
    usable = np.isnan(source).mean(axis=0) < 0.5
    complete = ~np.isnan(source[:, usable]).any(axis=1)
    if complete.sum() < FEWEST_ROWS or not usable.any():
        return []
    names = [rows.features[i].name for i, used in zip(numeric, usable, strict=True) if used]
    X, y = source[complete][:, usable], y[complete]
    with np.errstate(all="ignore"):
        return [
            _note([names[i] for i in columns], how, target)
            for target, truth in zip(rows.targets, y.T, strict=True)
            for columns, how in _leaking_sets(X, truth)
        ]


def _leaking_sets(X: Floats, y: Floats) -> Iterator[tuple[list[int], str]]:
    """Sets of columns that determine `y`, and how."""
    if y.min() == y.max():
        return
    centred = X - X.mean(axis=0), y - y.mean()
    alone = np.flatnonzero(_is_proportional(*centred) | _has_same_order(*centred))
    if len(alone):
        yield from (([int(column)], "Alone") for column in alone)
    elif addends := _addends(*centred):
        yield addends, "Added or subtracted"
    elif factors := _factors(X[y != 0], y[y != 0]):
        yield factors, "Multiplied or divided"


def _factors(X: Floats, y: Floats) -> list[int]:
    """The columns whose logarithms add up to that of `y`, which has no zero."""
    usable = np.flatnonzero((X != 0).all(axis=0))
    if len(np.unique(y)) < FEWEST_ROWS or len(usable) < 2:
        return []
    X, y = np.log(np.abs(X[:, usable])), np.log(np.abs(y))
    found = _addends(X - X.mean(axis=0), y - y.mean(), HIGHEST_POWER, PRODUCT_ROUNDING)
    return [int(usable[index]) for index in found]


def _is_proportional(X: Floats, y: Floats) -> Mask:
    explained: Floats = (y @ X) ** 2 / (X * X).sum(axis=0) / (y @ y)
    return np.asarray(np.abs(explained - 1) < ROUNDING)


def _has_same_order(X: Floats, y: Floats) -> Mask:
    """Whether each column rises or falls at every step of `y`, as its logarithm would."""
    _, firsts = np.unique(y, return_index=True)
    steps = np.diff(X[firsts], axis=0)
    return np.asarray(((steps > 0).all(axis=0) | (steps < 0).all(axis=0)) & (len(firsts) >= FEWEST_RANKS))


def _addends(X: Floats, y: Floats, most_times: int = 1, rounding: float = ROUNDING) -> list[int]:
    """The columns that, each added or subtracted up to so many times, make `y`: by forward selection."""
    chosen: list[int] = []
    rest, residual, floor = X.copy(), y.copy(), 1e-12 * (X * X).sum(axis=0)
    for _ in range(min(MOST_ADDENDS, X.shape[1], len(y) // 3)):
        norms = (rest * rest).sum(axis=0)
        gains = np.where(norms > floor, (residual @ rest) ** 2 / norms, 0)
        best = int(gains.argmax())
        if not 0 < gains[best] < np.inf:
            break
        chosen.append(best)
        direction = rest[:, best] / np.sqrt(norms[best])
        residual -= direction * (direction @ residual)
        rest -= np.outer(direction, direction @ rest)
        if residual @ residual < rounding * (y @ y):
            times = np.linalg.lstsq(X[:, chosen], y)[0].round().clip(-most_times, most_times)
            error = y - X[:, chosen] @ times
            return sorted(np.compress(times != 0, chosen)) if error @ error < rounding * (y @ y) else []
    return []


def _note(names: list[str], how: str, target: str) -> Note:
    alone = len(names) == 1
    who = f"{quote(names[0])} alone gives" if alone else f"{how}, {quote_all(names)} give"
    return Note(
        code="target_leak",
        column=names[0] if alone else None,
        message=f"{who} the target {quote(target)} away. Use `exclude` for whatever is not yet known "
        "when you predict, or the scores will promise too much.",
    )
