"""V2 tensors to a table. Long binary ones stay in arrays all the way."""

from collections.abc import Iterator
from itertools import chain
from math import prod
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ordinate.api.protocols.messages import Tensor
from ordinate.api.protocols.requests import check_same_length, names_in_order, rows_of
from ordinate.errors import InvalidInput
from ordinate.estimators.base import Floats
from ordinate.estimators.compiled import kernel
from ordinate.serving.cache import Served
from ordinate.serving.predict import Rows
from ordinate.settings import Limits
from ordinate.tables.columns import quote
from ordinate.tables.faults import check_shape
from ordinate.tables.source import ParsedJson

# A tensor's values, flat.
Cells = list[Any] | NDArray[Any] | pl.Series

_DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_PREFIX_BYTES = 4
_NUMBERS = {float, int, type(None)}
# Up to this many cells, lists are quicker than the fixed cost of a data frame.
_FEW_CELLS = 5000


class BadTensor(InvalidInput):
    code = "invalid_tensor"

    def __init__(self, tensor: Tensor, fault: str) -> None:
        super().__init__(f"The input {quote(tensor.name)} {fault}.")


def read_tensors(served: Served, tensors: list[Tensor], binary: memoryview, limits: Limits) -> Rows:
    """One tensor for each column, or one matrix; `binary` is what follows the JSON."""
    if len(tensors) == 1 and _is_matrix(served, tensors[0]):
        return _from_matrix(served, tensors[0], binary, limits)
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise BadTensor(tensor, "is one column among several, so its shape must be [N] or [N, 1]")
    row_count = max(prod(tensor.shape) for tensor in tensors)
    check_shape(row_count, len(tensors), limits)
    names = [tensor.name for tensor in tensors]
    if len(set(names)) < len(names):
        raise InvalidInput("Two inputs have the same name.", code=BadTensor.code)
    cells = list(_decode(tensors, binary, as_lists=row_count * len(tensors) <= _FEW_CELLS))
    if all(type(column) is list for column in cells):
        return rows_of(names, cells)
    check_same_length(cells)
    by_name = dict(zip(names, cells, strict=True))
    columns = [_floats(by_name.get(feature.name)) for feature in served.model.features]
    if _takes_numbers(served) and all(column is not None for column in columns):
        return np.column_stack(columns)  # type: ignore[arg-type]
    return _as_arrow(names, list(map(_as_series, tensors, cells)))


def _is_matrix(served: Served, tensor: Tensor) -> bool:
    is_wide = len(tensor.shape) == 2 and tensor.shape[1] != 1
    return is_wide or all(feature.name != tensor.name for feature in served.model.features)


