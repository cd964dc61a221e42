"""A V2 tensor's values, flat, from its JSON or from the bytes after the JSON."""

from collections.abc import Iterator
from itertools import chain
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordinate.api.protocols.messages import Tensor
from ordinate.compiled import kernel
from ordinate.errors import InvalidInput
from ordinate.formatting import quote

_DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_PREFIX_BYTES = 4
NOT_TEXT = "holds bytes that are not UTF-8 text"


class Texts(NamedTuple):
    """A binary BYTES tensor. `spans` is `(2, elements)`: where each starts in `data`, and its length."""

    data: memoryview
    spans: NDArray[np.int64]


Cells = list[Any] | NDArray[Any] | Texts


class BadTensor(InvalidInput):
    code = "invalid_tensor"

    def __init__(self, tensor: Tensor, fault: str) -> None:
        super().__init__(f"The input {quote(tensor.name)} {fault}.")


def decode(tensors: list[Tensor], binary: memoryview) -> Iterator[Cells]:
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            yield _flat(tensor)
            continue
        if size > len(binary):
            raise BadTensor(tensor, "has a `binary_data_size` that runs past the end of the body")
        read = _texts if tensor.datatype == "BYTES" else _numbers
        yield read(tensor, binary[:size])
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


def _numbers(tensor: Tensor, data: memoryview) -> Cells:
    dtype = _DTYPES[tensor.datatype]
    if len(data) != prod(tensor.shape) * dtype.itemsize:
        raise BadTensor(tensor, f"has {len(data)} bytes, which do not fit {tensor.datatype} {tensor.shape}")
    return np.frombuffer(data, dtype)


def _texts(tensor: Tensor, data: memoryview) -> Cells:
    count = prod(tensor.shape)
    spans = np.empty((2, min(count, len(data) // _PREFIX_BYTES)), np.int64)
    if spans.shape[1] < count or not _find_spans(np.frombuffer(data, np.uint8), spans):
        raise BadTensor(tensor, f"does not hold {count} texts, each a 4-byte length and then its bytes")
    return Texts(data, spans)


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


def as_list(tensor: Tensor, cells: Cells) -> list[Any] | None:
    """The values as JSON would give them; None if there is an infinity, which JSON cannot."""
    if isinstance(cells, np.ndarray):
        return None if np.isinf(cells).any() else [cell if cell == cell else None for cell in cells.tolist()]
    if isinstance(cells, list):
        return cells
    try:
        return [str(cells.data[start : start + length], "utf-8") for start, length in cells.spans.T.tolist()]
    except UnicodeDecodeError:
        raise BadTensor(tensor, NOT_TEXT) from None
