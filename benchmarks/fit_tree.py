"""The squared-error tree against scikit-learn's, with the same parameters, on synthetic data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from benchmarks.harness import Floats, Row, alternate, friedman
from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.tree.trainer import TRAINER
from ordinate.schemas.params import TreeParams


def run_sizes(quick: bool) -> Iterator[Row]:
    for rows in (5_000, 50_000) if quick else (5_000, 50_000, 200_000, 1_000_000):
        yield _compare("fully grown", *friedman(rows))


def run_shapes(quick: bool) -> Iterator[Row]:
    X, y = friedman(20_000 if quick else 100_000)
    for params in ({"max_depth": 6}, {"min_samples_leaf": 20}, {"max_leaf_nodes": 100}, {"ccp_alpha": 0.01}):
        rows = 10_000 if "ccp_alpha" in params else len(X)
        yield _compare(", ".join(f"{k}={v}" for k, v in params.items()), X[:rows], y[:rows], **params)
    yield _compare("fully grown, wide", *friedman(5_000, 200))
    yield _compare("fully grown, ten values a column", np.floor(10 * X), y, target=None)
    levels = np.eye(20)[(20 * X[:, 0]).astype(int)]
    yield _compare("fully grown, a category of 20 levels", np.hstack([levels, X[:, 1:5]]), y, target=None)


def _compare(what: str, X: Floats, y: Floats, target: float | None = 8, **params: Any) -> Row:
    # scikit-learn rounds to float32; on the rounded numbers the two must agree.
    X = X.astype(np.float32).astype(np.float64)
    problem, [candidate] = FitProblem.of_numbers(X, y), TreeParams(**params).candidates()
    ours, peer = alternate(
        lambda: TRAINER.fit(problem, candidate).predictor,
        lambda: DecisionTreeRegressor(**params, random_state=0).fit(X, y),
        budget=3,
    )
    # It also takes values within 1e-7 of each other as equal, which moves a few splits of a large tree.
    agreeing = np.isclose(ours.result.predict(X)[:, 0], peer.result.predict(X)).mean()
    if agreeing < 0.99:
        raise AssertionError(f"Only {agreeing:.1%} of the training predictions agree ({what}).")
    title = f"Tree fit, {len(X):,} x {X.shape[1]}, {what}"
    note = f"{agreeing:.2%} of training predictions agree"
    return Row(title, ours.seconds, peer.seconds, against="scikit-learn", target=target, note=note)
