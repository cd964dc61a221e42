"""Data frames as Arrow. polars writes it, so pandas needs no pyarrow."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from ordinate.client.cells import JSON_TYPES, plain_cell
from ordinate.errors import InvalidInput


def as_arrow(table: Any) -> bytes:
    """A polars or pandas frame, a dict of columns, or anything else that has Arrow's interface."""
    if isinstance(table, pl.LazyFrame):
        frame = table.collect()
    elif isinstance(table, Mapping):
        frame = _from_columns(list(table.items()))
    elif hasattr(table, "iloc"):
        frame = _from_columns(list(_pandas_columns(table)))
    else:
        frame = pl.DataFrame(table)
    return frame.write_ipc_stream(None).getvalue()


def _pandas_columns(frame: Any) -> Iterator[tuple[Any, Any]]:
    """An index that has a name is a column too."""
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            yield name, frame.index.get_level_values(level).to_series()
    yield from frame.items()


def _from_columns(columns: list[tuple[Any, Any]]) -> pl.DataFrame:
    named = {str(name): _series(cells) for name, cells in columns}
    if len(named) < len(columns):
        raise InvalidInput("Two columns of the table have the same name. Rename or drop one.")
    if len(set(map(len, named.values()))) > 1:
        raise InvalidInput("The columns differ in length. Give each one value for every row.")
    return pl.DataFrame(named)


def _series(cells: Any) -> pl.Series:
    if hasattr(cells, "iloc"):
        cells = _from_pandas(cells)
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biufMm":
        return pl.Series(_with_supported_time_unit(cells), nan_to_null=True)
    return _from_objects(cells.tolist() if isinstance(cells, np.ndarray) else list(cells))


def _from_pandas(column: Any) -> Any:
    """Times with a zone go as objects, and so as text with their offsets."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return column.to_numpy()
    if column.dtype.kind == "f":
        return column.to_numpy(float, na_value=np.nan)
    return column.astype(object).to_numpy(object, na_value=None)


def _with_supported_time_unit(array: Any) -> Any:
    """polars takes times in only some units."""
    return array.astype(f"{array.dtype.kind}8[us]") if array.dtype.kind in "Mm" else array


def _from_objects(cells: list[Any]) -> pl.Series:
    """Cells of several types go as text, which the server reads as it would in a CSV file."""
    if not JSON_TYPES.issuperset(map(type, cells)):
        cells = [_python_cell(cell) for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if float in kinds and kinds <= {int, float}:
        return pl.Series(cells, dtype=pl.Float64).fill_nan(None)
    if len(kinds) > 1:
        cells = [None if cell is None or cell != cell else str(cell) for cell in cells]
    return pl.Series(cells)


def _python_cell(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return cell if cell is None or type(cell) in (int, bool) else plain_cell(cell)
