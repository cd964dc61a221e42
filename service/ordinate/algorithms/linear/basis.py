"""The columns of a linear model's equation: the terms, their powers, their hinges and their products."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ordinate.algorithms.base import InvalidModel, Term
from ordinate.algorithms.stored import stored_array
from ordinate.arrays import Arrays, Floats, Indices
from ordinate.compiled import READ_MATRIX, READ_VECTOR, helper, kernel

HINGE = 0
MOST_FACTORS = 3
_MAX_POWER = 20
_TILE_ROWS = 8

# A `Basis` as kernels take it, and its type in their signatures.
BasisArrays = tuple[Floats, Floats, NDArray[np.uint32], NDArray[np.uint32], Floats, NDArray[np.uint32]]
BASIS_ARRAYS = "Tuple((f8[::1], f8[::1], u4[::1], u4[::1], f8[::1], u4[:, ::1]))"


@dataclass(frozen=True, eq=False)
class Basis:
    """The columns that come from one term each, and then the `products` of several.

    `origin` and `factor` have an entry per term; `term`, `power` and `anchor` have one per column. With
    `u = (x - origin) * factor` and `z = (x - anchor) * factor`, a column is `u * z ** (power - 1)`, or
    `max(z, 0)` if its power is `HINGE`. Centred powers keep digits that raw ones lose. Without an
    intercept the origin is 0. The columns of power 1 come first, and a term's powers rise one by one.

    A row of `products` lists the terms whose `x * factor` are multiplied, padded with the count of terms.
    """

    origin: Floats
    factor: Floats
    term: NDArray[np.uint32]
    power: NDArray[np.uint32]
    anchor: Floats
    products: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.term) + len(self.products)

    def arrays(self) -> Arrays:
        names = ["origin", "factor", "term", "power", "anchor"]
        if len(self.products):
            names.append("products")
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_arrays(cls, arrays: Arrays, term_count: int) -> Self:
        arrays = {"products": np.empty((0, MOST_FACTORS), np.uint32), **arrays}
        term = stored_array(arrays, "term", np.uint32, (None,))
        basis = cls(
            origin=stored_array(arrays, "origin", np.float64, (term_count,)),
            factor=stored_array(arrays, "factor", np.float64, (term_count,)),
            term=term,
            power=stored_array(arrays, "power", np.uint32, term.shape),
            anchor=stored_array(arrays, "anchor", np.float64, term.shape),
            products=stored_array(arrays, "products", np.uint32, (None, MOST_FACTORS)),
        )
        if (term >= term_count).any() or (basis.factor <= 0).any() or not basis._powers_in_order():
            raise InvalidModel("a column of its equation has a wrong term, scale or power")
        if (basis.products > term_count).any() or (basis.products[:, :2] == term_count).any():
            raise InvalidModel("an interaction of its equation has a wrong term")
        return basis

    def _powers_in_order(self) -> bool:
        highest = [0] * len(self.origin)
        for term, power in zip(self.term.tolist(), self.power.tolist(), strict=True):
            if power > _MAX_POWER or power not in (HINGE, highest[term] + 1):
                return False
            highest[term] = max(highest[term], power)
        return bool((self.power[: self.straight_count] == 1).all())

    @cached_property
    def straight_count(self) -> int:
        return int(np.count_nonzero(self.power == 1))

    @property
    def powered_terms(self) -> list[int]:
        """Those that have a square, and perhaps higher powers."""
        return list(self.term[self.power == 2].tolist())

    def power_columns(self, term: int) -> Indices:
        return np.flatnonzero((self.term == term) & (self.power != HINGE))

    @property
    def product_terms(self) -> list[list[int]]:
        return [[term for term in row if term < len(self.origin)] for row in self.products.tolist()]

    @cached_property
    def column_terms(self) -> list[list[int]]:
        """For each column, the terms that it comes from."""
        return [[term] for term in self.term.tolist()] + self.product_terms

    @cached_property
    def as_tuple(self) -> BasisArrays:
        return self.origin, self.factor, self.term, self.power, self.anchor, self.products

    def expand(self, X: Floats) -> Floats:
        """`(rows, columns)`."""
        columns = np.empty((len(self), len(X)))
        self.expand_into(X, columns)
        return columns.T

    def expand_into(self, X: Floats, out: Floats) -> None:
        """Write the columns to `out`, which holds each one as a row."""
        _expand(self.as_tuple, X, out)

    def slopes(self, coefficients: Floats) -> Floats:
        """`(targets, terms)`: the straight part of `(targets, columns)` coefficients, per unit of a term."""
        slopes = np.zeros((len(coefficients), len(self.origin)))
        slopes[:, self.term[: self.straight_count]] = coefficients[:, : self.straight_count]
        return slopes * self.factor

    def predict(self, X: Floats, offset: Floats, coefficients: Floats, slopes: Floats) -> Floats:
        """`offset + expand(X) @ coefficients.T`, in one pass."""
        sums = np.empty((len(X), len(offset)))
        _predict(self.as_tuple, self.straight_count, offset, coefficients, slopes, X, sums)
        return sums

    def names(self, terms: Sequence[Term]) -> list[str]:
        singles = zip(self.term.tolist(), self.power.tolist(), self.anchor.tolist(), strict=True)
        return [_name(terms[term].name, power, anchor) for term, power, anchor in singles] + [
            ":".join(terms[term].name for term in product) for product in self.product_terms
        ]

    def user_order(self, terms: Sequence[Term]) -> list[int]:
        """The columns in the table's order, each term followed by its powers and hinges; products last."""
        places = [(terms[term].source, term) for term in self.term.tolist()]
        return [*sorted(range(len(places)), key=places.__getitem__), *range(len(places), len(self))]

    def unscaled(self, offset: Floats, coefficients: Floats) -> Floats:
        """The same sums `(sums, 1 + columns)`: an intercept, and coefficients of the user's raw values."""
        singles, products = coefficients[:, : len(self.term)], coefficients[:, len(self.term) :].copy()
        raw = singles * self.factor[self.term]
        for term in self.powered_terms:
            columns = self.power_columns(term)
            powers = self._raw_powers(term, self.anchor[columns[-1]], len(columns))
            raw[:, columns] = singles[:, columns] @ powers[:, 1:]
            # One factor at a time: its power may overflow where the coefficient does not.
            for power in range(len(columns)):
                raw[:, columns[power:]] *= self.factor[term]
        for index, terms in enumerate(self.product_terms):
            for factor in self.factor[terms]:
                products[:, index] *= factor
        at_zero = self.expand(np.zeros((1, len(self.origin))))[0, : len(self.term)]
        intercepts = offset + singles @ np.where(self.power == HINGE, 0, at_zero)
        return np.concatenate([intercepts[:, None], raw, products], axis=1)

    def _raw_powers(self, term: int, anchor: float, degree: int) -> Floats:
        """Row `p - 1` is the column of power `p`, as coefficients of the powers of `x * factor`, from 0."""
        factor = self.factor[term]
        raw = np.zeros((degree, degree + 1))
        raw[0, :2] = -self.origin[term] * factor, 1
        for row in range(1, degree):
            raw[row] = np.convolve(raw[row - 1, :-1], [-anchor * factor, 1])
        return raw


