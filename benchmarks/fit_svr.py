"""The SVR against scikit-learn's and scikit-learn-intelex's, with the same parameters, on synthetic data."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import r2_score
from sklearn.svm import SVR

from benchmarks.harness import (
    PEERS,
    Floats,
    Row,
    alternate,
    friedman,
    peer_python,
    plane,
    standardised,
    timed,
)
from ordinate.algorithms.base import FitProblem, Predictor
from ordinate.algorithms.svr.kernels import KERNELS
from ordinate.algorithms.svr.solvers import MAX_EXACT_ROWS
from ordinate.algorithms.svr.trainer import TRAINER
from ordinate.schemas.params import SvrParams

# Rows, features and C.
_LARGE = [(5_000, 10, 10.0), (8_000, 30, 1.0), (20_000, 10, 1.0), (50_000, 6, 1.0)]
_SHAPES = [(100, 5), (1_000, 10), (60, 400), (100, 2_000), (2_000, 100), (1_000, 2_000)]
_UNTARGETED = (100, 2_000)
_PROBE_ROWS = 500
# Both sides stop at a gap of 1e-3, in standard deviations of the target.
_AGREEMENT = 2e-2


def run_large(quick: bool) -> Iterator[Row]:
    targets = {"scikit-learn": 8, "scikit-learn-intelex": 3}
    rows = [row for shape in (_LARGE[:1] if quick else _LARGE) for row in _compare_large(*shape)]
    yield from rows
    for peer, target in targets.items():
        ours, theirs = zip(*((row.ours, row.peer) for row in rows if row.against == peer), strict=True)
        yield Row("RBF SVR fit, geometric mean", geometric_mean(ours), geometric_mean(theirs), peer, target)


def run_shapes(quick: bool) -> Iterator[Row]:
    for shape in _SHAPES[:3] if quick else _SHAPES:
        X, y = map(standardised, (friedman if shape[1] <= 10 else plane)(*shape))
        for kernel in KERNELS:
            yield _compare_shape(X, y, kernel)


def run_prediction(quick: bool) -> Iterator[Row]:
    X, y = map(standardised, friedman(4_500))
    ours, peer = _fit(X, y), SVR().fit(X, y)
    for count, calls in ((1, 1000), (1000, 1)):
        rows = [X[:count]] * calls
        timings = alternate(*(lambda m=model, r=rows: [m.predict(x) for x in r] for model in (ours, peer)))
        note = _agreement(timings[0].result[0], timings[1].result[0])
        what = f"RBF SVR prediction, {count:,} x 10, {len(peer.support_):,} vectors"
        yield Row(what, *(timing.seconds / calls for timing in timings), "scikit-learn", note=note)


def run_landmarks(quick: bool) -> Iterator[Row]:
    """One row past the limit changes only the method, so the difference is the landmarks' loss."""
    for features in (6,) if quick else (6, 20):
        X, y = friedman(MAX_EXACT_ROWS + 1, features)
        X_test, y_test = friedman(5_000, features, seed=1)
        fits = [timed(lambda X=X[i:], y=y[i:]: _fit(X, y)) for i in (0, 1)]
        landmarks, exact = (r2_score(y_test, fit.result.predict(X_test)) for fit in fits)
        note = (
            f"R² {landmarks:.4f} in {fits[0].seconds:.1f} s, against {exact:.4f} in {fits[1].seconds:.1f} s"
        )
        what = f"Landmark SVR, held-out R², {len(X):,} x {features}"
        yield Row(what, landmarks, exact, "the exact fit", unit="", note=note, higher_is_better=True)


def _fit(X: Floats, y: Floats, **params: Any) -> Predictor:
    [candidate] = SvrParams(**params).candidates()
    return TRAINER.fit(FitProblem.of_numbers(X, y), candidate).predictor


def _compare_large(row_count: int, features: int, C: float) -> list[Row]:
    X, y = map(standardised, friedman(row_count, features))
    ours, peer = alternate(lambda: _fit(X, y, C=C), lambda: SVR(C=C).fit(X, y), repeats=3, budget=5)
    intelex, probe = _fit_intelex(X, y, {"C": C}), X[:_PROBE_ROWS]
    what, predicted = f"RBF SVR fit, {row_count:,} x {features}, C={C:g}", ours.result.predict(probe)
    peers = [
        ("scikit-learn", peer.seconds, peer.result.predict(probe)),
        ("scikit-learn-intelex", intelex["seconds"], np.array(intelex["predictions"])),
    ]
    return [Row(what, ours.seconds, s, name, note=_agreement(predicted, theirs)) for name, s, theirs in peers]


def _compare_shape(X: Floats, y: Floats, kernel: str) -> Row:
    # At the usual gamma the sigmoid problem is not convex, and no two solvers find the same optimum.
    params: dict[str, Any] = {"kernel": kernel, "gamma": (0.05 if kernel == "sigmoid" else 1) / X.shape[1]}
    ours, peer = alternate(
        lambda: _fit(X, y, **params), lambda: SVR(**params).fit(X, y), repeats=21, budget=0.5
    )
    note = _agreement(*(side.result.predict(X[:_PROBE_ROWS]) for side in (ours, peer)))
    what = f"SVR fit, {kernel}, {len(X):,} x {X.shape[1]:,}"
    return Row(
        what,
        ours.seconds,
        peer.seconds,
        "scikit-learn",
        target=None if X.shape == _UNTARGETED else 1,
        note=note,
    )


def _fit_intelex(X: Floats, y: Floats, params: dict[str, float]) -> Any:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "data.npz"
        np.savez(path, X=X, y=y, probe=X[:_PROBE_ROWS])
        command = [peer_python("intelex"), PEERS / "intelex_svr.py", path, json.dumps(params)]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _agreement(ours: Floats, theirs: Floats) -> str:
    difference = np.abs(ours.ravel() - theirs).max()
    if not difference <= _AGREEMENT:
        raise AssertionError(f"The predictions differ by {difference:.2g} standard deviations.")
    return f"predictions within {difference:.0e}"
