"""Plain JSON rows to the source matrix, with no data frame.

This reads only cells whose meaning is certain: numbers, nulls and levels it has seen. Anything else,
every error included, is left to the table reader.
"""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from ordinate import tables
from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.model.features import Feature
from ordinate.tables.columns import find_column
from ordinate.tables.source import ParsedJson

_PLAIN = {float, int, type(None)}
_LISTS = {list}
# Converting holds the GIL, so long tables go in pieces.
_PIECE_CELLS = 50_000
_FEW_CELLS = 200
_REMEMBERED_CELLS = 1000
_REMEMBERED_LENGTH = 100

Picker = Callable[[Any], Sequence[Any]]


class RowReader:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._names = [feature.name for feature in features]
        self._width = len(features)
        self._by_name = _picker(self._names)
        self._codes: dict[int, dict[Any, float]] = {
            position: {level: code for code, level in enumerate(feature.levels)}
            for position, feature in enumerate(features)
            if feature.type == "category"
        }
        self._room = _REMEMBERED_CELLS
        self._times = [
            (at, feature.column) for at, feature in enumerate(features) if feature.type == "datetime"
        ]
        if self._times:
            # Loads the table reader now, and not on the event loop.
            tables.read_times([], self._times[0][1])
        self._sentinels = [
            (position, numbers)
            for position, feature in enumerate(features)
            if feature.type == "number" and (numbers := feature.column.reading.missing_numbers)
        ]

    def read(self, table: ParsedJson) -> Floats | None:
        """The source matrix, or None if the table is not plain."""
        rows = table.rows
        step = _PIECE_CELLS // self._width + 1
        try:
            pick = self._picker_for(table)
            if len(rows) <= step:
                return self._matrix(rows, pick)
            return np.concatenate(
                [self._matrix(rows[at : at + step], pick) for at in range(0, len(rows), step)]
            )
        except (LookupError, TypeError, InvalidInput):
            return None

    def remember(self, table: ParsedJson, source: Floats) -> None:
        """Learn how the table reader took some category cells, such as 7 for "7", to be quick next time."""
        try:
            pick = self._picker_for(table) or list
            for row, values in zip(table.rows[:_REMEMBERED_CELLS], source, strict=False):
                cells = pick(row)
                for position, codes in self._codes.items():
                    key = _key(cells[position])
                    if self._room > 0 and key not in codes and len(str(key)) < _REMEMBERED_LENGTH:
                        codes[key] = float(values[position])
                        self._room -= 1
        except (LookupError, TypeError, InvalidInput):
            return

    def _picker_for(self, table: ParsedJson) -> Picker | None:
        """What takes the features from a row; None if a row is exactly those."""
        columns, rows = table.columns, table.rows
        if columns is None:
            return self._by_name
        if set(map(type, rows)) != _LISTS or set(map(len, rows)) != {len(columns)}:
            raise TypeError
        if columns == self._names:
            return None
        places = {name: place for place, name in enumerate(columns)}
        picked = [places[name if name in places else find_column(name, columns)] for name in self._names]
        if len(places) < len(columns) or len(set(picked)) < self._width:
            raise LookupError
        return _picker(picked)

    def _matrix(self, rows: list[Any], pick: Picker | None) -> Floats:
        width = self._width
        cells: list[Any] = reduce(iadd, map(pick, rows) if pick else rows, [])
        for position, codes in self._codes.items():
            cells[position::width] = [codes[c if type(c) is str else _key(c)] for c in cells[position::width]]
        for position, column in self._times:
            cells[position::width] = tables.read_times(cells[position::width], column).tolist()
        source = plain_numbers(cells).reshape(-1, width)
        for position, numbers in self._sentinels:
            source[np.isin(source[:, position], numbers), position] = np.nan
        return source


def plain_numbers(cells: list[Any]) -> Floats:
    """Null becomes NaN. Raises TypeError for any other cell that is not a number."""
    if len(cells) > _FEW_CELLS:
        with suppress(struct.error):
            # `struct` checks and converts at once, but takes false and true for 0 and 1.
            numbers = np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells)).copy()
            places = np.flatnonzero((numbers == 0) | (numbers == 1))
            suspects = map(cells.__getitem__, places.tolist()) if len(places) < len(cells) / 4 else cells
            if _PLAIN.issuperset(map(type, suspects)):
                return numbers
    if not _PLAIN.issuperset(map(type, cells)):
        raise TypeError
    return np.fromiter(cells, np.float64, len(cells))


def _key(cell: Any) -> Any:
    # True equals 1, but may name another level.
    return cell if type(cell) is str else (type(cell), cell)


def _picker(keys: Sequence[str] | Sequence[int]) -> Picker:
    get = itemgetter(*keys)
    return get if len(keys) > 1 else lambda row: (get(row),)
