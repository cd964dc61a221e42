"""The old name of `rows`."""

from ordinate.arrays import Indices
from ordinate.training.rows import TrainingRows, keep_labelled, target_matrix

__all__ = ["Indices", "TrainingRows", "keep_labelled", "target_matrix"]
