"""Naming arrays for a file, and checking those that come from one."""

from collections.abc import Mapping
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


def grouped_arrays(groups: Mapping[str, Arrays]) -> Arrays:
    """The arrays of every group, each named `group/name`."""
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def array_group(arrays: Arrays, group: str) -> Arrays:
    """One group of `grouped_arrays`, under its own names."""
    prefix = f"{group}/"
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
