"""Which rows of a table a model can learn from, and how a row is named to the user."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Indices, Mask
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import counted, figure, quote, quote_all
from ordinate.schemas.common import Note
from ordinate.tables.table import Table
from ordinate.training.roles import Roles, check_row_count


@dataclass(frozen=True)
class UsableRows:
    """`positions` are the rows' numbers in the table as it was posted."""

    table: Table
    positions: Indices

    @classmethod
    def of(cls, table: Table, roles: Roles) -> Self:
        """Those with every target and some weight. Raises `InvalidInput` for a value that is unusable."""
        usable = cls(table, np.arange(table.row_count))
        blank = np.isnan(target_matrix(table, roles.targets)).any(axis=1)
        lack = f"lack a value for {quote_all(roles.targets)}"
        usable = usable._without(np.asarray(blank), "missing_target", roles.targets, lack)
        for name in roles.weight:
            weights = usable.table.values(name)
            usable.refuse(name, ~(weights >= 0), "A weight must be zero or more", "bad_weight", "weight")
            usable = usable._without(weights == 0, "zero_weight", [name], "have a weight of zero")
        check_row_count(usable.table.row_count, [*roles.targets, *roles.weight])
        for name, transform in roles.transforms.items():
            if transform != "none" and table.column(name).type == "number":
                values = usable.table.values(name)
                bad, needs = (
                    (values <= 0, "above zero") if transform == "log" else (values < 0, "of zero or more")
                )
                usable.refuse(
                    name,
                    bad,
                    f"`transforms` takes a {transform} only of values {needs}",
                    "bad_transform",
                    "transforms",
                )
        return usable

    def keep(self, rows: Mask, notes: list[Note]) -> Self:
        table = self.table.take(rows)
        return type(self)(replace(table, notes=[*table.notes, *notes]), self.positions[rows])

    def place(self, row: int) -> str:
        """Such as `row 40 (line 42)`. Rows count from zero, as in every error."""
        line = self.table.line(row)
        return f"row {self.positions[row]}" + (f" (line {line})" if line else "")

    def refuse(self, column: str, bad: Mask, rule: str, code: str, option: str) -> None:
        """Raise if any row is `bad`."""
        rows, values = np.flatnonzero(bad), self.table.values(column)
        if len(rows):
            first = "blank" if np.isnan(values[rows[0]]) else figure(values[rows[0]])
            others = (
                f", and {counted(len(rows) - 1, 'other row')} will not do either" if len(rows) > 1 else ""
            )
            entries = (
                ErrorEntry(f"{rule}.", int(self.positions[row]), column, self.table.line(row)) for row in rows
            )
            detail = f"{rule}, but {quote(column)} is {first} in {self.place(rows[0])}{others}."
            raise InvalidInput(detail, entries, code=code, options=(option,))

    def _without(self, rows: Mask, code: str, columns: list[str], reason: str) -> Self:
        if not rows.any():
            return self
        message = f"{rows.sum():,} of {len(rows):,} rows {reason} and were left out."
        return self.keep(
            ~rows, [Note(code=code, column=columns[0] if len(columns) == 1 else None, message=message)]
        )


def target_matrix(table: Table, targets: list[str]) -> Floats:
    return np.column_stack([table.values(name) for name in targets])
