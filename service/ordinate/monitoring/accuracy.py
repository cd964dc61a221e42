"""Scores on recorded predictions, from totals that each batch keeps, so that no row is read again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self, TypeVar

import numpy as np
from pydantic import BaseModel

from ordinate.arrays import Floats
from ordinate.model.scores import finite_or_none, score
from ordinate.schemas.metrics import Scores
from ordinate.schemas.monitoring import AccuracyFigures, Every, PeriodAccuracy, VersionAccuracy

Key = TypeVar("Key", bound=Hashable)

INTERVAL_LEVEL = 0.9
_EPOCH = date(1970, 1, 1)
# An exact fit has an interval of no width, which rounding alone would miss.
_ROUNDING = 1e-12


class TargetTotals(BaseModel):
    """One target over some rows. Stored with each batch. A figure that overflowed is None."""

    count: int
    mean: float | None
    variance: float | None
    mse: float | None
    mae: float | None
    mape: float | None
    max_error: float | None
    intervals: int
    covered: int
    level_sum: float

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, truth: Floats, predictions: Floats, lower: Floats, upper: Floats, levels: Floats) -> Self:
        """The limits and their level are NaN in a row that has no interval."""
        scores = score([""], truth[:, None], predictions[:, None])[""]
        return cls(
            count=len(truth),
            mean=finite_or_none(truth.mean()),
            variance=finite_or_none(truth.var()),
            **scores.model_dump(include={"mse", "mae", "mape", "max_error"}),
            intervals=int(np.sum(~np.isnan(levels))),
            covered=int(is_covered(truth, lower, upper).sum()),
            level_sum=float(np.nansum(levels)),
        )


class BatchTotals(BaseModel):
    """`row_count` is the rows that have a true value for any target."""

    row_count: int
    targets: dict[str, TargetTotals]


@dataclass(frozen=True)
class ScoredBatch:
    version: int
    day: int
    totals: BatchTotals


def is_covered(truth: Floats, lower: Floats, upper: Floats) -> Floats:
    """1 where the interval holds the true value, and else 0."""
    slack = _ROUNDING * np.abs(truth)
    return ((lower - slack <= truth) & (truth <= upper + slack)).astype(np.float64)


def day_of(moment: datetime) -> int:
    """Days since 1970, of a time in UTC."""
    return (moment.date() - _EPOCH).days


def combined(batches: Sequence[ScoredBatch]) -> AccuracyFigures:
    by_target: dict[str, list[TargetTotals]] = defaultdict(list)
    for batch in batches:
        for target, totals in batch.totals.targets.items():
            by_target[target].append(totals)
    return AccuracyFigures(
        row_count=sum(batch.totals.row_count for batch in batches),
        scores={target: _scores(parts) for target, parts in by_target.items()},
        coverage=_per_interval(by_target, lambda totals: totals.covered),
        interval=_per_interval(by_target, lambda totals: totals.level_sum),
    )


def by_version(batches: Iterable[ScoredBatch]) -> list[VersionAccuracy]:
    groups = _grouped(batches, lambda batch: batch.version)
    return [VersionAccuracy(version=number, **dict(combined(groups[number]))) for number in sorted(groups)]


def by_period(batches: Iterable[ScoredBatch], every: Every) -> list[PeriodAccuracy]:
    groups = _grouped(batches, lambda batch: _period_start(batch.day, every))
    return [PeriodAccuracy(start=start, **dict(combined(groups[start]))) for start in sorted(groups)]


def _grouped(
    batches: Iterable[ScoredBatch], key: Callable[[ScoredBatch], Key]
) -> dict[Key, list[ScoredBatch]]:
    groups = defaultdict(list)
    for batch in batches:
        groups[key(batch)].append(batch)
    return groups


def _period_start(day: int, every: Every) -> date:
    when = _EPOCH + timedelta(days=day)
    return {"day": when, "week": when - timedelta(days=when.weekday()), "month": when.replace(day=1)}[every]


@np.errstate(all="ignore")
def _scores(parts: Sequence[TargetTotals]) -> Scores:
    def column(name: str) -> Floats:
        return np.array([getattr(part, name) for part in parts], np.float64)

    weights = column("count") / column("count").sum()
    mean, mse = weights @ column("mean"), weights @ column("mse")
    variance = weights @ (column("variance") + np.square(column("mean") - mean))
    varies = np.sqrt(variance) > _ROUNDING * abs(mean)
    return Scores(
        r2=finite_or_none(1 - mse / variance) if varies else None,
        rmse=finite_or_none(np.sqrt(mse)),
        mse=finite_or_none(mse),
        mae=finite_or_none(weights @ column("mae")),
        max_error=finite_or_none(column("max_error").max()),
        mape=finite_or_none(weights @ column("mape")),
    )


def _per_interval(
    by_target: Mapping[str, Sequence[TargetTotals]], amount: Callable[[TargetTotals], float]
) -> dict[str, float | None]:
    counts = {target: sum(part.intervals for part in parts) for target, parts in by_target.items()}
    return {
        target: round(sum(map(amount, parts)) / counts[target], 12) if counts[target] else None
        for target, parts in by_target.items()
    }
