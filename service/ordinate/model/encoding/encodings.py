"""What is learned about one feature, and the terms that come of it. These classes are stored as JSON."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import inf, log, sqrt
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ordinate.algorithms.base import Term
from ordinate.formatting import counted, figure, quote
from ordinate.model.encoding.calendar_cycles import DAY, Cycle, Wave
from ordinate.model.encoding.steps import Operation, Step
from ordinate.model.features import Feature
from ordinate.schemas.common import Note
from ordinate.schemas.training import Transform

MAX_LEVELS = 100
# Only models of format 1 pool their rare levels.
BLANK, POOLED = -1, -2
GROUP_NAMES = {BLANK: "(blank)", POOLED: "(other)"}
# By cycle: the name, the operation and the middle value of each position in it.
_POSITIONS: dict[Cycle, list[tuple[str, Operation, float]]] = {
    "day": [("hour", Operation.HOUR, 12)],
    "week": [("weekday", Operation.WEEKDAY, 3)],
    "year": [("month", Operation.MONTH, 6), ("day of year", Operation.DAY_OF_YEAR, 166)],
}


class _Encoding(ABC):
    @abstractmethod
    def fits(self, feature: Feature) -> bool:
        """Whether this, as read from a file, can encode the feature."""

    @abstractmethod
    def steps(self, feature: Feature, source: int) -> Iterator[Step]: ...

    @abstractmethod
    def notes(self, feature: Feature) -> Iterator[Note]: ...


@dataclass(frozen=True)
class NumberEncoding(_Encoding):
    """A number, held within `limits` and then transformed. A blank takes the median.

    A log is of the value plus `shift`. A `strict` transform is the user's, and refuses a value for which
    it is not defined.
    """

    median: float
    blanks: int
    transform: Transform = "none"
    strict: bool = False
    shift: float = 0.0
    limits: tuple[float, float] | None = None
    type: Literal["number"] = "number"

    def fits(self, feature: Feature) -> bool:
        lowest = min(self.median, *self.limits) if self.limits else self.median
        defined = {"none": True, "log": lowest + self.shift > 0, "sqrt": lowest >= 0}[self.transform]
        return feature.type == "number" and defined

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        def term(name: str) -> Term:
            return Term(name, "number", source, feature.name)

        name, limits = feature.name, self.limits or (-inf, inf)
        if self.transform == "log":
            name = f"log({name} + {self.shift:.15g})" if self.shift else f"log({name})"
            yield Step(term(name), Operation.LOG, log(self.median + self.shift), self.shift, limits=limits)
        elif self.transform == "sqrt":
            yield Step(term(f"sqrt({name})"), Operation.SQRT, sqrt(self.median), limits=limits)
        else:
            operation = Operation.CLIP if self.limits else Operation.COPY
            yield Step(term(name), operation, self.median, limits=limits)
        if self.blanks:
            yield _marker(feature, source)

    def notes(self, feature: Feature) -> Iterator[Note]:
        if self.blanks:
            yield _filled(feature, self.blanks, f"the median, {figure(self.median, digits=6)}")


@dataclass(frozen=True)
class DateEncoding(_Encoding):
    """A time as days since 1970 and calendar waves. A blank is the median time, at an average season.

    `positions` adds the hour, weekday, month and day of the year, for each cycle that has a wave.
    """

    median: float
    blanks: int
    waves: tuple[Wave, ...]
    positions: bool = False
    type: Literal["datetime"] = "datetime"

    def fits(self, feature: Feature) -> bool:
        return feature.type == "datetime"

    @property
    def _cycles(self) -> list[Cycle]:
        return list(dict.fromkeys(wave.cycle for wave in self.waves))

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        name = feature.name
        yield Step(Term(f"{name} (days)", "elapsed", source, name), Operation.DIVIDE, self.median / DAY, DAY)
        for wave in self.waves:
            term = Term(f"{name} ({wave.label})", "cycle", source, name)
            yield Step(term, Operation.WAVE, wave.mean, wave.period, wave.phase)
        for cycle in self._cycles if self.positions else ():
            for label, operation, middle in _POSITIONS[cycle]:
                yield Step(Term(f"{name} ({label})", "cycle", source, name), operation, middle)
        if self.blanks:
            yield _marker(feature, source)

    def notes(self, feature: Feature) -> Iterator[Note]:
        message = f"{quote(feature.name)} is used as elapsed time"
        if self._cycles:
            message += f", and as its place in each cycle that the rows cover: {', '.join(self._cycles)}."
        else:
            message += "; the rows cover no daily, weekly or yearly cycle well enough to learn it."
        yield Note(code="date_expanded", column=feature.name, message=message)
        if self.blanks:
            yield _filled(feature, self.blanks, f"the median, {iso_time(self.median)}")


@dataclass(frozen=True)
class CategoryEncoding(_Encoding):
    """One term per group, the reference first. A group is a level's code, `BLANK` or `POOLED`.

    `counts` are the groups' rows, and `weights` their total weights if the rows had any.
    """

    groups: tuple[int, ...]
    counts: tuple[Annotated[int, Field(gt=0)], ...]
    weights: tuple[Annotated[float, Field(gt=0)], ...] = ()
    type: Literal["category"] = "category"

    def fits(self, feature: Feature) -> bool:
        sizes = self.weights or self.counts
        distinct = 0 < len(set(self.groups)) == len(self.groups) == len(self.counts) == len(sizes)
        known = all(POOLED <= group < len(feature.levels) for group in self.groups)
        return feature.type == "category" and distinct and known

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        # A level that these rows did not have is NaN, and so counts as unseen.
        group_by_code = np.full(len(feature.levels), POOLED if POOLED in self.groups else np.nan, np.float64)
        own = [group for group in self.groups if group >= 0]
        group_by_code[own] = own
        sizes = self.weights or self.counts
        total, has_blanks = sum(sizes), BLANK in self.groups
        for group, size in zip(self.groups, sizes, strict=True):
            level = GROUP_NAMES.get(group) or feature.levels[group]
            term = Term(f"{feature.name}={level}", "level", source, feature.name, level)
            if_missing = float(group == BLANK) if has_blanks else size / total
            yield Step(term, Operation.LEVEL, if_missing, group, size / total, group_by_code)

    def notes(self, feature: Feature) -> Iterator[Note]:
        if BLANK in self.groups:
            rows = counted(self.counts[self.groups.index(BLANK)], "row")
            message = f"{quote(feature.name)} is blank in {rows}; a blank counts as the level '(blank)'."
            yield Note(code="blanks_filled", column=feature.name, message=message)


@dataclass(frozen=True)
class OrderEncoding(_Encoding):
    """A graded category as one number: its level's place in `order`, from 0. An unknown level is average."""

    order: tuple[int, ...]
    average: float
    blanks: int
    type: Literal["order"] = "order"

    def fits(self, feature: Feature) -> bool:
        return feature.type == "category" and all(0 <= code < len(feature.levels) for code in self.order)

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        places = np.full(len(feature.levels), np.nan)
        places[list(self.order)] = range(len(self.order))
        term = Term(feature.name, "number", source, feature.name)
        yield Step(term, Operation.BY_CODE, self.average, second=self.average, table=places)
        if self.blanks:
            yield _marker(feature, source)

    def notes(self, feature: Feature) -> Iterator[Note]:
        if self.blanks:
            yield _filled(feature, self.blanks, f"the average place in its order, {figure(self.average)}")