def _from_matrix(served: Served, tensor: Tensor, binary: memoryview, limits: Limits) -> Rows:
    count = prod(tensor.shape)
    # A vector is one row, unless the model has one feature.
    width = tensor.shape[1] if len(tensor.shape) == 2 else count if len(served.model.features) > 1 else 1
    names = names_in_order(served, width)
    check_shape(count // width, width, limits)
    (cells,) = _decode([tensor], binary, as_lists=count <= _FEW_CELLS)
    if _takes_numbers(served) and (floats := _floats(cells)) is not None:
        return np.require(floats, requirements="CAW").reshape(-1, width)
    if isinstance(cells, list):
        return ParsedJson(names, [cells[start : start + width] for start in range(0, count, width)])
    return _as_arrow(names, [_as_series(tensor, cells[column::width]) for column in range(width)])


def _takes_numbers(served: Served) -> bool:
    """Whether numbers as they are sent are the model's source matrix."""
    features = served.model.features
    return all(
        feature.type == "number" and not feature.column.reading.missing_numbers for feature in features
    )


def _floats(cells: Cells | None) -> Floats | None:
    """None for anything but numbers and blanks: the table reader knows what to say of the rest."""
    if isinstance(cells, list):
        return np.fromiter(cells, np.float64, len(cells)) if _NUMBERS.issuperset(map(type, cells)) else None
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "b" and not np.isinf(cells).any():
        return cells.astype(np.float64, copy=False)
    return None


def _decode(tensors: list[Tensor], binary: memoryview, *, as_lists: bool) -> Iterator[Cells]:
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            yield _flat(tensor)
            continue
        if size > len(binary):
            raise BadTensor(tensor, "has a `binary_data_size` that runs past the end of the body")
        read = _texts if tensor.datatype == "BYTES" else _numbers
        yield read(tensor, binary[:size], as_lists)
        binary = binary[size:]
    if binary:
        raise InvalidInput(f"The body ends in {len(binary)} bytes that no input claims.", code=BadTensor.code)


def _flat(tensor: Tensor) -> list[Any]:
    data = tensor.data
    if type(data) is not list:
        raise BadTensor(tensor, "needs a list in `data`, or `binary_data_size` in its `parameters`")
    if data and type(data[0]) is list:
        width = prod(tensor.shape[1:])
        if any(type(row) is not list or len(row) != width for row in data):
            raise BadTensor(tensor, f"has rows that do not fit its shape, {tensor.shape}")
        data = list(chain.from_iterable(data))
    if len(data) != prod(tensor.shape):
        raise BadTensor(tensor, f"has {len(data)} values, which do not fit its shape, {tensor.shape}")
    return data


def _numbers(tensor: Tensor, data: memoryview, as_list: bool) -> Cells:
    dtype = _DTYPES[tensor.datatype]
    if len(data) != prod(tensor.shape) * dtype.itemsize:
        raise BadTensor(tensor, f"has {len(data)} bytes, which do not fit {tensor.datatype} {tensor.shape}")
    numbers = np.frombuffer(data, dtype)
    # A list stands for JSON, which has neither NaN nor infinity.
    return numbers.tolist() if as_list and np.isfinite(numbers).all() else numbers  # type: ignore[no-any-return]


def _texts(tensor: Tensor, data: memoryview, as_list: bool) -> Cells:
    count = prod(tensor.shape)
    spans = np.empty((2, min(count, len(data) // _PREFIX_BYTES)), np.int64)
    if spans.shape[1] < count or not _find_spans(np.frombuffer(data, np.uint8), spans):
        raise BadTensor(tensor, f"does not hold {count} texts, each a 4-byte length and then its bytes")
    try:
        if as_list:
            return [str(data[start : start + length], "utf-8") for start, length in spans.T.tolist()]
        texts = pl.lit(bytes(data)).bin.slice(pl.lit(spans[0]), pl.lit(spans[1]))
        return pl.select(texts.cast(pl.String)).to_series()
    except (UnicodeDecodeError, pl.exceptions.PolarsError):
        raise BadTensor(tensor, "holds bytes that are not UTF-8 text") from None


@kernel("b1(Array(u1, 1, 'C', readonly=True), i8[:, ::1])")
def _find_spans(data: NDArray[np.uint8], spans: NDArray[np.int64]) -> bool:
    """Fill in the start and the length of each element; whether they cover `data` exactly."""
    end = 0
    for index in range(spans.shape[1]):
        start, length = end + _PREFIX_BYTES, 0
        if start > len(data):
            return False
        for place in range(_PREFIX_BYTES):
            length += data[end + place] * (1 << 8 * place)
        spans[0, index], spans[1, index] = start, length
        end = start + length
    return end == len(data)


def _as_series(tensor: Tensor, cells: Cells) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray):
        return pl.Series(cells.astype(np.float64) if cells.dtype.kind == "f" else cells, nan_to_null=True)
    whole = {"BYTES": pl.String, "BOOL": pl.Boolean}.get(tensor.datatype, pl.Int128)
    try:
        return pl.Series(cells, dtype=pl.Float64 if tensor.datatype.startswith("FP") else whole)
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        raise BadTensor(tensor, f"holds a value that is not {tensor.datatype}") from None


def _as_arrow(names: list[str], columns: list[pl.Series]) -> bytes:
    frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
    return frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
