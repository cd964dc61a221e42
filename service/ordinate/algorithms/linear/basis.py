"""The columns that a linear model weighs: the terms, their powers and their bends."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel, Term
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats
from ordinate.compiled import READ_INDICES, READ_MATRIX, READ_VECTOR, helper, kernel

Indices = NDArray[np.uint32]

BEND = 0
_MAX_POWER = 20
_BASIS = f"{READ_VECTOR}, {READ_VECTOR}, {READ_INDICES}, {READ_INDICES}, {READ_VECTOR}"


@dataclass(frozen=True, eq=False)
class Basis:
    """`origin` and `factor` have an entry per term; `term`, `power` and `anchor` have one per column.

    With `u = (x - origin) * factor` and `z = (x - anchor) * factor`, a column is `u * z ** (power - 1)`,
    or `max(z, 0)` if its power is `BEND`. Centred powers keep digits that raw ones lose. Without an
    intercept the origin is 0. The columns of power 1 come first, and a term's powers rise one by one.
    """

    origin: Floats
    factor: Floats
    term: Indices
    power: Indices
    anchor: Floats

    def __len__(self) -> int:
        return len(self.term)

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int) -> Self:
        term = stored_array(arrays, "term", np.uint32, (None,))
        basis = cls(
            origin=stored_array(arrays, "origin", np.float64, (term_count,)),
            factor=stored_array(arrays, "factor", np.float64, (term_count,)),
            term=term,
            power=stored_array(arrays, "power", np.uint32, term.shape),
            anchor=stored_array(arrays, "anchor", np.float64, term.shape),
        )
        if (term >= term_count).any() or (basis.factor <= 0).any() or not basis._powers_in_order():
            raise InvalidModel("a column of its equation has a wrong term, scale or power")
        return basis

    def _powers_in_order(self) -> bool:
        highest = [0] * len(self.origin)
        for term, power in zip(self.term.tolist(), self.power.tolist(), strict=True):
            if power > _MAX_POWER or power not in (BEND, highest[term] + 1):
                return False
            highest[term] = max(highest[term], power)
        return bool((self.power[: self.straight_count] == 1).all())

    @cached_property
    def straight_count(self) -> int:
        return int(np.count_nonzero(self.power == 1))

    def expand(self, X: Floats) -> Floats:
        """`(rows, columns)`."""
        columns = np.empty((len(self), len(X)))
        self.expand_into(X, columns, 0, 0)
        return columns.T

    def expand_into(self, X: Floats, out: Floats, first_column: int, first_row: int) -> None:
        """Write the columns to `out[first_column:, first_row:]`, which holds each one as a row."""
        _expand(self.origin, self.factor, self.term, self.power, self.anchor, X, out, first_column, first_row)

    def slopes(self, weights: Floats) -> Floats:
        """`(targets, terms)`: the straight part of `(targets, columns)` weights, per unit of each term."""
        slopes = np.zeros((len(weights), len(self.origin)))
        slopes[:, self.term[: self.straight_count]] = weights[:, : self.straight_count]
        return slopes * self.factor

    def weigh(self, X: Floats, offset: Floats, weights: Floats, slopes: Floats) -> Floats:
        """`offset + expand(X) @ weights.T`, in one pass."""
        sums = np.empty((len(X), len(offset)))
        columns = self.origin, self.factor, self.term, self.power, self.anchor
        _weigh(*columns, self.straight_count, offset, weights, slopes, X, sums)
        return sums

    def names(self, terms: Sequence[Term]) -> list[str]:
        columns = zip(self.term.tolist(), self.power.tolist(), self.anchor.tolist(), strict=True)
        return [_name(terms[term].name, power, anchor) for term, power, anchor in columns]

    def user_order(self, terms: Sequence[Term]) -> list[int]:
        """The columns in the order of the posted table, each term followed by its powers and bends."""
        places = [(terms[term].source, term) for term in self.term.tolist()]
        return sorted(range(len(self)), key=places.__getitem__)

    def unscaled(self, offset: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The same sums, as intercepts `(sums,)` and coefficients `(sums, columns)` of raw powers."""
        coefficients = weights * self.factor[self.term]
        for term in np.unique(self.term[self.power > 1]):
            columns = np.flatnonzero((self.term == term) & (self.power != BEND))
            raw = self._raw_powers(term, self.anchor[columns[-1]], len(columns))
            coefficients[:, columns] = weights[:, columns] @ raw[:, 1:]
            # One factor at a time: its power may overflow where the coefficient does not.
            for power in range(len(columns)):
                coefficients[:, columns[power:]] *= self.factor[term]
        at_zero = self.expand(np.zeros((1, len(self.origin))))[0]
        return offset + weights @ np.where(self.power == BEND, 0, at_zero), coefficients

    def _raw_powers(self, term: int, anchor: float, degree: int) -> Floats:
        """Row `p - 1` is the column of power `p`, as coefficients of the powers of `x * factor`, from 0."""
        factor = self.factor[term]
        raw = np.zeros((degree, degree + 1))
        raw[0, :2] = -self.origin[term] * factor, 1
        for row in range(1, degree):
            raw[row] = np.convolve(raw[row - 1, :-1], [-anchor * factor, 1])
        return raw


def _name(term: str, power: int, anchor: float) -> str:
    if power == BEND:
        return f"max({term} {'+' if anchor < 0 else '-'} {abs(anchor):.15g}, 0)"
    return term if power == 1 else f"{term}^{power}"


@helper()
def _column(x: float, origin: float, factor: float, power: int, anchor: float) -> float:
    z = (x - anchor) * factor
    if power == BEND:
        return max(z, 0.0)
    value = (x - origin) * factor
    for _ in range(1, power):
        value *= z
    return value


@kernel(f"void({_BASIS}, {READ_MATRIX}, f8[:, ::1], u8, u8)")
def _expand(
    origin: Floats,
    factor: Floats,
    term: Indices,
    power: Indices,
    anchor: Floats,
    X: Floats,
    out: Floats,
    first_column: int,
    first_row: int,
) -> None:
    # Tiles of rows keep the transposition in cache.
    for tile in range(0, len(X), 128):
        for column in range(len(term)):
            j, place = term[column], first_column + np.uint64(column)
            shape = origin[j], factor[j], power[column], anchor[column]
            for row in range(np.uint64(tile), np.uint64(min(tile + 128, len(X)))):
                out[place, first_row + row] = _column(X[row, j], *shape)


@kernel(f"void({_BASIS}, u8, {READ_VECTOR}, {READ_MATRIX}, {READ_MATRIX}, {READ_MATRIX}, f8[:, ::1])")
def _weigh(
    origin: Floats,
    factor: Floats,
    term: Indices,
    power: Indices,
    anchor: Floats,
    straight_count: int,
    offset: Floats,
    weights: Floats,
    slopes: Floats,
    X: Floats,
    sums: Floats,
) -> None:
    for row in range(len(X)):
        for target in range(len(offset)):
            total = 0.0
            for j in range(len(origin)):
                total += (X[row, j] - origin[j]) * slopes[target, j]
            for column in range(straight_count, np.uint64(len(term))):
                k = term[column]
                value = _column(X[row, k], origin[k], factor[k], power[column], anchor[column])
                total += weights[target, column] * value
            sums[row, target] = offset[target] + total
