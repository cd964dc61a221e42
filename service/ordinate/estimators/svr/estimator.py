"""The SVR as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ordinate.estimators.base import FitFailed, Floats
from ordinate.estimators.svr.kernels import describe_kernel, kernel_sums, packed
from ordinate.estimators.svr.solvers import TOLERANCE, Goal, solver_for


class SupportVectorRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """scikit-learn's `SVR`, with one fit per column of `y`. Raises `FitFailed` if it does not converge.

    `dual_coef_` is `(targets, vectors)`, over the `support_vectors_` of all the targets.
    """

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        C: float = 1.0,
        epsilon: float = 0.1,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = TOLERANCE,
        random_state: int = 0,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, multi_output=True, y_numeric=True, **_MATRIX)
        return self.fit_checked(rows, targets.astype(np.float64))

    def fit_checked(self, X: Floats, y: Floats) -> Self:
        """`fit` for finite, C-ordered float64 arrays. Checking them takes as long as a small fit."""
        self.spec_, self.target_shape_ = self.kernel_for(X), y.shape[1:]
        columns = y.reshape(len(y), -1)
        solver, goal = solver_for(self.spec_, X, columns, self.random_state), Goal(self.C, self.epsilon, self.tol)
        weights, intercepts = zip(*(solver.solve(i, goal) for i in range(columns.shape[1])), strict=True)
        used = np.any(weights, axis=0)
        self.support_vectors_, self.dual_coef_ = solver.vectors[used], np.compress(used, weights, axis=1)
        self.intercept_ = np.array(intercepts)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **_MATRIX)
        sums = kernel_sums(self.spec_, rows, *packed(self.spec_, self.support_vectors_, self.dual_coef_))
        return (sums + self.intercept_).reshape(len(rows), *self.target_shape_)

    def kernel_for(self, X: Floats) -> Floats:
        """The kernel that a fit on `X` uses."""
        gamma = 1.0 if self.kernel == "linear" else numeric_gamma(self.gamma, X)
        return describe_kernel(self.kernel, gamma, self.coef0, self.degree)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


_MATRIX = {"dtype": np.float64, "order": "C", "force_writeable": True}


def numeric_gamma(gamma: float | str, X: Floats) -> float:
    if not isinstance(gamma, str):
        return gamma
    with np.errstate(all="ignore"):
        variance = X.var() if gamma == "scale" else 1.0
        value = float(1 / (X.shape[1] * variance)) if variance else 1.0
    if not 0 < value < np.inf:
        raise FitFailed("The features are too large or too small for `gamma=scale`. Keep `scale` on.")
    return value
