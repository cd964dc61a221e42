"""Numbers, such as -200 or 9999, that may stand for "no value"."""

import re

import numpy as np
import polars as pl

from ordinate.arrays import Floats
from ordinate.tables.types.errors import AmbiguousValue

_FIRST_VALUES = 1000
_NINES = re.compile(r"-9|-?9{2,}(\.9+)?")
_ROUND = re.compile(r"-?[1-9]0{2,}")


def refuse_placeholder(name: str, series: pl.Series) -> None:
    """Raise if the lowest or highest value is round, repeated, and far from all the others."""
    for extreme in (series.min(), series.max()):
        written = f"{extreme:.15g}" if isinstance(extreme, float) else ""
        nines = _NINES.fullmatch(written) is not None
        is_round = nines or _ROUND.fullmatch(written)
        if is_round and _is_isolated(series.drop_nulls().to_numpy(), float(written), nines):
            rows = (series == float(written)).arg_true()
            raise AmbiguousValue(
                name,
                rows[0],
                written,
                f"occurs {len(rows)} times, far from every other value, so it may stand for 'no value'",
                f"If it does, give `missing={written}`; if it is a real value, add an empty `missing=`.",
                "missing",
            )


def _is_isolated(values: Floats, extreme: float, nines: bool) -> bool:
    start = values[:_FIRST_VALUES][values[:_FIRST_VALUES] != extreme]
    if extreme > 0 and len(start) and extreme - start.max() <= 2 * np.ptp(start):
        return False  # More values could only narrow the gap and widen the range.
    others = values[values != extreme]
    if len(values) - len(others) < 2 or len(others) < 3:
        return False
    low, high = float(others.min()), float(others.max())
    if (extreme < 0) != (extreme < low):
        return False  # The round value nearest to zero is a floor, as 100 is for prices from 5000 up.
    gap = low - extreme if extreme < 0 else extreme - high
    if extreme <= -99 and low >= 0:
        reach = 0.0 if nines else 0.25  # No other value has its sign.
    elif 2 * np.count_nonzero(values == 0) > len(values):
        return False
    else:
        reach = 2.0 if nines or extreme < 0 else 10.0
    # A few distinct values that end on a round one are a design: doses of 1, 10, 100 and 1000.
    fewest = 3 if nines or extreme < 0 else 10
    return gap > reach * (high - low) and len(np.unique(others)) >= fewest
