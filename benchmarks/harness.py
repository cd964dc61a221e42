"""What every suite shares: the result row, alternating timing, synthetic data and the peers' environments."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks" / "peers"
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}
HEADER = "| What | Ordinate | Peer | Ratio | Target | Met | Note |\n|---|--:|--:|--:|--:|---|---|"


class Skipped(Exception):
    """A benchmark cannot run here. The message says what it lacks."""


@dataclass(frozen=True)
class Row:
    """One comparison. `ratio` says how many times better we are, so "within 4x" is a target of 0.25.

    `unit` is "s", a size such as "MiB", or a rate ending in "/s". For a score, set `higher_is_better`.
    """

    what: str
    ours: float
    peer: float
    against: str
    target: float | None = None
    unit: str = "s"
    note: str = ""
    higher_is_better: bool = False

    @property
    def ratio(self) -> float:
        if self.higher_is_better or self.unit.endswith("/s"):
            return self.ours / self.peer
        return self.peer / self.ours

    @property
    def met(self) -> bool | None:
        return None if self.target is None else self.ratio >= self.target

    def markdown(self) -> str:
        cells = [
            self.what,
            quantity(self.ours, self.unit),
            f"{self.against}: {quantity(self.peer, self.unit)}",
            f"{quantity(self.ratio)}x",
            "" if self.target is None else f"{quantity(self.target)}x",
            {None: "", True: "yes", False: "**no**"}[self.met],
            self.note,
        ]
        return f"| {' | '.join(cells)} |"


def quantity(value: float, unit: str = "") -> str:
    """Three significant digits, with short times in ms or µs."""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    digits = f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


@dataclass(frozen=True)
class Timing:
    """A side's median time, and what its last call returned so that the answer can be checked."""

    seconds: float
    result: Any


def timed(call: Callable[[], Any]) -> Timing:
    start = time.perf_counter()
    result = call()
    return Timing(time.perf_counter() - start, result)


def alternate(*sides: Callable[[], Any], repeats: int = 5, budget: float = 10.0) -> list[Timing]:
    """Time the sides in turn, `repeats` times, but start no new round after `budget` seconds.

    Nothing is warmed up here: call compiled code once on a small input first.
    """
    deadline = time.perf_counter() + budget
    rounds: list[list[Timing]] = []
    while not rounds or (len(rounds) < repeats and time.perf_counter() < deadline):
        rounds.append([timed(side) for side in sides])
    return [
        Timing(statistics.median(timing.seconds for timing in side), side[-1].result)
        for side in zip(*rounds, strict=True)
    ]


def medians(*sides: Callable[[], float], repeats: int = 3) -> list[float]:
    """Like `alternate`, for sides that take their own measurement and return it."""
    rounds = [[side() for side in sides] for _ in range(repeats)]
    return [statistics.median(side) for side in zip(*rounds, strict=True)]


def friedman(rows: int, features: int = 10, *, noise: float = 1.0, seed: int = 0) -> tuple[Floats, Floats]:
    """Friedman's (1991) synthetic problem #1: five uniform features matter, the rest are noise."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, features))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, y + noise * rng.standard_normal(rows)


def plane(rows: int, features: int = 10, *, noise: float = 1.0, seed: int = 0) -> tuple[Floats, Floats]:
    """Synthetic normal features, every one of which has a linear effect."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, features))
    return X, X @ rng.standard_normal(features) + noise * rng.standard_normal(rows)


def standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def reference_file(name: str) -> Path:
    """A public data file, such as "housing.csv", from the `real` folder of ORDINATE_REFERENCE_DATA."""
    folder = os.environ.get("ORDINATE_REFERENCE_DATA")
    if not folder:
        raise Skipped(f"Set ORDINATE_REFERENCE_DATA to a folder that holds real/{name}.")
    return Path(folder) / "real" / name


def peer_python(name: str) -> Path:
    """The interpreter of a peer's own environment, built from peers/NAME.txt when that is new or changed."""
    requirements, home = PEERS / f"{name}.txt", ROOT / ".venvs" / name
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", requirements], check=True, stdout=sys.stderr)
        installed.write_text(requirements.read_text())
    return python
