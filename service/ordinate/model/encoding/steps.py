"""How each term is computed from its source column, in one compiled pass over the rows."""

from collections.abc import Sequence
from enum import IntEnum
from math import cos, floor, inf, isnan, log, sqrt, tau
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import Term
from ordinate.arrays import Floats
from ordinate.compiled import helper, kernel

_WAVE_STEPS = 2.0**30
_DAY = 86_400.0
_IF_MISSING, _FIRST, _SECOND, _LOW, _HIGH = range(5)


class Operation(IntEnum):
    """What is done with a value that is not missing. `first`, `second` and `table` are the step's."""

    COPY = 0
    ZERO = 1
    DIVIDE = 2  # by `first`
    WAVE = 3  # of the period `first` and the phase `second`
    LEVEL = 4  # whether `table[code]` is `first`; `second` for an unseen level
    BY_CODE = 5  # `table[code]`; `second` for an unseen level
    BY_VALUE = 6  # `table` is sorted values and then their results; `second` for another value
    CLIP = 7  # within `limits`, as the next two are before they are taken
    LOG = 8  # of the value plus `first`
    SQRT = 9
    HOUR = 10
    WEEKDAY = 11
    MONTH = 12
    DAY_OF_YEAR = 13


class Step(NamedTuple):
    """One term, and how it is computed."""

    term: Term
    operation: Operation
    if_missing: float
    first: float = 0.0
    second: float = 0.0
    table: Floats = np.empty(0)
    limits: tuple[float, float] = (-inf, inf)


def step_arrays(steps: Sequence[Step]) -> tuple[NDArray[np.uint32], Floats, Floats]:
    """The `plan`, `constants` and `tables` that `run_steps` reads."""
    # A category's steps all share one table.
    tables = {id(step.table): step.table for step in steps}
    ends = dict(zip(tables, np.cumsum([len(table) for table in tables.values()]).tolist(), strict=True))
    plan = [(s.operation, s.term.source, ends[id(s.table)] - len(s.table), len(s.table)) for s in steps]
    constants = [(s.if_missing, s.first, s.second, *s.limits) for s in steps]
    return (
        np.array(plan, np.uint32).reshape(-1, 4),
        np.array(constants).reshape(-1, 5),
        np.concatenate([np.empty(0), *tables.values()]),
    )


@helper()
def _wave(time: float, period: float, phase: float) -> float:
    # Rounded, or a tree could split two times that differ only by the error of `cos`.
    return float(np.rint(cos(time % period / period * tau - phase) * _WAVE_STEPS) / _WAVE_STEPS)


@helper()
def _calendar_position(time: float, operation: int) -> float:
    """By Hinnant's `civil_from_days`, whose years start in March. A day of the year ignores 29 February."""
    if operation == Operation.HOUR:
        return time % _DAY / 3600
    days = np.floor(time / _DAY)
    if operation == Operation.WEEKDAY:
        return float((days + 3) % 7 + 1)
    day = floor((days + 719_468) % 146_097)
    year = (day - day // 1460 + day // 36_524 - day // 146_096) // 365
    day -= 365 * year + year // 4 - year // 100
    if operation == Operation.MONTH:
        return float(((5 * day + 2) // 153 + 2) % 12 + 1)
    return float((day + 59) % 365 + 1)


@helper()
def _look_up(value: float, table: Floats, otherwise: float) -> float:
    count = len(table) // 2
    place = np.searchsorted(table[:count], value)
    return float(table[count + place]) if place < count and table[place] == value else otherwise


@kernel("void(f8[:, ::1], u4[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1])")
def run_steps(source: Floats, plan: NDArray[np.uint32], constants: Floats, tables: Floats, X: Floats) -> None:
    """A row of `plan` is an operation, a source column, and the start and length of a table."""
    for row in range(source.shape[0]):
        for term in range(plan.shape[0]):
            operation, value = plan[term, 0], source[row, plan[term, 1]]
            if isnan(value):
                value = constants[term, _IF_MISSING]
            elif operation == Operation.COPY:
                pass
            elif operation == Operation.LEVEL or operation == Operation.BY_CODE:
                value = tables[plan[term, 2] + np.uint32(value)] if 0 <= value < plan[term, 3] else np.nan
                if isnan(value):
                    value = constants[term, _SECOND]
                elif operation == Operation.LEVEL:
                    value = np.float64(value == constants[term, _FIRST])
            elif Operation.CLIP <= operation <= Operation.SQRT:
                value = min(max(value, constants[term, _LOW]), constants[term, _HIGH])
                if operation == Operation.LOG:
                    value = log(value + constants[term, _FIRST])
                elif operation == Operation.SQRT:
                    value = sqrt(value)
            elif operation == Operation.ZERO:
                value = 0.0
            elif operation == Operation.DIVIDE:
                value /= constants[term, _FIRST]
            elif operation == Operation.WAVE:
                value = _wave(value, constants[term, _FIRST], constants[term, _SECOND])
            elif operation >= Operation.HOUR:
                value = _calendar_position(value, operation)
            else:
                table = tables[plan[term, 2] : plan[term, 2] + plan[term, 3]]
                value = _look_up(value, table, constants[term, _SECOND])
            X[row, term] = value
