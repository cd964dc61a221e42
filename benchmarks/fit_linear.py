"""Linear fits against scikit-learn's and statsmodels', on synthetic data. Ours also find their statistics."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, QuantileRegressor
from statsmodels.api import WLS, add_constant

from benchmarks.harness import Row, alternate, plane
from ordinate.algorithms import trainer
from ordinate.algorithms.base import ErrorStructure, FitProblem
from ordinate.schemas.params import LinearParams


def run_least_squares(quick: bool) -> Iterator[Row]:
    peer = LinearRegression()
    yield _compare("Least squares", (200_000 if quick else 1_000_000, 20), "squared", peer, target=3)
    for shape in ((200, 5), (30_000, 8), (20_000, 200)):
        yield _compare("Least squares", shape, "squared", peer, target=1)


def run_weighted_least_squares(quick: bool) -> Iterator[Row]:
    X, y = plane(200_000 if quick else 1_000_000, 20)
    weights, design = np.random.default_rng(1).uniform(0.5, 2, len(y)), add_constant(X)
    problem = replace(FitProblem.of_numbers(X, y, weights), errors=ErrorStructure("hc3"))
    linear, [params] = trainer("linear"), LinearParams().candidates()

    def our_errors() -> list[float]:
        summary = linear.fit(problem, params).predictor.summary(problem.terms, problem.targets, [])
        return [coefficient.std_error for coefficient in summary.targets[0].coefficients]

    ours, theirs = alternate(our_errors, lambda: WLS(y, design, weights).fit(cov_type="HC3").bse, budget=8)
    np.testing.assert_allclose(ours.result, theirs.result, rtol=1e-6)
    title = f"Weighted least squares with HC3, {len(y):,} x 20"
    yield Row(title, ours.seconds, theirs.seconds, against="statsmodels", target=3)


def run_absolute_loss(quick: bool) -> Iterator[Row]:
    peer = QuantileRegressor(alpha=0)
    yield _compare("Absolute loss", (5_000 if quick else 10_000, 10), "absolute", peer, target=20)
    for shape in ((500, 3), (3_000, 30)):
        yield _compare("Absolute loss", shape, "absolute", peer)


def _compare(what: str, shape: tuple[int, int], loss: str, peer: Any, target: float | None = None) -> Row:
    X, y = plane(*shape)
    problem, [params] = FitProblem.of_numbers(X, y), LinearParams(loss=loss).candidates()
    linear = trainer("linear")
    ours, theirs = alternate(lambda: linear.fit(problem, params), lambda: peer.fit(X, y), budget=4)
    np.testing.assert_allclose(ours.result.predictor.predict(X)[:, 0], peer.predict(X), atol=1e-7)
    title = f"{what}, {shape[0]:,} x {shape[1]}"
    return Row(title, ours.seconds, theirs.seconds, against=type(peer).__name__, target=target)
