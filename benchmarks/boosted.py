"""A thousand boosted trees against CatBoost's, on one core and on synthetic data."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy_tables import peer_results, rmse
from benchmarks.harness import Row, alternate, friedman, timed
from benchmarks.workloads import as_frame
from ordinate.algorithms.base import FitProblem
from ordinate.algorithms.boosted.trainer import TRAINER
from ordinate.schemas.params import BoostedParams

PREDICTED_ROWS = 100_000


def run(quick: bool) -> Iterator[Row]:
    rows = 2000 if quick else 20_000
    (X, y), (X_test, y_test) = friedman(rows, 20), friedman(PREDICTED_ROWS, 20, seed=1)
    [params] = BoostedParams(n_estimators=1000, learning_rate=0.05).candidates()
    fit = timed(lambda: TRAINER.fit(FitProblem.of_numbers(X, y), params).predictor)
    [predict] = alternate(lambda: fit.result.predict(X_test), repeats=3)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        as_frame(X, y).write_csv(folder / "train.csv")
        as_frame(X_test, y_test).write_csv(folder / "test.csv")
        [peer] = peer_results("catboost", [folder])
        note = f"RMSE {rmse(folder, predict.result):.3f}, against {rmse(folder, peer['predictions']):.3f}"
    yield Row(
        f"Fit of 1,000 trees, {rows:,} x 20", fit.seconds, peer["fit_seconds"], "CatBoost", 3, note=note
    )
    what = f"{PREDICTED_ROWS:,} rows of 1,000 trees, the predictor alone"
    yield Row(what, predict.seconds, peer["predict_seconds"], "CatBoost", 1)
