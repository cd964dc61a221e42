"""How much a model relies on each source column: its share of the variance of the contributions."""

import numpy as np

from ordinate.algorithms.base import Predictor
from ordinate.arrays import Floats
from ordinate.model.encoding.encoder import Encoder
from ordinate.model.sampling import spread_rows

_BUDGET_NANOSECONDS = 3e7
_LEAST_ROWS, _MOST_ROWS = 32, 5000


@np.errstate(all="ignore")
def measure_importances(encoder: Encoder, predictor: Predictor, source: Floats, seed: int) -> Floats:
    """One share per feature, with each target counting equally. They add up to 1, or are all 0."""
    affordable = int(_BUDGET_NANOSECONDS / max(predictor.contribution_cost(source.shape[1]), 1))
    rows = spread_rows(len(source), min(max(affordable, _LEAST_ROWS), _MOST_ROWS), seed)
    _, parts = predictor.contributions(encoder.encode(source[rows]), encoder.terms, source.shape[1])
    parts = parts - parts[0]
    variances = np.nan_to_num((parts / np.abs(parts).max(axis=(0, 2), keepdims=True, initial=0)).var(axis=0))
    return _shares(_shares(variances).sum(axis=0))


def _shares(values: Floats) -> Floats:
    shares: Floats = values / values.sum(axis=-1, keepdims=True)
    return np.nan_to_num(shares)
