"""Checks on arrays that come from a file."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ordinate.algorithms.base import InvalidModel
from ordinate.arrays import Arrays


def stored_array(
    arrays: Arrays, name: str, dtype: DTypeLike, shape: tuple[int | None, ...], *, finite: bool = True
) -> NDArray[Any]:
    """A writable array of exactly this type and shape; `None` in the shape allows any length."""
    if name not in arrays:
        raise InvalidModel(f"the array {name!r} is absent")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
    if array.dtype != dtype or not fits:
        raise InvalidModel(f"the array {name!r} has the wrong type or shape")
    if finite and not np.isfinite(array).all():
        raise InvalidModel(f"the array {name!r} holds NaN or infinity")
    return np.require(array, requirements=["C", "W", "A"])
