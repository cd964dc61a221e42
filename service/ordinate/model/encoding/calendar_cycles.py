"""Which calendar cycles a column of times can teach."""

from dataclasses import dataclass
from math import atan2, pi, tau
from typing import Literal

import numpy as np

from ordinate.arrays import Floats

Cycle = Literal["day", "week", "year"]

DAY = 86_400.0
SECONDS: dict[Cycle, float] = {"day": DAY, "week": 7 * DAY, "year": 365.2425 * DAY}

# By harmonic: the distinct times, and the turns of the cycle, that the data must hold.
# Twelve monthly rows span 0.92 of a year.
_NEEDS: dict[Literal[1, 2], tuple[int, float]] = {1: (20, 0.9), 2: (100, 1.9)}
# Times spread evenly round a cycle give 0.5. Far less, and the fit is free to swing between them.
_LEAST_VARIANCE = 0.1
_MONTHLY_GAP = 28 * DAY


@dataclass(frozen=True)
class Wave:
    """`cos(angle - phase)`, where the angle turns `harmonic` times in each cycle; `mean` is training's."""

    cycle: Cycle
    harmonic: Literal[1, 2]
    phase: float
    mean: float

    @property
    def period(self) -> float:
        return SECONDS[self.cycle] / self.harmonic

    @property
    def label(self) -> str:
        shape = {0.0: "cos", pi / 2: "sin"}.get(self.phase, "wave")
        return f"{'half-' * (self.harmonic - 1)}{self.cycle} {shape}"


def find_waves(times: Floats) -> tuple[Wave, ...]:
    """The waves that vary over these epoch seconds, and that the times cover well."""
    times = np.unique(times)
    if len(times) < _NEEDS[1][0]:
        return ()
    # The weekday of a monthly figure varies, but means nothing.
    monthly = np.median(np.diff(times)) >= _MONTHLY_GAP
    cycles = [cycle for cycle in SECONDS if not (monthly and cycle == "week")]
    return tuple(wave for cycle in cycles for wave in _waves_of(cycle, times))


def _waves_of(cycle: Cycle, times: Floats) -> list[Wave]:
    waves: list[Wave] = []
    kept: list[Floats] = []
    for harmonic, (least_times, least_turns) in _NEEDS.items():
        if len(times) < least_times or times[-1] - times[0] < least_turns * SECONDS[cycle]:
            break
        angles = times % SECONDS[cycle] * (harmonic * tau / SECONDS[cycle])
        for phases in ([pi / 2, 0.0], [_widest_phase(angles)]):
            values = [np.cos(angles - phase) for phase in phases]
            if _least_variance(kept + values) >= _LEAST_VARIANCE:
                kept += values
                for phase, wave in zip(phases, values, strict=True):
                    waves.append(Wave(cycle, harmonic, phase, float(wave.mean())))
                break
        if not waves:
            break
    return waves


def _widest_phase(angles: Floats) -> float:
    """Where times keep to part of a cycle, as office hours do, only the wave along that part varies."""
    (cos_variance, covariance), (_, sin_variance) = np.cov(np.cos(angles), np.sin(angles))
    return atan2(2 * covariance, cos_variance - sin_variance) / 2


def _least_variance(columns: list[Floats]) -> float:
    return float(np.linalg.eigvalsh(np.atleast_2d(np.cov(columns)))[0])
