"""A caller's table as the body of a request."""

import os
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from math import isinf, prod
from numbers import Real
from pathlib import Path
from typing import IO, Any, Protocol

import orjson

from ordinate.client.cells import JSON_TYPES, plain_cell
from ordinate.client.exchanges import Content
from ordinate.errors import ErrorEntry, InvalidInput


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...


File = str | os.PathLike[str] | bytes | IO[bytes]
TableLike = File | Frame | Mapping[str, Any] | Iterable[Mapping[str, Any]]

# Past this many cells, rows go as Arrow: the server takes far more of it than of JSON.
_JSON_CELLS = 500_000
# Up to this many, a frame is quicker as JSON.
_FEW_CELLS = 1000


def file_body(file: File) -> Content:
    """A regular file is streamed; anything else is read now, so that it can be sent again."""
    if isinstance(file, str | os.PathLike):
        path = Path(file).expanduser()
        return path if path.is_file() else path.read_bytes()
    data = file if isinstance(file, bytes) else file.read()
    return data.encode() if isinstance(data, str) else data


def table_body(table: Any) -> Content:
    if table is None:
        return b""
    if isinstance(table, Mapping):
        is_one_row = not (table and all(map(_is_column, table.values())))
        return _rows_body([table]) if is_one_row else _arrow(table)
    if isinstance(table, str | os.PathLike | bytes) or hasattr(type(table), "read"):
        return file_body(table)
    if hasattr(type(table), "columns"):
        rows = _few_plain_rows(table)
        return _rows_body(rows) if rows else _arrow(table)
    # A pandas Series is a row.
    return _rows_body([table.to_dict()] if hasattr(table, "to_dict") else list(table))


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _few_plain_rows(frame: Any) -> list[dict[str, Any]] | None:
    """The rows of a small pandas or polars frame, if JSON can say all that it holds."""
    if type(frame).__name__ != "DataFrame" or prod(frame.shape) > _FEW_CELLS:
        return None
    is_pandas = hasattr(frame, "iloc")
    rows = frame.to_numpy(object).tolist() if is_pandas else frame.rows()
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names) or (is_pandas and any(name is not None for name in frame.index.names)):
        return None
    is_plain = JSON_TYPES.issuperset(map(type, chain.from_iterable(rows)))
    return [dict(zip(names, row, strict=True)) for row in rows] if is_plain else None


def _rows_body(rows: Sequence[Any]) -> bytes:
    first = rows[0] if rows else {}
    if not isinstance(first, Mapping):
        raise TypeError(
            "Columns are matched by name, so a table is a path, a file, a data frame, "
            f"a dict or a list of dicts, and not rows of {type(first).__name__}."
        )
    if len(rows) * len(first) > _JSON_CELLS and all(row.keys() == first.keys() for row in rows):
        return _arrow({name: [row[name] for row in rows] for name in first})
    body = orjson.dumps({"rows": rows}, plain_cell, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    if b"null" in body:
        _refuse_infinity(rows)
    return body


def _refuse_infinity(rows: Sequence[Any]) -> None:
    """orjson writes it as null, which would pass for "no value" as NaN does."""
    for index, row in enumerate(rows):
        for name, cell in row.items() if isinstance(row, Mapping) else ():
            if isinstance(cell, float | Decimal | Real) and isinf(cell):
                detail = f"Row {index} has infinity in {name!r}. Give a number, or None for 'no value'."
                raise InvalidInput(
                    detail, [ErrorEntry("The cell is infinite.", index, name)], code="invalid_cells"
                )


def _arrow(table: Any) -> bytes:
    # polars takes longer to import than the whole client.
    from ordinate.client.frames import as_arrow

    return as_arrow(table)
