"""V2 tensors to a table. Long binary ones stay in arrays all the way."""

from contextlib import suppress
from math import prod

import numpy as np

from ordinate.api.protocols.decoding import BadTensor, Cells, as_list, decode
from ordinate.api.protocols.messages import Tensor
from ordinate.api.protocols.requests import check_same_length, names_in_order, rows_of, vector_width
from ordinate.arrays import Floats
from ordinate.errors import InvalidInput, TooLarge
from ordinate.serving.cache import Served
from ordinate.serving.predict import Rows
from ordinate.serving.rows import plain_numbers
from ordinate.settings import Limits
from ordinate.tables.source import ParsedJson

# Up to this many cells, lists are quicker than the fixed cost of a data frame.
_FEW_CELLS = 5000


def read_tensors(served: Served, tensors: list[Tensor], binary: memoryview, limits: Limits) -> Rows:
    """One tensor for each column, or one matrix; `binary` is what follows the JSON."""
    count = sum(prod(tensor.shape) for tensor in tensors)
    if count > limits.max_cells:
        raise TooLarge(f"The inputs have more than {limits.max_cells:,} cells (ORDINATE_MAX_CELLS).")
    if len(tensors) == 1 and _is_matrix(served, tensors[0]):
        return _from_matrix(served, tensors[0], binary, count)
    return _from_columns(served, tensors, binary, count)


def _is_matrix(served: Served, tensor: Tensor) -> bool:
    is_wide = len(tensor.shape) == 2 and tensor.shape[1] != 1
    return is_wide or all(feature.name != tensor.name for feature in served.model.features)


def _from_matrix(served: Served, tensor: Tensor, binary: memoryview, count: int) -> Rows:
    width = tensor.shape[1] if len(tensor.shape) == 2 else vector_width(served, count)
    names = names_in_order(served, width)
    (cells,) = decode([tensor], binary)
    if (
        width == len(served.model.features)
        and _takes_numbers(served)
        and (floats := _floats(cells)) is not None
    ):
        return np.require(floats, requirements=["C", "ALIGNED", "WRITEABLE"]).reshape(-1, width)
    if (count <= _FEW_CELLS or not binary) and (values := as_list(tensor, cells)) is not None:
        return ParsedJson(names, [values[start : start + width] for start in range(0, count, width)])
    return _as_arrow(names, [tensor], [cells])


def _from_columns(served: Served, tensors: list[Tensor], binary: memoryview, count: int) -> Rows:
    names, cells = _column_names(tensors), list(decode(tensors, binary))
    if count > _FEW_CELLS and _takes_numbers(served):
        by_name = dict(zip(names, cells, strict=True))
        columns = [_floats(by_name.get(feature.name)) for feature in served.model.features]
        if all(column is not None for column in columns):
            return np.column_stack(columns)  # type: ignore[arg-type]
    if (count <= _FEW_CELLS or not binary) and None not in (lists := list(map(as_list, tensors, cells))):
        return rows_of(names, lists)
    return _as_arrow(names, tensors, cells)


def _column_names(tensors: list[Tensor]) -> list[str]:
    for tensor in tensors:
        if tensor.shape[1:] not in ([], [1]):
            raise BadTensor(tensor, "is one column among several, so its shape must be [N] or [N, 1]")
    check_same_length(prod(tensor.shape) for tensor in tensors)
    names = [tensor.name for tensor in tensors]
    if len(set(names)) < len(names):
        raise InvalidInput("Two inputs have the same name.", code=BadTensor.code)
    return names


def _takes_numbers(served: Served) -> bool:
    """Whether numbers as they are sent are the model's source matrix."""
    features = served.model.features
    return all(
        feature.type == "number" and not feature.column.reading.missing_numbers for feature in features
    )


def _floats(cells: Cells | None) -> Floats | None:
    """None for anything but numbers and blanks: the table reader knows what to say of the rest."""
    if isinstance(cells, list):
        with suppress(TypeError):
            return plain_numbers(cells)
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "b" and not np.isinf(cells).any():
        return cells.astype(np.float64, copy=False)
    return None


def _as_arrow(names: list[str], tensors: list[Tensor], cells: list[Cells]) -> bytes:
    from ordinate.api.protocols.arrow import as_arrow

    return as_arrow(names, tensors, cells)
