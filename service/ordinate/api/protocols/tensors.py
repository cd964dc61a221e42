"""V2 tensors to a table. Long binary ones stay in arrays all the way."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordinate.api.protocols.common import Signature
from ordinate.api.protocols.schemas import Tensor
from ordinate.arrays import Floats
from ordinate.errors import InvalidInput, TooLarge
from ordinate.formatting import quote
from ordinate.serving.inputs import RequestRows
from ordinate.serving.rows import plain_numbers
from ordinate.settings import Limits
from ordinate.tables.json_shapes import from_columns

# A tensor's values, flat.
TensorData = list[Any] | NDArray[Any]

_DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_TEXT_LENGTH = struct.Struct("<I")
# Up to this many cells, lists are quicker than the fixed cost of a data frame.
_FEW_CELLS = 5000


class InvalidTensor(InvalidInput):
    code = "invalid_tensor"

    def __init__(self, tensor: Tensor, cause: str) -> None:
        super().__init__(f"The input {quote(tensor.name)} {cause}.")


def read_tensors(
    signature: Signature, tensors: list[Tensor], binary: memoryview, limits: Limits
) -> RequestRows:
    """One tensor for each column, or one matrix; `binary` is what follows the JSON."""
    count = sum(prod(tensor.shape) for tensor in tensors)
    if count > limits.max_cells:
        raise TooLarge(f"The inputs have more than {limits.max_cells:,} cells (ORDINATE_MAX_CELLS).")

    if len(tensors) == 1 and _is_matrix(signature, matrix := tensors[0]):
        width = matrix.shape[1] if len(matrix.shape) == 2 else signature.vector_width(count)
        names = signature.layouts.names(width)
        (data,) = _decode(tensors, binary)
        is_source = signature.takes_numbers and names == signature.features
        if is_source and (floats := _floats(data)) is not None:
            return np.require(floats, requirements=["C", "ALIGNED", "WRITEABLE"]).reshape(-1, width)
        tensors, columns = tensors * width, [data[offset::width] for offset in range(width)]
    else:
        names, columns = _column_names(tensors), list(_decode(tensors, binary))

    if count > _FEW_CELLS and (source := _stack_features(signature, names, columns)) is not None:
        return source
    # JSON has no infinity, so the table reader has to be the one that finds it.
    if (count > _FEW_CELLS and binary) or any(map(_has_infinity, columns)):
        return _as_arrow(names, tensors, columns)
    return from_columns(dict(zip(names, map(_as_list, columns), strict=True)), limits)


def _is_matrix(signature: Signature, tensor: Tensor) -> bool:
    is_wide = len(tensor.shape) == 2 and tensor.shape[1] != 1
    return is_wide or tensor.name not in signature.features


def _column_names(tensors: list[Tensor]) -> list[str]:
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise InvalidTensor(tensor, "is one column among several, so its shape must be [N] or [N, 1]")
    if len({prod(tensor.shape) for tensor in tensors}) > 1:
        raise InvalidInput("The inputs differ in length. Give each one value for every row.")
    names = [tensor.name for tensor in tensors]
    if len(set(names)) < len(names):
        raise InvalidInput("Two inputs have the same name.", code=InvalidTensor.code)
    return names


def _decode(tensors: list[Tensor], binary: memoryview) -> Iterator[TensorData]:
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            yield _json_values(tensor)
            continue
        if size > len(binary):
            raise InvalidTensor(tensor, "has a `binary_data_size` that runs past the end of the body")
        read = _binary_texts if tensor.datatype == "BYTES" else _binary_numbers
        yield read(tensor, binary[:size])
        binary = binary[size:]
    if binary:
        detail = f"The body ends in {len(binary)} bytes that no input claims."
        raise InvalidInput(detail, code=InvalidTensor.code)


def _json_values(tensor: Tensor) -> TensorData:
    data = tensor.data
    if type(data) is not list:
        raise InvalidTensor(tensor, "needs a list in `data`, or `binary_data_size` in its `parameters`")
    if data and type(data[0]) is list:
        width = prod(tensor.shape[1:])
        if any(type(row) is not list or len(row) != width for row in data):
            raise InvalidTensor(tensor, f"has rows that do not fit its shape, {tensor.shape}")
        data = list(chain.from_iterable(data))
    if len(data) != prod(tensor.shape):
        raise InvalidTensor(tensor, f"has {len(data)} values, which do not fit its shape, {tensor.shape}")
    return data


def _binary_numbers(tensor: Tensor, data: memoryview) -> TensorData:
    dtype = _DTYPES[tensor.datatype]
    if len(data) != prod(tensor.shape) * dtype.itemsize:
        cause = f"has {len(data)} bytes, which do not fit {tensor.datatype} {tensor.shape}"
        raise InvalidTensor(tensor, cause)
    return np.frombuffer(data, dtype)


def _binary_texts(tensor: Tensor, view: memoryview) -> TensorData:
    data, count = bytes(view), prod(tensor.shape)
    texts, end = [], 0
    try:
        with suppress(struct.error):
            for _ in range(count):
                start = end + _TEXT_LENGTH.size
                end = start + _TEXT_LENGTH.unpack_from(data, end)[0]
                texts.append(data[start:end].decode())
    except UnicodeDecodeError:
        raise InvalidTensor(tensor, "holds bytes that are not UTF-8 text") from None
    if len(texts) != count or end != len(data):
        raise InvalidTensor(tensor, f"does not hold {count} texts, each a 4-byte length and then its bytes")
    return texts


def _stack_features(signature: Signature, names: list[str], columns: list[TensorData]) -> Floats | None:
    if not signature.takes_numbers:
        return None
    by_name = dict(zip(names, columns, strict=True))
    stacked = []
    for name in signature.features:
        floats = _floats(by_name[name]) if name in by_name else None
        if floats is None:
            return None
        stacked.append(floats)
    return np.column_stack(stacked)


def _floats(data: TensorData) -> Floats | None:
    """None for anything but numbers and blanks: the table reader knows what to say of the rest."""
    if isinstance(data, list):
        with suppress(TypeError):
            return plain_numbers(data)
    elif data.dtype.kind != "b" and not _has_infinity(data):
        return data.astype(np.float64, copy=False)
    return None


def _has_infinity(data: TensorData) -> bool:
    return isinstance(data, np.ndarray) and bool(np.isinf(data).any())


def _as_list(data: TensorData) -> list[Any]:
    """As JSON would give the values: NaN is null."""
    return data if isinstance(data, list) else [cell if cell == cell else None for cell in data.tolist()]


def _as_arrow(names: list[str], tensors: list[Tensor], columns: list[TensorData]) -> bytes:
    # A server that takes only JSON never loads polars.
    import polars as pl

    def as_series(name: str, tensor: Tensor, data: TensorData) -> pl.Series:
        if isinstance(data, np.ndarray):
            return pl.Series(name, data.astype(float) if data.dtype.kind == "f" else data, nan_to_null=True)
        exact = {"BYTES": pl.String, "BOOL": pl.Boolean}.get(tensor.datatype, pl.Int128)
        try:
            return pl.Series(name, data, dtype=pl.Float64 if tensor.datatype.startswith("FP") else exact)
        except (TypeError, OverflowError, pl.exceptions.PolarsError):
            raise InvalidTensor(tensor, f"holds a value that is not {tensor.datatype}") from None

    frame = pl.DataFrame(list(map(as_series, names, tensors, columns)))
    return frame.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
