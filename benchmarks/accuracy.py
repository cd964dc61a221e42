"""How right `auto` is on held-out rows, how honest its reported score, and how often its intervals hold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from statistics import mean

import numpy as np
from sklearn.metrics import r2_score

from benchmarks.accuracy_peer import ESTIMATORS, FILES, File, Result, peer_result, split_rows
from benchmarks.harness import Row, reference_file
from ordinate.model.features import source_matrix
from ordinate.model.model import Model
from ordinate.schemas.tables import ReadOptions
from ordinate.schemas.training import TrainSpec
from ordinate.settings import Limits
from ordinate.tables.read import read_table
from ordinate.tables.source import ParsedJson
from ordinate.tables.table import Table
from ordinate.training.rows import keep_labelled, target_matrix
from ordinate.training.train import train

CORES = 2
QUICK_ROWS = 2000
LEVEL = 0.9


@dataclass(frozen=True)
class Outcome:
    """One file's figures, averaged over its splits. `uncopied` leaves out copies of training rows."""

    held_out: float
    uncopied: float
    reported: float
    coverage: float
    winners: str


def run_held_out(quick: bool) -> Iterator[Row]:
    """On each file of over 300 rows, within 0.02 of the peer's best; over all, ahead of what it picks."""
    ours, picked = [], []
    for file in files(quick):
        outcome = measure(file)
        peers = [{name: peer_result(file, seed, name) for name in ESTIMATORS} for seed in range(file.splits)]
        scores = {name: mean(split[name].held_out for split in peers) for name in ESTIMATORS}
        best = max(scores, key=scores.__getitem__)
        target = 1 - 0.02 / scores[best] if read(file.name).row_count > 300 else None
        what = f"Held-out R², {file.name}, {len(peers)} splits"
        yield score_row(what, outcome.held_out, scores[best], f"tuned {best}", target, outcome.winners)
        ours.append(outcome.held_out)
        picked.append(mean(peers_pick(list(split.values())) for split in peers))
    yield score_row("Held-out R², mean of the files", mean(ours), mean(picked), "GridSearchCV's pick", 1)


def run_honesty(quick: bool) -> Iterator[Row]:
    """The reported R² is at most 0 on noise, and within 0.03 of the held-out one past 1,000 rows."""
    noise = mean(reported_r2(fit(noise_table(seed), ["y"])) for seed in range(20))
    what = "1 - reported R², 20 tables of noise, 60 rows"
    yield score_row(what, 1 - noise, 1, "no skill", 1, f"mean R² {noise:.3f}")
    for file, outcome in large_outcomes(quick):
        gap = abs(outcome.reported - outcome.held_out)
        note = (
            f"reported {outcome.reported:.3f}, held out {outcome.held_out:.3f}, "
            f"or {outcome.uncopied:.3f} without copies of training rows"
        )
        yield Row(f"Error of the reported R², {file.name}", gap, 0.03, "allowed", 1, "", note)


def run_coverage(quick: bool) -> Iterator[Row]:
    """A 90% interval holds 87 to 95% of the held-out rows."""
    for file, outcome in large_outcomes(quick):
        allowed = 0.03 if outcome.coverage < LEVEL else 0.05
        what, note = f"Error of the 90% interval's coverage, {file.name}", f"covers {outcome.coverage:.1%}"
        yield Row(what, abs(outcome.coverage - LEVEL), allowed, "allowed", 1, "", note)


def score_row(what: str, ours: float, peer: float, against: str, target: float | None, note: str = "") -> Row:
    return Row(what, ours, peer, against, target, "", note, higher_is_better=True)


def peers_pick(results: list[Result]) -> float:
    """The held-out R² of the search's winner. A sample would handicap SVR there, so then hindsight picks."""
    if any(result.sampled for result in results):
        return max(result.held_out for result in results)
    return max(results, key=lambda result: result.searched).held_out


def files(quick: bool) -> list[File]:
    return [file for file in FILES if not quick or read(file.name).row_count < QUICK_ROWS]


def large_outcomes(quick: bool) -> Iterator[tuple[File, Outcome]]:
    return ((file, measure(file)) for file in files(quick) if read(file.name).row_count > 1000)


@cache
def read(name: str) -> Table:
    return read_table(reference_file(name).read_bytes(), ReadOptions(), Limits())


@cache
def measure(file: File) -> Outcome:
    table = read(file.name)
    targets = [table.columns[position].name for position in file.targets]
    table = keep_labelled(table, targets)
    splits = [measure_split(table, targets, seed) for seed in range(file.splits)]
    *figures, winners = zip(*splits, strict=True)
    tally = ", ".join(f"{name} x{winners.count(name)}" for name in sorted(set(winners)))
    return Outcome(*map(mean, figures), tally)


def measure_split(table: Table, targets: list[str], seed: int) -> tuple[float, float, float, float, str]:
    seen, unseen = (replace(table, frame=table.frame[rows]) for rows in split_rows(table.row_count, seed))
    model = fit(seen, targets)
    source, truth = source_matrix(unseen, model.features), target_matrix(unseen, targets)
    predictions = model.predict(source)
    lower, upper = model.interval(source, predictions, LEVEL)
    coverage = float(((lower <= truth) & (truth <= upper)).mean())
    new = model.training_sample.find(source) < 0
    uncopied = r2_score(truth[new], predictions[new])
    return r2_score(truth, predictions), uncopied, reported_r2(model), coverage, model.card.algorithm


def fit(table: Table, targets: list[str]) -> Model:
    return train(table, TrainSpec(target=targets), Limits(), threads=CORES, progress=lambda _: None)


def reported_r2(model: Model) -> float:
    return mean(scores.r2 for scores in model.card.metrics.validation.values())


def noise_table(seed: int) -> Table:
    rows = np.random.default_rng(seed).standard_normal((60, 6)).tolist()
    return read_table(ParsedJson(["a", "b", "c", "d", "e", "y"], rows), ReadOptions(), Limits())
