"""How right `auto` is on held-out rows, and how honest its reported score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np
from sklearn.metrics import r2_score

from benchmarks.accuracy_tables import SMOOTH_SOURCES, SOURCES, peer_results, rmse, splits
from benchmarks.harness import Row
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_batch, read_table
from ordinate.tables.source import ParsedJson
from ordinate.tables.table import Table
from ordinate.training.train import train

CORES = 2
QUICK_TABLES = 2


@dataclass(frozen=True)
class Result:
    """`auto` on one split."""

    algorithm: str
    row_count: int
    rmse: float
    held_out_r2: float
    reported_r2: float


def run_held_out(quick: bool) -> Iterator[Row]:
    """Within 1.05 times CatBoost's error on each table, and 0.98 of it over all; below AutoGluon's."""
    tables = [splits(source) for source in (SOURCES[:QUICK_TABLES] if quick else SOURCES)]
    rows = [error_row(folders, "catboost", "CatBoost", 1 / 1.05) for folders in tables]
    yield from rows
    yield overall_row(rows, "", 1 / 0.98)
    yield overall_row(
        [error_row(each[:1], "autogluon", "AutoGluon", None) for each in tables], ", first split", 1
    )


def run_smooth(quick: bool) -> Iterator[Row]:
    """Where a linear model or an SVR wins, `auto` is no worse than it was in 0.1.0."""
    for source in SMOOTH_SOURCES[:1] if quick else SMOOTH_SOURCES:
        yield error_row(splits(source), "release", "0.1.0", 1)


def run_honesty(quick: bool) -> Iterator[Row]:
    """The reported R² is at most 0 on noise, and within 0.03 of the held-out one past 1,000 rows."""
    noise = mean(reported_r2(fit(noise_table(seed))) for seed in range(20))
    what = "1 - reported R², 20 tables of noise, 60 rows"
    yield Row(what, 1 - noise, 1, "no skill", 1, "", f"mean R² {noise:.3f}", higher_is_better=True)
    for source in () if quick else SOURCES:
        results = [measure(folder) for folder in splits(source)]
        if results[0].row_count > 1000:
            reported, held_out = mean(r.reported_r2 for r in results), mean(r.held_out_r2 for r in results)
            what, note = f"Error of the reported R², {source.title}", f"{reported:.3f} for {held_out:.3f}"
            yield Row(what, abs(reported - held_out), 0.03, "allowed", 1, "", note)


def error_row(folders: Sequence[Path], peer: str, against: str, target: float | None) -> Row:
    ours = [measure(folder) for folder in folders]
    theirs = [rmse(f, r["predictions"]) for f, r in zip(folders, peer_results(peer, folders), strict=True)]
    tally = Counter(result.algorithm for result in ours)
    note = ", ".join(f"{algorithm} x{count}" for algorithm, count in tally.items())
    errors = geometric_mean(result.rmse for result in ours), geometric_mean(theirs)
    # The same model can differ in its last digits.
    rounded = (float(f"{error:.9g}") for error in errors)
    return Row(f"Held-out RMSE, {folders[0].parent.name}", *rounded, against, target, "", note)


def overall_row(rows: Sequence[Row], which: str, target: float) -> Row:
    relative = geometric_mean(row.ours / row.peer for row in rows)
    what = f"Held-out RMSE over the peer's, geometric mean of {len(rows)} tables{which}"
    return Row(what, relative, 1, rows[0].against, target, "")


@cache
def measure(folder: Path) -> Result:
    model = fit(read_table((folder / "train.csv").read_bytes(), ReadOptions(), Limits()))
    columns = [*(feature.column for feature in model.features), *model.target_columns]
    unseen = read_batch((folder / "test.csv").read_bytes(), columns, ReadOptions(), Limits()).table
    predictions = model.predict(source_matrix(unseen, model.features))[:, 0]
    held_out = r2_score(unseen.values(model.targets[0]), predictions)
    card = model.card
    return Result(card.algorithm, card.row_count, rmse(folder, predictions), held_out, reported_r2(model))


def fit(table: Table) -> Model:
    spec = TrainSpec(target=table.columns[-1].name)
    return train(table, spec, Limits(), threads=CORES, progress=lambda _: None)


def reported_r2(model: Model) -> float:
    return mean(scores.r2 for scores in model.card.metrics.validation.values())


def noise_table(seed: int) -> Table:
    rows = np.random.default_rng(seed).standard_normal((60, 6)).tolist()
    return read_table(ParsedJson(["a", "b", "c", "d", "e", "y"], rows), ReadOptions(), Limits())
