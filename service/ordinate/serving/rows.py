"""JSON rows to the source matrix, with no data frame. What a cell means is left to `CellReader`."""

import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from ordinate.arrays import Floats
from ordinate.errors import InvalidInput
from ordinate.model.features import Feature
from ordinate.tables.columns import find_column
from ordinate.tables.source import ParsedJson
from ordinate.tables.types.one_cell import CellReader, Unsettled

_PLAIN = {float, int, type(None)}
_LISTS = {list}
# Converting holds the GIL, so long tables go in pieces.
_PIECE_CELLS = 50_000
_FEW_CELLS = 200
# Past this many, text is read sooner as a data frame.
_MOST_TEXT_CELLS = 3000

Picker = Callable[[Any], Sequence[Any]]


class RowReader:
    """Requests change nothing in it, so none can change another's answer."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._names = [feature.name for feature in features]
        self._width = len(features)
        self._by_name = _picker(self._names)
        mark = "," if any(feature.column.reading.decimal == "," for feature in features) else "."
        readers = [CellReader(feature.column, mark, None) for feature in features]
        self._numbers = [reader.number for reader in readers]
        self._categories: list[tuple[int, _LevelCodes]] = []
        self._times: list[tuple[int, CellReader]] = []
        self._placeholders: list[tuple[int, tuple[float, ...]]] = []
        for position, (feature, reader) in enumerate(zip(features, readers, strict=True)):
            if feature.type == "category":
                self._categories.append((position, _LevelCodes(feature, reader)))
            elif feature.type == "datetime":
                self._times.append((position, reader))
            elif numbers := feature.column.reading.missing_numbers:
                self._placeholders.append((position, numbers))

    def read(self, table: ParsedJson) -> Floats | None:
        """The source matrix, or None if the table reader must decide."""
        rows = table.rows
        step = _PIECE_CELLS // self._width + 1
        try:
            pick = self._by_name if table.columns is None else self._by_position(table.columns, rows)
            if len(rows) <= step:
                return self._matrix(rows, pick)
            return np.concatenate(
                [self._matrix(rows[at : at + step], pick) for at in range(0, len(rows), step)]
            )
        except (Unsettled, LookupError, TypeError, InvalidInput):
            return None

    def _by_position(self, columns: list[str], rows: list[Any]) -> Picker | None:
        """What takes the features from a row; None if a row is exactly those."""
        if set(map(type, rows)) != _LISTS or set(map(len, rows)) != {len(columns)}:
            raise Unsettled
        if columns == self._names:
            return None
        places = {name: place for place, name in enumerate(columns)}
        picked = [places[name if name in places else find_column(name, columns)] for name in self._names]
        if len(places) < len(columns) or len(set(picked)) < self._width:
            raise Unsettled
        return _picker(picked)

    def _matrix(self, rows: list[Any], pick: Picker | None) -> Floats:
        width = self._width
        cells: list[Any] = reduce(iadd, map(pick, rows) if pick else rows, [])
        if len(rows) * len(self._times) > _MOST_TEXT_CELLS:
            raise Unsettled
        for position, reader in self._times:
            cells[position::width] = map(reader.time, cells[position::width])
        for position, codes in self._categories:
            cells[position::width] = map(codes.__getitem__, cells[position::width])
        try:
            numbers = plain_numbers(cells)
        except TypeError:
            if len(cells) > max(_MOST_TEXT_CELLS, width):
                raise
            readers = self._numbers * len(rows)
            numbers = np.array([read(cell) for read, cell in zip(readers, cells, strict=True)], np.float64)
        source = numbers.reshape(-1, width)
        for position, placeholders in self._placeholders:
            for placeholder in placeholders:
                source[source[:, position] == placeholder, position] = np.nan
        return source


class _LevelCodes(dict[Any, float]):
    """The code of any cell. It holds the levels' own spellings, and works out the others each time."""

    def __init__(self, feature: Feature, reader: CellReader) -> None:
        self._feature, self._reader = feature, reader
        # True equals 1 as a key, but may name another level.
        digits = [int(level) for level in feature.levels if level.isdecimal() and len(level) < 16]
        cells = [None, *feature.levels, *(number for number in digits if number > 1)]
        super().__init__({cell: self.__missing__(cell) for cell in cells})

    def __missing__(self, cell: Any) -> float:
        return self._feature.code(self._reader.level(cell))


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


def _picker(keys: Sequence[str] | Sequence[int]) -> Picker:
    get = itemgetter(*keys)
    return get if len(keys) > 1 else lambda row: (get(row),)
