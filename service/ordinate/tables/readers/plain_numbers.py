"""Columns of text that hold only plain numbers, which make up most of a large file.

They are converted a block at a time and their text is let go. Any other is left to `tables.types`.
"""

import numpy as np
import polars as pl

from ordinate.arrays import Mask
from ordinate.tables.types.blanks import is_missing, without_missing

_SAMPLED_ROWS = 3
_CODE = r"^(?:0[0-9]+|[0-9]{2,}E[0-9]{2,})$"
_THOUSANDS_OR_DECIMALS = r"^[-+]?[1-9][0-9]{0,2}[.][0-9]{3}$"
# A float has no room for the last digits of a longer code.
_LONGEST_WHOLE = 1e15


def plain_numbers(text: pl.DataFrame, columns: list[int], mark: str | None) -> dict[int, pl.Series]:
    """Those of the columns whose cells are all plain numbers or missing, as Float64.

    `mark` is the decimal mark, or None if only the whole file can show it.
    """
    sample = text.head(_SAMPLED_ROWS).rows()
    columns = [at for at in columns if all(_may_be_plain(row[at] or "") for row in sample)]
    if not columns:
        return {}
    # As one series, so that the cost does not grow with the number of columns.
    every = text.get_columns()
    cells = pl.concat([every[at] for at in columns], rechunk=True)
    odd = np.zeros(len(cells), bool)
    if mark == ",":
        odd |= cells.str.contains(".", literal=True).fill_null(False).to_numpy()
        cells = cells.str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    # Most cells are settled by now. Only a few could be padded, missing, codes or grouped.
    doubted = ~(np.abs(values) < _LONGEST_WHOLE)
    whole = values == np.floor(values)
    doubted[whole] |= _may_be_codes(cells.filter(whole))
    if not mark:
        doubted |= cells.str.contains(_THOUSANDS_OR_DECIMALS).fill_null(False).to_numpy()
    if doubted.any():
        words = without_missing(cells.filter(doubted))
        values[doubted] = numbers = words.cast(pl.Float64, strict=False).to_numpy()
        pattern = "|".join([_CODE, "^[-+]?[0-9]{16,}$", *([] if mark else [_THOUSANDS_OR_DECIMALS])])
        is_odd = words.str.contains(pattern).fill_null(False).to_numpy()
        odd[doubted] |= is_odd | (~np.isfinite(numbers) & words.is_not_null().to_numpy())
    height = text.height
    series, is_plain = pl.Series(values, nan_to_null=True), ~np.asarray(odd.reshape(-1, height).any(axis=1))
    return {at: series.slice(place * height, height) for place, at in enumerate(columns) if is_plain[place]}


def _may_be_codes(cells: pl.Series) -> Mask:
    """A quick look at whole numbers, which passes all that `_CODE` matches."""
    lengths = cells.str.len_bytes()
    codes = cells.str.starts_with("0") & (lengths > 1)
    if (lengths >= len("10E10")).any():
        codes |= cells.str.contains("E", literal=True)
    return codes.to_numpy()


def _may_be_plain(cell: str) -> bool:
    return not cell.strip(" \t0123456789.,+-eE") or is_missing(cell.strip())
