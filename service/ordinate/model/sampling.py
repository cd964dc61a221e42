"""Bounded samples of rows."""

import numpy as np
from numpy.typing import NDArray


def spread_rows(row_count: int, limit: int, seed: int = 0) -> NDArray[np.int64]:
    """At most `limit` rows, in order: one from each equal stretch, drawn so that no period is in step."""
    if row_count <= limit:
        return np.arange(row_count)
    bounds = np.arange(limit + 1) * row_count // limit
    return np.random.default_rng(seed).integers(bounds[:-1], bounds[1:])
