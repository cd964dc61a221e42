"""Header lines that are not plain words: units, rules, and numbers that name columns."""

import re
from itertools import pairwise

from ordinate.tables.layout.typed_rows import FIRST_YEAR, LAST_YEAR, Block, Record
from ordinate.tables.types.number_forms import is_unit

_DASHES = re.compile(r"[-–—_=+:| ]+")  # noqa: RUF001
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|(in|en) .+|units?|unités?|-|[^\W\d_]{1,5}[23]?/[^\W\d_]{1,5}\^?[23]?|.*[°²³^].*"
    r"|.* [a-z]{1,2}-[123]|deg(rees?)? ?[cfk]?|(?-i:[CFKVAN])|[kc]?m[23]|m[va]|m?bar|psi|rpm|db|pp[bt]"
    r"|[km][€$nj]|percent|pct|count|(met|lit)(er|re)s?|inch(es)?|feet|celsius|kelvin|people|persons"
    r"|(year|yr|month|day|hour|minute|second|sec|an|année|mois|jour|heure|dollar|euro|pound|gram|tonne|mile"
    r"|volt|ampere|watt|thousand|million|mo|dy|hr|mn)s?|[0-9]{1,2}[sdn]",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(-?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?) ?[a-zµ]{0,2}")
_LONG_SCALE = 6
_SCALE_COLUMNS = 20
_FAR = 5


def is_rule(record: Record) -> bool:
    """Whether a record has only dashes: a ruled line, or a row of units that says "none" for each column."""
    return all(map(_DASHES.fullmatch, record.filled))


def is_units(block: Block, record: Record) -> bool:
    values, words = block.fit(record)
    units = [cell for cell in record.filled if is_unit(cell) or _UNIT.fullmatch(cell[:64].lstrip("# "))]
    is_mostly_units = 2 * len(units) > len(record.filled) and any(record.cells[1:] or record.cells)
    # A grade of C or a level `day` is no unit, so one of the units must stand over a column of numbers.
    return is_mostly_units and set(values).issubset(units) and not set(words).isdisjoint(units)


def has_years(block: Block, record: Record, rows: list[Record]) -> bool:
    """Whether a record's values are all years, while few of those in the rows below it are."""
    values, below = block.fit(record).values, block.values_in(rows)
    return bool(values) and all(map(_is_year, values)) and 4 * sum(map(_is_year, below)) < len(below)


def numbers_are_names(block: Block, record: Record, rows: list[Record]) -> bool:
    """Whether a record that looks like a row is a header such as `country,2019,2020` or `0,1,2`."""
    if has_years(block, record, rows) or is_scale(block, record, rows):
        return True
    values, below = block.fit(record).values, block.values_in(rows)
    counts_up = len(values) > 1 and values == list(map(str, range(len(values))))
    return counts_up and (not record.has_first_cell or not any(map(str.isdecimal, below)))


def is_scale(block: Block, record: Record, rows: list[Record]) -> bool:
    """Whether a record is a scale such as wavelengths: even steps, unlike the rows or far above them."""
    scale = _numbers(block, record)
    if len(scale) < min(len(block.typed), _SCALE_COLUMNS) or not _has_even_steps(scale):
        return False
    below = [numbers for row in rows if (numbers := _numbers(block, row))]
    if len(below) < 2:
        return False
    if len(scale) >= _LONG_SCALE and not any(map(_has_even_steps, below)):
        return True
    low, high = min(map(min, below)), max(map(max, below))
    return min(scale) - high > _FAR * (high - low)


def _is_year(cell: str) -> bool:
    return cell.isdecimal() and FIRST_YEAR <= int(cell[:9]) <= LAST_YEAR


def _numbers(block: Block, record: Record) -> list[float]:
    found = map(_NUMBER.fullmatch, block.fit(record).values[:_SCALE_COLUMNS])
    return [float(each[1].replace(",", ".")) for each in found if each]


def _has_even_steps(numbers: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(numbers)]
    return bool(steps) and steps[0] != 0 and all(0.75 < step / steps[0] < 1.25 for step in steps)
