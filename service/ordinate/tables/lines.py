"""The line of each row, as an editor or a sheet shows it."""

import re
from dataclasses import replace

import numpy as np

from ordinate.arrays import Indices
from ordinate.errors import OrdinateError


def place_of(row: int, lines: Indices | None) -> str:
    return f"row {row}" if lines is None else f"line {lines[row]}"


def add_lines(error: OrdinateError, lines: Indices | None) -> None:
    """Give each of an error's entries the line of its row, and name the first line in its text."""
    rows = [entry.row for entry in error.errors if entry.row is not None and entry.line is None]
    if lines is None or not rows:
        return
    error.errors = [
        each if each.row is None else replace(each, line=int(lines[each.row])) for each in error.errors
    ]
    mention, line = re.compile(rf"\b([Rr]ow {rows[0]})\b"), rf"\1 (line {lines[rows[0]]})"
    error.cause, error.detail = (mention.sub(line, text, count=1) for text in (error.cause, error.detail))


def as_runs(lines: Indices | None) -> list[tuple[int, int]]:
    """The first row and line of each stretch of rows that are on consecutive lines."""
    if lines is None:
        return []
    starts = np.flatnonzero(np.diff(lines, prepend=-1) != 1)
    return list(zip(starts.tolist(), lines[starts].tolist(), strict=True))


def from_runs(runs: list[tuple[int, int]], row_count: int) -> Indices | None:
    if not runs:
        return None
    starts, lines = np.array(runs, np.intp).T
    return np.asarray(np.arange(row_count) + np.repeat(lines - starts, np.diff(starts, append=row_count)))
