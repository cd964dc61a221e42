"""How often a 90% interval holds held-out rows, by tail and by fifth, and how far a seed moves R²."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy_tables import SOURCES, Source, splits
from benchmarks.harness import Floats, Row
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_batch, read_table
from ordinate.training.train import train

CORES = 2
LEVEL = 0.9
FEWEST_ROWS = 1000
QUICK_SOURCES = [Source("Concrete_Data.csv")]
HOUSES = Source("modeldata/ames", "Sale_Price")
HOUSE_ROWS = 1100


def run_coverage(quick: bool) -> Iterator[Row]:
    """Past 1,000 rows: 87 to 94% overall, each tail under 7.5%, and 84% in the lowest and highest fifth."""
    for source in QUICK_SOURCES if quick else SOURCES:
        folders = splits(source)
        if sum(_row_count(path) for path in folders[0].glob("*.csv")) <= FEWEST_ROWS:
            continue
        below, above, lowest, highest = np.mean([_misses(folder) for folder in folders], axis=0)
        held = 1 - below - above
        what, note = f"90% interval, {source.title}", f"holds {held:.1%}"
        allowed = 0.03 if held < LEVEL else 0.04
        yield _at_most(f"{what}: error of coverage", abs(held - LEVEL), allowed, note)
        note = f"{below:.1%} below, {above:.1%} above"
        yield _at_most(f"{what}: misses in the worse tail", max(below, above), 0.075, note)
        note = f"holds {1 - lowest:.1%} of the lowest, {1 - highest:.1%} of the highest"
        yield _at_most(f"{what}: misses in the worse outer fifth", max(lowest, highest), 0.16, note)


def run_seeds(quick: bool) -> Iterator[Row]:
    """On 1,100 house sales, five seeds report an R² within 0.05 of one another, and of the held-out one."""
    source = QUICK_SOURCES[0] if quick else HOUSES
    folder = splits(source)[0]
    header, *lines = (folder / "train.csv").read_bytes().splitlines(keepends=True)
    lines += (folder / "test.csv").read_bytes().splitlines(keepends=True)[1:]
    # A few odd sales move the score, so one sample would tell little.
    for which, ordered in {"first rows": lines, "last rows": lines[::-1]}.items():
        count = min(HOUSE_ROWS, len(lines) // 2)
        sample, others = (b"".join([header, *part]) for part in (ordered[:count], ordered[count:]))
        yield from _seed_rows(f"{source.title}, {which}", sample, others, 2 if quick else 5)


def _seed_rows(title: str, sample: bytes, others: bytes, seed_count: int) -> Iterator[Row]:
    reported, held_out = [], []
    for seed in range(seed_count):
        model = _fit(sample, seed)
        rows, truth = _held_out(model, others)
        reported.append(model.card.metrics.validation[model.targets[0]].r2)
        held_out.append(1 - np.mean((model.predict(rows)[:, 0] - truth) ** 2) / truth.var())
    note = f"from {min(reported):.3f} to {max(reported):.3f}"
    yield _at_most(f"Spread of the reported R² over seeds, {title}", np.ptp(reported), 0.05, note)
    gap, note = abs(np.mean(reported) - np.mean(held_out)), f"held out {np.mean(held_out):.3f}"
    yield _at_most(f"Error of their mean, {title}", gap, 0.05, note)


def _at_most(what: str, found: float, allowed: float, note: str) -> Row:
    # An exact hit would leave the ratio undefined.
    return Row(what, max(float(found), 1e-4), allowed, "allowed", 1, "", note)


def _row_count(path: Path) -> int:
    return len(path.read_bytes().splitlines()) - 1


def _fit(csv: bytes, seed: int = 0) -> Model:
    table = read_table(csv, ReadOptions(), Limits())
    spec = TrainSpec(target=[table.columns[-1].name], seed=seed)
    return train(table, spec, Limits(), threads=CORES, progress=lambda _: None)


def _held_out(model: Model, csv: bytes) -> tuple[Floats, Floats]:
    columns = [*(feature.column for feature in model.features), *model.target_columns]
    table = read_batch(csv, columns, ReadOptions(), Limits()).table
    return source_matrix(table, model.features), table.values(model.targets[0])


def _misses(folder: Path) -> list[float]:
    """The shares of rows below and above the interval, and outside it in the lowest and highest fifth."""
    model = _fit((folder / "train.csv").read_bytes())
    rows, truth = _held_out(model, (folder / "test.csv").read_bytes())
    predictions = model.predict(rows)
    lower, upper = model.interval(rows, predictions, LEVEL)
    below, above = truth < lower[:, 0], truth > upper[:, 0]
    fifths = np.array_split((below | above)[predictions[:, 0].argsort(kind="stable")], 5)
    return [below.mean(), above.mean(), fifths[0].mean(), fifths[-1].mean()]
