"""Where a transform that the user asked for is defined."""

import numpy as np

from ordinate.arrays import Counts, Floats
from ordinate.errors import ErrorEntry, InvalidInput
from ordinate.formatting import counted, figure, quote
from ordinate.schemas.training import Transform

_NEEDS = {"log": "above zero", "sqrt": "of zero or more"}


class OutsideDomain(InvalidInput):
    code = "outside_domain"


def check_domain(
    column: str, transform: Transform, values: Floats, rows: Counts | None = None, lines: Counts | None = None
) -> None:
    """Raises `OutsideDomain`. `rows` and `lines` say where each value stood in the posted table."""
    if transform == "none":
        return
    outside = np.flatnonzero(values <= 0 if transform == "log" else values < 0)
    if not len(outside):
        return

    def entry(index: int) -> ErrorEntry:
        return ErrorEntry(
            f"{figure(values[index])} has no {transform}.",
            row=int(index if rows is None else rows[index]),
            column=column,
            line=None if lines is None else int(lines[index]),
        )

    first = entry(outside.item(0))
    place = f"row {first.row}" if first.line is None else f"row {first.row} (line {first.line})"
    cause = f"The {transform} of {quote(column)} needs values {_NEEDS[transform]}, and "
    cause += f"{place} has {figure(values[outside[0]])}."
    if len(outside) > 1:
        cause += f" It fails in {counted(len(outside), 'row')}."
    raise OutsideDomain(cause, map(entry, outside.tolist()), options=("transforms",))