def _name(term: str, power: int, anchor: float) -> str:
    if power == HINGE:
        return f"max({term} {'+' if anchor < 0 else '-'} {abs(anchor):.15g}, 0)"
    return term if power == 1 else f"{term}^{power}"


@helper()
def single_value(x: float, origin: float, factor: float, power: int, anchor: float) -> float:
    z = (x - anchor) * factor
    if power == HINGE:
        return max(z, 0.0)
    value = (x - origin) * factor
    for _ in range(1, power):
        value *= z
    return value


@helper(inline=True)
def product_value(X: Floats, row: int, factor: Floats, products: NDArray[np.uint32], index: int) -> float:
    value = 1.0
    for place in range(MOST_FACTORS):
        j = products[index, place]
        if j < len(factor):
            value *= X[row, j] * factor[j]
    return value


@kernel(f"void({BASIS_ARRAYS}, {READ_MATRIX}, f8[:, ::1])")
def _expand(
    basis: BasisArrays,
    X: Floats,
    out: Floats,
) -> None:
    origin, factor, term, power, anchor, products = basis
    # A tile fills one cache line of each column, and reads `X` nearly in order.
    for tile in range(0, len(X), _TILE_ROWS):
        first, end = np.uint64(tile), np.uint64(min(tile + _TILE_ROWS, len(X)))
        for column in range(len(term)):
            j = term[column]
            shape = origin[j], factor[j], power[column], anchor[column]
            if power[column] == 1:
                for row in range(first, end):
                    out[column, row] = (X[row, j] - shape[0]) * shape[1]
            else:
                for row in range(first, end):
                    out[column, row] = single_value(X[row, j], *shape)
        for index in range(len(products)):
            for row in range(first, end):
                out[len(term) + index, row] = product_value(X, row, factor, products, index)


@kernel(f"void({BASIS_ARRAYS}, u8, {READ_VECTOR}, {READ_MATRIX}, {READ_MATRIX}, {READ_MATRIX}, f8[:, ::1])")
def _predict(
    basis: BasisArrays,
    straight_count: int,
    offset: Floats,
    coefficients: Floats,
    slopes: Floats,
    X: Floats,
    sums: Floats,
) -> None:
    origin, factor, term, power, anchor, products = basis
    for row in range(len(X)):
        for target in range(len(offset)):
            total = 0.0
            for j in range(len(origin)):
                total += (X[row, j] - origin[j]) * slopes[target, j]
            for column in range(straight_count, np.uint64(len(term))):
                k = term[column]
                value = single_value(X[row, k], origin[k], factor[k], power[column], anchor[column])
                total += coefficients[target, column] * value
            for index in range(len(products)):
                total += coefficients[target, len(term) + index] * product_value(
                    X, row, factor, products, index
                )
            sums[row, target] = offset[target] + total
