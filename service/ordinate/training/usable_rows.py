"""Which rows of a table a model can learn from, and how a row is named to the user."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ordinate.arrays import Floats, Indices, Mask
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import counted, quote, quote_all
from ordinate.model.encoding.transforms import check_domain
from ordinate.schemas.common import Note
from ordinate.tables.table import Table
from ordinate.training.column_roles import Roles, check_row_count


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
            usable._check_weights(name)
            is_zero = usable.table.values(name) == 0
            usable = usable._without(is_zero, "zero_weight", [name], "have a weight of zero")
        check_row_count(usable.table.row_count, [*roles.targets, *roles.weight])
        for name, transform in roles.transforms.items():
            if transform != "none":
                check_domain(name, transform, usable.table.values(name), usable.positions, usable.table.lines)
        return usable

    def keep(self, rows: Mask, notes: list[Note]) -> Self:
        table = self.table.take(rows)
        return type(self)(replace(table, notes=[*table.notes, *notes]), self.positions[rows])

    def place(self, row: int) -> str:
        """Such as `row 40 (line 42)`. Rows count from zero, as in every error."""
        line = self.table.line(row)
        return f"row {self.positions[row]}" + (f" (line {line})" if line else "")

    def _check_weights(self, name: str) -> None:
        rows = np.flatnonzero(~(self.table.values(name) >= 0)).tolist()
        if rows:
            raise InvalidInput(
                f"The weight {quote(name)} is negative or blank in {counted(len(rows), 'row')}, the first "
                f"being {self.place(rows[0])}. Give each row a weight of zero or more.",
                (ErrorEntry("Not a weight.", int(self.positions[r]), name, self.table.line(r)) for r in rows),
                code="bad_weight",
                options=("weight",),
            )

    def _without(self, rows: Mask, code: str, columns: list[str], reason: str) -> Self:
        if not rows.any():
            return self
        message = f"{rows.sum():,} of {len(rows):,} rows {reason} and were left out."
        note = Note(code=code, column=columns[0] if len(columns) == 1 else None, message=message)
        return self.keep(~rows, [note])


def target_matrix(table: Table, targets: list[str]) -> Floats:
    return np.column_stack([table.values(name) for name in targets])
