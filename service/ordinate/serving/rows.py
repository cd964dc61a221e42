"""Rows to the source matrix, with no data frame. What a cell means is left to `CellReader`."""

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
from ordinate.tables.types.number_forms import OTHER_MARK, possible_marks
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
    """It keeps nothing of a request, so none can change another's answer."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features, self.names = features, [feature.name for feature in features]
        self._width = len(features)
        self._by_name = _picker(self.names)
        self._has_commas = any(feature.column.reading.decimal == "," for feature in features)
        self._readers_by_separator: dict[str | None, list[CellReader]] = {}
        readers = self._readers(None)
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
        self._shares = [
            at for at, feature in enumerate(features) if feature.column.reading.holds_percent_shares
        ]
        self.category_positions = [position for position, _ in self._categories]
        # Whether numbers as they are sent are the source matrix.
        self.takes_numbers = not (self._categories or self._times or self._placeholders or self._shares)

    def read(self, table: ParsedJson, separator: str | None = None) -> Floats | None:
        """The source matrix, or None if the table reader must decide. Rows from CSV have a `separator`."""
        rows = table.rows
        step = _PIECE_CELLS // self._width + 1
        try:
            pick = self._by_name if table.columns is None else self._by_position(table.columns, rows)
            if separator and self._shows_other_mark(rows, separator):
                return None
            if len(rows) <= step:
                return self._matrix(rows, pick, separator)
            return np.concatenate(
                [self._matrix(rows[at : at + step], pick, separator) for at in range(0, len(rows), step)]
            )
        except (Unsettled, LookupError, TypeError, InvalidInput):
            return None

    def _by_position(self, columns: list[str], rows: list[Any]) -> Picker | None:
        """What takes the features from a row; None if a row is exactly those."""
        if set(map(type, rows)) != _LISTS or set(map(len, rows)) != {len(columns)}:
            raise Unsettled
        if columns == self.names:
            return None
        places = {name: place for place, name in enumerate(columns)}
        picked = [places[name if name in places else find_column(name, columns)] for name in self.names]
        if len(places) < len(columns) or len(set(picked)) < self._width:
            raise Unsettled
        return _picker(picked)

    def _matrix(self, rows: list[Any], pick: Picker | None, separator: str | None) -> Floats:
        width = self._width
        cells: list[Any] = reduce(iadd, map(pick, rows) if pick else rows, [])
        if not self.takes_numbers:
            self._replace_times_and_levels(cells)
        try:
            numbers = plain_numbers(cells)
        except TypeError:
            if len(cells) > max(_MOST_TEXT_CELLS, width):
                raise
            readers = self._readers(separator) * len(rows)
            numbers = np.fromiter(map(CellReader.number, readers, cells), np.float64, len(cells))
        source = numbers.reshape(-1, width)
        if self._placeholders or self._shares:
            self._check_numbers(source)
        return source

    def _replace_times_and_levels(self, cells: list[Any]) -> None:
        width = self._width
        if len(cells) * len(self._times) > _MOST_TEXT_CELLS * width:
            raise Unsettled
        for position, reader in self._times:
            cells[position::width] = map(reader.time, cells[position::width])
        for position, codes in self._categories:
            cells[position::width] = map(codes.__getitem__, cells[position::width])

    def _check_numbers(self, source: Floats) -> None:
        """Placeholders become blanks. A share above 1 may be a percentage, which is not ours to decide."""
        for position, placeholders in self._placeholders:
            for placeholder in placeholders:
                source[source[:, position] == placeholder, position] = np.nan
        for position in self._shares:
            if any(abs(value) > 1 for value in source[:, position].tolist()):
                raise Unsettled

    def _mark(self, separator: str | None) -> str:
        return "," if self._has_commas and separator != "," else "."

    def _readers(self, separator: str | None) -> list[CellReader]:
        if separator not in self._readers_by_separator:
            mark = self._mark(separator)
            self._readers_by_separator[separator] = [
                CellReader(f.column, mark, separator) for f in self.features
            ]
        return self._readers_by_separator[separator]

    def _shows_other_mark(self, rows: list[list[str]], separator: str) -> bool:
        """In a file, even a column that the model ignores may settle what 1.250 means."""
        other = OTHER_MARK[self._mark(separator)]
        return any(other in cell and possible_marks(cell.strip()) == (other,) for row in rows for cell in row)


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
