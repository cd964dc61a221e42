"""Columns of text that hold only plain numbers, which make up most of a large file.

They are converted at once and their text is let go. Any other column is left to `tables.types`.
"""

import numpy as np
import polars as pl

from ordinate.tables.types.blanks import is_missing, without_missing

_SAMPLED_CELLS = 20
_CODE = r"^\s*0[0-9]+\s*$"
_THOUSANDS_OR_DECIMALS = r"^\s*[-+]?[1-9][0-9]{0,2}[.][0-9]{3}\s*$"


def as_plain_numbers(text: pl.Series, mark: str | None) -> pl.Series | None:
    """The column as Float64; None if any cell is neither a plain number nor missing.

    `mark` is the decimal mark, or None if only the whole file can show it.
    """
    if not all(_may_be_plain(cell) for cell in text.head(_SAMPLED_CELLS).to_list() if cell):
        return None
    if mark == ",":
        if text.str.contains(".", literal=True).any():
            return None
        text = text.str.replace(",", ".", literal=True)
    values = text.cast(pl.Float64, strict=False)
    if not _is_complete(values, text):
        text = without_missing(text)
        values = text.cast(pl.Float64, strict=False)
        if not _is_complete(values, text):
            return None
    if text.str.contains(_CODE if mark else f"{_CODE}|{_THOUSANDS_OR_DECIMALS}").any():
        return None
    return values


def _may_be_plain(cell: str) -> bool:
    return not cell.strip(" \t0123456789.,+-eE") or is_missing(cell.strip())


def _is_complete(values: pl.Series, text: pl.Series) -> bool:
    """Whether every filled cell gave a finite number."""
    return values.null_count() == text.null_count() and bool(np.isfinite(values.sum()))
