"""scikit-learn's estimator API, around a fit that ends in a `Predictor`."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ordinate.algorithms.base import Fit, Problem, Term
from ordinate.arrays import Floats


def numeric_problem(X: Floats, y: Floats) -> Problem:
    """Plain numbers as a problem, with the columns named x0, x1, ... and the targets y0, y1, ..."""
    y = np.ascontiguousarray(y.reshape(len(y), -1), dtype=np.float64)
    return Problem(X, y, _numeric_terms(X.shape[1]), [f"y{index}" for index in range(y.shape[1])])


@lru_cache(maxsize=8)
def _numeric_terms(count: int) -> tuple[Term, ...]:
    return tuple(Term(f"x{index}", "number", index, f"x{index}") for index in range(count))


def power_of_two(scale: Floats) -> Floats:
    """The power of two at or just below each scale: dividing by it rounds nothing."""
    return np.ldexp(0.5, np.frexp(scale)[1])


class Regressor(RegressorMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """After `fit`, `predictor_` is the model and `notes_` says what was decided."""

    @abstractmethod
    def solve(self, problem: Problem) -> Fit:
        """The fit itself, on arrays that are known to be valid."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(
            self, X, y, dtype=np.float64, order="C", multi_output=True, y_numeric=True
        )
        fit = self.solve(numeric_problem(rows, targets))
        self.predictor_, self.notes_ = fit.predictor, fit.notes
        self.target_shape_ = targets.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return self.predictor_.predict(rows).reshape(len(rows), *self.target_shape_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
