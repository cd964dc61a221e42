"""What the first records of a file or sheet look like: rows, names or units."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

from ordinate.tables.types.blanks import is_missing
from ordinate.tables.types.numbers import is_unit, possible_marks
from ordinate.tables.types.times import looks_like_time

HEAD_RECORDS = 100
_JUDGED_COLUMNS = 40
_LAST_COLUMNS = 8
_YEARS = range(1800, 2200)
_JUDGED_ROWS = 8
_RULE = re.compile(r"[-=+:| ]*(--|==)[-=+:| ]*")
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|(in|en) .+|units?|unités?|-|[^\W\d_]{1,5}[23]?/[^\W\d_]{1,5}\^?[23]?|.*[°²³^].*"
    r"|.* [a-z]{1,2}-[123]|deg(rees?)? ?[cfk]?|(?-i:[CFKVAN])|[kc]?m[23]|m[va]|m?bar|psi|rpm|db|pp[bt]"
    r"|[km][€$nj]|percent|pct|count"
    r"|(year|yr|month|day|hour|minute|second|sec|an|année|mois|jour|heure|dollar|euro|pound|gram|tonne|mile)s?"
    r"|(met|lit)(er|re)s?|inch(es)?|feet|celsius|kelvin|people|persons|thousands|millions",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W\d_]{3}")

Record = Sequence[str]


@lru_cache(maxsize=4096)
def is_value(cell: str) -> bool:
    """Whether a short, stripped cell looks like a number or a time, as a name seldom does."""
    return not _WORD.search(cell) if possible_marks(cell) else looks_like_time(cell)


def commonest_width(records: Sequence[Record]) -> int:
    """The usual number of fields; of two that are as usual, the later."""
    return Counter(map(len, reversed(records))).most_common(1)[0][0] if records else 0


class Outline:
    """The first records, and what the later of them show of the columns."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.used = [at for at, record in enumerate(records) if any(map(str.strip, record))]
        later = [records[at] for at in self.used[len(self.used) // 2 :]]
        self.width = commonest_width([records[at] for at in self.used[1:]] or later)
        self._later = ([record for record in later if len(record) == self.width] or later)[-_JUDGED_ROWS:]
        fills = sorted(len(filled_cells(record)) for record in self._later)
        self.fill = fills[len(fills) // 2] if fills else 0

    @cached_property
    def valued(self) -> list[int]:
        """The columns that hold numbers or times."""
        every = range(self.width)
        judged = [*every[:_JUDGED_COLUMNS], *every[_JUDGED_COLUMNS:][-_LAST_COLUMNS:]]
        return [at for at in judged if self._holds_values(self.below(at))]

    def below(self, at: int) -> list[str]:
        return [
            cell for record in self._later if at < len(record) and not is_missing(cell := record[at].strip())
        ]

    @staticmethod
    def _holds_values(cells: list[str]) -> bool:
        return bool(cells) and 2 * sum(is_value(cell[:64]) for cell in cells) >= len(cells)

    def split(self, at: int) -> tuple[list[str], list[str]]:
        """A record's cells in the valued columns: the values, and the words."""
        record = self.records[at]
        values, words = list[str](), list[str]()
        for column in self.valued:
            if column < len(record) and not is_missing(cell := record[column].strip()[:64]):
                # Above a column of numbers, a month is a name.
                alike = bool(possible_marks(cell)) or not all(map(possible_marks, self.below(column)))
                (values if alike and is_value(cell) else words).append(cell)
        return values, words

    def is_full(self, at: int) -> bool:
        """Whether a record has about as many cells as a row, which a title has not."""
        record = self.records[at]
        filled = len(filled_cells(record))
        wide = len(record) >= self.width - 1 and (filled > 1 or self.width == 1 or self.fill <= 2)
        return wide and 2 * filled >= self.fill

    def is_row(self, at: int) -> bool:
        values, words = self.split(at)
        return len(values) > len(words) and self.is_full(at)

    def is_wordy(self, at: int) -> bool:
        return self.is_full(at) and bool(self.split(at)[1])

    def merit(self, at: int) -> int:
        """How many columns a record would name. The first may go unnamed, as row names do."""
        record = self.records[at]
        return min(self.width, len(set(filled_cells(record))) + (not record[0].strip()))

    def is_units(self, at: int) -> bool:
        """Whether a record is a row of units, or a rule, such as stands under a header."""
        cells = filled_cells(self.records[at])
        if all(_RULE.fullmatch(cell) for cell in cells):
            return any("---" in cell or "===" in cell for cell in cells)
        values, words = self.split(at)
        units = [cell for cell in cells if is_unit(cell) or _UNIT.fullmatch(cell[:64])]
        # A grade of C or a level `day` is no unit: the columns of numbers must have one.
        return not values and 2 * len(units) > len(cells) and any(word in units for word in words)

    def has_years(self, at: int) -> bool:
        """Whether a record's values are years, above columns that hold none."""
        below = [cell for later in self.used[-_JUDGED_ROWS:] if later > at for cell in self.split(later)[0]]
        return bool(below) and all(map(_is_year, self.split(at)[0])) and not any(map(_is_year, below))


def _is_year(cell: str) -> bool:
    return cell.isdecimal() and int(cell[:9]) in _YEARS


def filled_cells(record: Record) -> list[str]:
    return [cell for cell in map(str.strip, record) if cell]
