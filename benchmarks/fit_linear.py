"""Linear fits against scikit-learn's, on synthetic data. Ours also find their statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, QuantileRegressor

from benchmarks.harness import Row, alternate, plane
from ordinate.algorithms.linear.regressor import LinearRegressor


def run_least_squares(quick: bool) -> Iterator[Row]:
    peer = LinearRegression()
    yield _compare("Least squares", (200_000 if quick else 1_000_000, 20), LinearRegressor(), peer, target=3)
    for shape in ((200, 5), (30_000, 8), (20_000, 200)):
        yield _compare("Least squares", shape, LinearRegressor(), peer)


def run_absolute_loss(quick: bool) -> Iterator[Row]:
    ours, peer = LinearRegressor(loss="absolute"), QuantileRegressor(alpha=0)
    yield _compare("Absolute loss", (5_000 if quick else 10_000, 10), ours, peer, target=20)
    for shape in ((500, 3), (3_000, 30)):
        yield _compare("Absolute loss", shape, ours, peer)


def _compare(what: str, shape: tuple[int, int], ours: Any, peer: Any, target: float | None = None) -> Row:
    X, y = plane(*shape)
    our_time, peer_time = alternate(lambda: ours.fit(X, y), lambda: peer.fit(X, y), budget=4)
    np.testing.assert_allclose(ours.predict(X), peer.predict(X), atol=1e-7)
    title = f"{what}, {shape[0]:,} x {shape[1]}"
    return Row(title, our_time.seconds, peer_time.seconds, against=type(peer).__name__, target=target)
