"""The columns that a model takes, and the source matrix that every input format becomes.

The source matrix is `(rows, features)`, float64, C order: numbers as they are, datetimes as epoch
seconds, categories as codes, and NaN where a value is missing.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import TYPE_CHECKING

import numpy as np

from ordinate.arrays import Floats, Mask
from ordinate.schemas.tables import ColumnType
from ordinate.tables.columns import Column, match_key

if TYPE_CHECKING:
    from ordinate.tables.table import Table

UNSEEN = -1.0
_CACHED_CELLS = 1 << 16


@dataclass(frozen=True)
class Feature:
    """A source column. A category lists its known levels, most frequent first; a code is an index."""

    column: Column
    levels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def type(self) -> ColumnType:
        return self.column.type

    def code(self, level: str | None) -> float:
        """NaN for `None`, and `UNSEEN` for a level that matches neither exactly nor by `match_key`."""
        if level is None:
            return nan
        exact = self._codes.get(level)
        return self._loose_codes.get(match_key(level), UNSEEN) if exact is None else exact

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {level: float(code) for code, level in enumerate(self.levels)}

    @cached_property
    def _loose_codes(self) -> dict[str, float]:
        keys = [match_key(level) for level in self.levels]
        uses = Counter(keys)
        return {key: float(code) for code, key in enumerate(keys) if uses[key] == 1}


def describe_features(table: "Table", names: Sequence[str], rows: Mask | None = None) -> list[Feature]:
    """The named columns as features. Given a mask of `rows`, only the levels in those rows are known."""
    columns = [table.column(name) for name in names]
    return [Feature(c, _levels(table, c.name, rows) if c.type == "category" else ()) for c in columns]


def _levels(table: "Table", name: str, rows: Mask | None) -> tuple[str, ...]:
    codes, levels = table.codes(name)
    if rows is None:
        return tuple(levels)
    counts = np.bincount(codes[rows & (codes >= 0)], minlength=len(levels))
    ranked = sorted(zip((-counts).tolist(), levels, strict=True))
    return tuple(level for count, level in ranked if count)


def source_matrix(table: "Table", features: Sequence[Feature]) -> Floats:
    """The table's rows, with categories in the codes of `features`."""
    columns = [_source_column(table, feature) for feature in features]
    source = np.empty((table.row_count, len(columns)))
    # Filled a block at a time, since whole columns would each stride through all of memory.
    block = max(512, _CACHED_CELLS // max(len(columns), 1))
    for start in range(0, len(source), block):
        for index, column in enumerate(columns):
            source[start : start + block, index] = column[start : start + block]
    return source


def _source_column(table: "Table", feature: Feature) -> Floats:
    if feature.type != "category":
        return table.values(feature.name)
    codes, levels = table.codes(feature.name)
    # A missing cell has the code -1, which picks the last entry.
    recoded: Floats = np.array([*map(feature.code, levels), nan])[codes]
    return recoded