@dataclass(frozen=True)
class MeanEncoding(_Encoding):
    """A target's mean for each of `values`, which are rising: codes of a category, or numbers used as codes.

    Another value gets the `overall` mean. `target` numbers the target from 1, where there are several.
    """

    values: tuple[float, ...]
    means: tuple[float, ...]
    if_blank: float
    overall: float
    target: int | None = None
    type: Literal["mean"] = "mean"

    def fits(self, feature: Feature) -> bool:
        rising = all(a < b for a, b in pairwise(self.values))
        known = feature.type == "number" or all(0 <= code < len(feature.levels) for code in self.values)
        return rising and known and 0 < len(self.values) == len(self.means)

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        label = "target mean" if self.target is None else f"mean of target {self.target}"
        term = Term(f"{feature.name} ({label})", "mean", source, feature.name)
        if feature.type == "category":
            operation, table = Operation.BY_CODE, np.full(len(feature.levels), np.nan)
            table[np.array(self.values, np.intp)] = self.means
        else:
            operation, table = Operation.BY_VALUE, np.array(self.values + self.means)
        yield Step(term, operation, self.if_blank, second=self.overall, table=table)

    def notes(self, feature: Feature) -> Iterator[Note]:
        if feature.type == "number" or len(self.values) > MAX_LEVELS:
            message = (
                f"Each of the {len(self.values):,} values of {quote(feature.name)} is taken as a level and "
                "stands for the target's mean in its rows, or nearer the overall mean if they are few."
            )
            yield Note(code="target_mean", column=feature.name, message=message)


Encoding = Annotated[
    NumberEncoding | DateEncoding | CategoryEncoding | OrderEncoding | MeanEncoding,
    Field(discriminator="type"),
]


def iso_time(seconds: float) -> str:
    """Epoch seconds in ISO 8601, held within the years 1 to 9999; midnight is a date alone."""
    epoch = datetime(1970, 1, 1)
    first, last = ((limit - epoch) // timedelta(seconds=1) for limit in (datetime.min, datetime.max))
    moment = epoch + timedelta(seconds=min(max(round(seconds), first), last))
    return moment.isoformat().removesuffix("T00:00:00")


def _marker(feature: Feature, source: int) -> Step:
    return Step(Term(f"{feature.name} (missing)", "missing", source, feature.name), Operation.ZERO, 1.0)


def _filled(feature: Feature, blanks: int, fill: str) -> Note:
    message = (
        f"{quote(feature.name)} is blank in {counted(blanks, 'row')}; a blank takes {fill}, and is marked."
    )
    return Note(code="blanks_filled", column=feature.name, message=message)
