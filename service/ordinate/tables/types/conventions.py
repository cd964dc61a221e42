"""Which decimal mark and which order of day and month a column uses.

The column's own cells decide first, then the rest of its file, then what training saw.
Where none of them does, the table is refused rather than guessed at.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ordinate.schemas.tables import ReadOptions
from ordinate.tables.columns import Reading
from ordinate.tables.grid import Grid
from ordinate.tables.types.errors import AmbiguousValue
from ordinate.tables.types.number_forms import OTHER_MARK, presumed_mark
from ordinate.tables.types.numbers import NumberScan, matches
from ordinate.tables.types.time_forms import ORDERS
from ordinate.tables.types.times import TimeScan
from ordinate.tables.types.zones import zone


def _likeliest(scan: NumberScan | TimeScan, choices: Iterable[str]) -> str | None:
    evidence = {choice: scan.evidence_for(choice) for choice in choices}
    return max(evidence, key=evidence.__getitem__) if any(evidence.values()) else None


def _only(choices: frozenset[str]) -> str | None:
    return next(iter(choices)) if len(choices) == 1 else None


@dataclass(frozen=True)
class Conventions:
    """What the options say, and what a whole file shows."""

    options: ReadOptions
    separator: str | None
    marks: frozenset[str]
    orders: frozenset[str]

    @classmethod
    def observe(cls, grid: Grid, options: ReadOptions, scans: Iterable[object]) -> Self:
        if options.timezone:
            zone(options.timezone)  # An unknown name is refused even if no column has times.
        marks, orders = set[str | None](grid.marks), set[str | None]()
        for scan in scans:
            if isinstance(scan, NumberScan):
                marks.add(_likeliest(scan, OTHER_MARK))
            elif isinstance(scan, TimeScan):
                orders.add(_likeliest(scan, ORDERS))
        return cls(
            options, grid.dialect.separator, frozenset(filter(None, marks)), frozenset(filter(None, orders))
        )

    @property
    def file_mark(self) -> str | None:
        return self.options.decimal or _only(self.marks)

    def reply_mark(self, trained: Iterable[Reading]) -> str:
        """The decimal mark that the program which wrote this file will read."""
        alike = (each.decimal for each in trained if each.separator == self.separator and each.decimal)
        return self.file_mark or next(alike, "," if self.separator == ";" else ".")

    def decimal_mark(self, name: str, scan: NumberScan, trained: Reading) -> str | None:
        """The column's decimal mark; None if nothing shows it and no cell depends on it."""
        mark = self.options.decimal or _likeliest(scan, OTHER_MARK) or self.file_mark
        if mark or not (ambiguous := scan.ambiguous()).any():
            return mark
        unit = scan.notation.unit
        for written in OTHER_MARK:
            cells = ambiguous & matches(scan.bodies, f"[{written}]")
            if not cells.any():
                continue
            presumed = presumed_mark(written, unit, trained, self.separator, has_commas="," in self.marks)
            meant = "." if scan.shows_point else presumed
            if meant is None or mark not in (None, meant):
                row, fix = int(cells.argmax()), "Give `decimal`: '.' or ','."
                doubt = "may have a decimal mark or a thousands mark, and no other cell shows which"
                raise AmbiguousValue(name, row, scan.text[row], doubt, fix, "decimal")
            mark = meant
        return mark

    def date_order(self, name: str, scan: TimeScan, trained: Reading) -> str | None:
        """`dmy` or `mdy`; None if nothing shows it and no cell depends on it."""
        order = trained.date_order or _likeliest(scan, ORDERS) or _only(self.orders)
        if scan.year_may_lead and not trained.date_order:
            row, doubt = int(scan.dated.argmax()), "may start or end with its year"
            mark = scan.text[row][2]
            example = f"%y{mark}%m{mark}%d or %d{mark}%m{mark}%y"
        elif order is None and (ambiguous := scan.ambiguous()).any():
            row, example = int(ambiguous.argmax()), "%d/%m/%Y or %m/%d/%Y"
            doubt = "may have its day or its month first, and no other date shows which"
        elif order is None and scan.has_short_triples and not scan.text.str.contains("[-/]").any():
            return "dmy"  # Dates such as 05.01.24: a later batch must not be asked where its year stands.
        else:
            return order
        raise AmbiguousValue(
            name, row, scan.text[row], doubt, f"Give `date_format`, such as {example}.", "date_format"
        )
