"""From the source matrix to the terms that an estimator fits: the same in training and in serving."""

from collections.abc import Sequence
from math import cos, isnan, tau
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.arrays import Floats
from ordinate.compiled import helper, kernel
from ordinate.model.encoding.encodings import (
    CategoryEncoding,
    DateEncoding,
    Encoding,
    NumberEncoding,
    Operation,
)
from ordinate.model.features import Feature
from ordinate.model.sampling import spread_rows
from ordinate.schemas.common import Note

_SAMPLE_ROWS = 10_000
_WAVE_STEPS = 2.0**30


class Encoder:
    """Terms are ordered by feature name, so that the order of posted columns cannot change a fit."""

    def __init__(self, features: Sequence[Feature], encodings: Sequence[Encoding]) -> None:
        self.features, self.encodings = list(features), list(encodings)
        by_name = sorted(range(len(features)), key=lambda index: features[index].name)
        steps = [step for index in by_name for step in encodings[index].steps(features[index], index)]
        self.terms = [step.term for step in steps]
        groups = [
            encoding.group_of_each_level(feature) if isinstance(encoding, CategoryEncoding) else ()
            for feature, encoding in zip(features, encodings, strict=True)
        ]
        starts = np.cumsum([0, *map(len, groups)]).tolist()
        plan = [(s.operation, s.term.source, *starts[s.term.source : s.term.source + 2]) for s in steps]
        self._plan = np.array(plan, np.uint32).reshape(-1, 4)
        self._constants = np.array([(s.if_missing, s.first, s.second) for s in steps]).reshape(-1, 3)
        self._groups = np.concatenate([np.empty(0), *filter(len, groups)])

    @classmethod
    def learn(cls, features: Sequence[Feature], source: Floats) -> Self:
        """Learn from at least one row. Only for a column without blanks is the median that of a sample."""
        sample = np.sort(source[spread_rows(len(source), _SAMPLE_ROWS)].T.copy())
        blanks = np.zeros(source.shape[1], np.int64)
        _count_blanks(source, blanks)
        return cls(
            features, [_learn(f, source[:, i], sample[i], blanks.item(i)) for i, f in enumerate(features)]
        )

    @property
    def notes(self) -> list[Note]:
        pairs = zip(self.features, self.encodings, strict=True)
        return [note for feature, encoding in pairs for note in encoding.notes(feature)]

    def encode(self, source: Floats) -> Floats:
        """`(rows, terms)`, finite wherever the source is finite or missing."""
        if source.shape[1] != len(self.features):
            raise ValueError("the source matrix needs one column per feature")
        X = np.empty((len(source), len(self.terms)))
        _encode(source, self._plan, self._constants, self._groups, X)
        return X


def _learn(feature: Feature, values: Floats, sorted_sample: Floats, blanks: int) -> Encoding:
    if feature.type == "category":
        return CategoryEncoding.learn(values)
    median = _middle(np.sort(values)[:-blanks] if blanks else sorted_sample)
    if feature.type == "datetime":
        return DateEncoding.learn(median, blanks, sorted_sample)
    return NumberEncoding(median, blanks)


def _middle(ordered: Floats) -> float:
    count = len(ordered)
    return float(ordered[(count - 1) // 2]) / 2 + float(ordered[count // 2]) / 2 if count else 0.0


@kernel("void(f8[:, ::1], i8[::1])")
def _count_blanks(source: Floats, blanks: NDArray[np.int64]) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            blanks[column] += isnan(source[row, column])


@helper()
def _wave(time: float, period: float, phase: float) -> float:
    # Rounded, or a tree could split two times that differ only by the error of `cos`.
    return float(np.rint(cos(time % period / period * tau - phase) * _WAVE_STEPS) / _WAVE_STEPS)


@kernel("void(f8[:, ::1], u4[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1])")
def _encode(source: Floats, plan: NDArray[np.uint32], constants: Floats, groups: Floats, X: Floats) -> None:
    """A row of `plan` is an operation, a source column, and that column's stretch of `groups`."""
    for row in range(source.shape[0]):
        for term in range(plan.shape[0]):
            operation, value = plan[term, 0], source[row, plan[term, 1]]
            if isnan(value):
                value = constants[term, 0]
            elif operation == Operation.COPY:
                pass
            elif operation == Operation.LEVEL:
                known = 0 <= value < plan[term, 3] - plan[term, 2]
                group = groups[plan[term, 2] + np.uint32(value)] if known else np.nan
                value = constants[term, 2] if isnan(group) else np.float64(group == constants[term, 1])
            elif operation == Operation.ZERO:
                value = 0.0
            elif operation == Operation.DIVIDE:
                value /= constants[term, 1]
            else:
                value = _wave(value, constants[term, 1], constants[term, 2])
            X[row, term] = value
