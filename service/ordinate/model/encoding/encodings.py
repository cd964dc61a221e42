"""What is learned about one feature, and the terms that come of it. These classes are stored as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from ordinate.algorithms.base import InvalidModel, Term
from ordinate.arrays import Floats
from ordinate.formatting import counted, figure, quote
from ordinate.model.encoding.calendar_cycles import DAY, Wave, find_waves
from ordinate.model.features import Feature
from ordinate.schemas.common import Note

MAX_LEVELS = 100
BLANK, POOLED = -1, -2
_GROUP_NAMES = {BLANK: "(blank)", POOLED: "(other)"}


class Operation(IntEnum):
    """How a term is computed from a value that is not missing."""

    COPY = 0
    ZERO = 1
    DIVIDE = 2
    WAVE = 3
    LEVEL = 4


class Step(NamedTuple):
    """One term. `first` and `second` are a divisor; a period and a phase; or a level's group and share."""

    term: Term
    operation: Operation
    if_missing: float
    first: float = 0.0
    second: float = 0.0


@dataclass(frozen=True)
class NumberEncoding:
    """A number as it is. A blank takes the median, and is marked if training had any."""

    median: float
    blanks: int
    type: Literal["number"] = "number"

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        yield Step(Term(feature.name, "number", source, feature.name), Operation.COPY, self.median)
        if self.blanks:
            yield _marker(feature, source)

    def notes(self, feature: Feature) -> Iterator[Note]:
        if self.blanks:
            yield _filled(feature, self.blanks, figure(self.median, digits=6))


@dataclass(frozen=True)
class DateEncoding:
    """A time as days since 1970 and calendar waves. A blank is the median time, at an average season."""

    median: float
    blanks: int
    waves: tuple[Wave, ...]
    type: Literal["datetime"] = "datetime"

    @classmethod
    def learn(cls, median: float, blanks: int, sample: Floats) -> Self:
        return cls(median, blanks, find_waves(sample[~np.isnan(sample)]))

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        name = feature.name
        yield Step(Term(f"{name} (days)", "elapsed", source, name), Operation.DIVIDE, self.median / DAY, DAY)
        for wave in self.waves:
            term = Term(f"{name} ({wave.label})", "cycle", source, name)
            yield Step(term, Operation.WAVE, wave.mean, wave.period, wave.phase)
        if self.blanks:
            yield _marker(feature, source)

    def notes(self, feature: Feature) -> Iterator[Note]:
        cycles = ", ".join(dict.fromkeys(wave.cycle for wave in self.waves))
        seasons = f", and as its place in each cycle that the rows cover: {cycles}"
        rest = (
            seasons if cycles else "; the rows cover no daily, weekly or yearly cycle well enough to learn it"
        )
        message = f"{quote(feature.name)} is used as elapsed time{rest}."
        yield Note(code="date_expanded", column=feature.name, message=message)
        if self.blanks:
            yield _filled(feature, self.blanks, iso_time(self.median))


@dataclass(frozen=True)
class CategoryEncoding:
    """One term per group, the largest first. A group is a level's code, `BLANK` or `POOLED`."""

    groups: tuple[int, ...]
    counts: tuple[Annotated[int, Field(gt=0)], ...]
    type: Literal["category"] = "category"

    @classmethod
    def learn(cls, codes: Floats) -> Self:
        known = codes[codes >= 0].astype(np.intp)
        counts = np.bincount(known)
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        if len(kept) > MAX_LEVELS:
            kept = kept[: min(MAX_LEVELS - 1, np.count_nonzero(counts > 1))]
        sizes = dict(zip(kept.tolist(), counts[kept].tolist(), strict=True))
        sizes |= {POOLED: len(known) - sum(sizes.values()), BLANK: len(codes) - len(known)}
        groups = sorted(filter(sizes.get, sizes), key=lambda group: -sizes[group])
        return cls(tuple(groups), tuple(sizes[group] for group in groups))

    def check(self, feature: Feature) -> None:
        distinct = 0 < len(set(self.groups)) == len(self.groups) == len(self.counts)
        if not distinct or not all(POOLED <= group < len(feature.levels) for group in self.groups):
            raise InvalidModel(f"the levels of {quote(feature.name)} do not match their encoding")

    def group_of_each_level(self, feature: Feature) -> Floats:
        """By code; NaN for a level that these rows did not have, which counts as unseen."""
        groups = np.full(len(feature.levels), POOLED if POOLED in self.groups else np.nan, np.float64)
        own = [group for group in self.groups if group >= 0]
        groups[own] = own
        return groups

    def steps(self, feature: Feature, source: int) -> Iterator[Step]:
        total, has_blanks = sum(self.counts), BLANK in self.groups
        for group, count in zip(self.groups, self.counts, strict=True):
            level = _GROUP_NAMES.get(group) or feature.levels[group]
            term = Term(f"{feature.name}={level}", "level", source, feature.name, level)
            share = count / total
            yield Step(term, Operation.LEVEL, float(group == BLANK) if has_blanks else share, group, share)

    def notes(self, feature: Feature) -> Iterator[Note]:
        name, sizes = feature.name, dict(zip(self.groups, self.counts, strict=True))
        if BLANK in sizes:
            message = (
                f"{quote(name)} is blank in {counted(sizes[BLANK], 'row')}; "
                "a blank counts as the level '(blank)'."
            )
            yield Note(code="blanks_filled", column=name, message=message)
        if POOLED in sizes:
            kept = sum(group >= 0 for group in self.groups)
            message = (
                f"{quote(name)} has over {MAX_LEVELS} levels: the {kept} most frequent are kept, "
                f"and the rest ({counted(sizes[POOLED], 'row')}) are pooled as '(other)'."
            )
            yield Note(code="levels_pooled", column=name, message=message)


Encoding = Annotated[NumberEncoding | DateEncoding | CategoryEncoding, Field(discriminator="type")]


def iso_time(seconds: float) -> str:
    """Epoch seconds in ISO 8601, held within the years 1 to 9999; midnight is a date alone."""
    epoch = datetime(1970, 1, 1)
    first, last = ((limit - epoch) // timedelta(seconds=1) for limit in (datetime.min, datetime.max))
    moment = epoch + timedelta(seconds=min(max(round(seconds), first), last))
    return moment.isoformat().removesuffix("T00:00:00")


def _marker(feature: Feature, source: int) -> Step:
    return Step(Term(f"{feature.name} (missing)", "missing", source, feature.name), Operation.ZERO, 1.0)


def _filled(feature: Feature, blanks: int, median: str) -> Note:
    fill = f"a blank takes the median, {median}, and is marked"
    message = f"{quote(feature.name)} is blank in {counted(blanks, 'row')}; {fill}."
    return Note(code="blanks_filled", column=feature.name, message=message)
