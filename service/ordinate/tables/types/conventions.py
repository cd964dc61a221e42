"""Which decimal mark and which order of day and month a column uses.

The column's own cells decide first, then the rest of its file, then what training saw.
Where none of them does, the table is refused rather than guessed at.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ordinate.schemas.tables import ReadOptions
from ordinate.tables.columns import Reading
from ordinate.tables.errors import Ambiguous
from ordinate.tables.grid import Grid
from ordinate.tables.types.numbers import OTHER_MARK, NumberScan, is_currency, matches
from ordinate.tables.types.times import ORDERS, TimeScan


def _likeliest(scan: NumberScan | TimeScan, choices: Iterable[str]) -> str | None:
    signs = {choice: scan.signs_of(choice) for choice in choices}
    return max(signs, key=signs.__getitem__) if any(signs.values()) else None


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
        if mark or not (twofold := scan.twofold()).any():
            return mark
        for written in OTHER_MARK:
            rows = np.flatnonzero(twofold & matches(scan.bodies, f"[{written}]"))[:1].tolist()
            if rows:
                meant = self._presumed_mark(written, scan, trained)
                if meant is None or mark not in (None, meant):
                    doubt = "may have a decimal mark or a thousands mark, and no other cell shows which"
                    raise Ambiguous(name, rows[0], scan.text[rows[0]], doubt, "Give `decimal`: '.' or ','.")
                mark = meant
        return mark

    def _presumed_mark(self, written: str, scan: NumberScan, trained: Reading) -> str | None:
        """The decimal mark of a file that has only cells like 1.250, or only cells like 1,250."""
        if scan.dollars:
            return "."
        if is_currency(scan.unit) and not trained.decimal:
            return None  # Money seldom has three decimals.
        if self.separator is None and trained.decimal:
            return trained.decimal if written == trained.decimal or trained.grouped else None
        if self.separator == trained.separator and trained.decimal:
            return trained.decimal
        if written == ",":
            return "," if self.separator == ";" and trained.decimal == "," else None
        doubted = self.separator == ";" or "," in self.marks or trained.decimal == ","
        return "." if self.separator == "," or not doubted else None

    def date_order(self, name: str, scan: TimeScan, trained: Reading) -> str | None:
        """`dmy` or `mdy`; None if nothing shows it and no cell depends on it."""
        order = trained.date_order or _likeliest(scan, ORDERS) or _only(self.orders)
        if scan.year_may_lead and not trained.date_order:
            row, doubt, example = int(scan.dated.argmax()), "may start or end with its year", "%y-%m-%d"
        elif order is None and (twofold := scan.twofold()).any():
            row, example = int(twofold.argmax()), "%d/%m/%Y or %m/%d/%Y"
            doubt = "may have its day or its month first, and no other date shows which"
        else:
            return order
        raise Ambiguous(name, row, scan.text[row], doubt, f"Give `date_format`, such as {example}.")
